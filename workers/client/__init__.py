"""Talks to the service: requests, uploads, the outbox, and what to say about a run."""

from workers.client.detect import detect
from workers.client.http import Client, Json, RefusedError, UnavailableError
from workers.client.outbox import Delivery, deliver, send_outbox
from workers.client.upload import upload_bundle, upload_files

__all__ = [
    "Client",
    "Delivery",
    "Json",
    "RefusedError",
    "UnavailableError",
    "deliver",
    "detect",
    "send_outbox",
    "upload_bundle",
    "upload_files",
]
