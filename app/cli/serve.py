"""`chipboard serve`."""

from typing import Annotated

import typer

from app.cli.opening import opened
from workers.commands.terminal import reports_errors

DEFAULT_PORT = 8080
Port = Annotated[int, typer.Option(help="The port to listen on.", min=1, max=65535)]


@reports_errors
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 for all.")] = "127.0.0.1",
    port: Port = DEFAULT_PORT,
) -> None:
    """Bring the database up to date, and serve the pages and the API."""
    from app.service.server import make_server

    with opened() as (settings, database):
        make_server(settings, database, host, port).run()
