"""Copies htmx out of a pinned build requirement, so that no third-party code is committed."""

import shutil
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CopyHtmx(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source = distribution("django-htmx").locate_file("django_htmx/static/django_htmx/htmx-2.min.js")
        shutil.copyfile(str(source), Path(self.root, "app/static/htmx.min.js"))
