"""Every address in a page is made here, so that the site also works under a path prefix."""

from functools import lru_cache
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import RedirectResponse

from app.pages.assets import asset_path
from app.web.parameters import site_url

LONGEST_VALUE = 2000  # proxies refuse much longer addresses


class Links:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._root: str = request.scope.get("root_path", "").rstrip("/")
        self.path: str = request.scope["path"].removeprefix(self._root) or "/"
        self.query = dict(request.query_params)

    def url(self, path: str, /, **query: object) -> str:
        """Leaves out what is None, false or empty, and joins a list with commas."""
        if not query:
            return self._root + path
        given = "&".join([_pair(name, _text(value)) for name, value in query.items() if value])
        return self._root + path + (f"?{given}" if given else "")

    def here(self, **changes: object) -> str:
        """This page from its first row, with some parameters changed."""
        return self.url(quote(self.path), **self.query | {"cursor": None} | changes)

    def absolute(self, path: str, /, **query: object) -> str:
        """For a command or a snippet that is used elsewhere."""
        return site_url(self._request) + self.url(path, **query).removeprefix(self._root)

    def asset(self, name: str) -> str:
        return self._root + asset_path(name)

    def redirect(self, path: str, /, **query: object) -> RedirectResponse:
        return RedirectResponse(self.url(path, **query), 303)


def _text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "true" if value is True else str(value)[:LONGEST_VALUE]


@lru_cache(1024)  # a page's links mostly share their parameters
def _pair(name: str, value: str) -> str:
    return urlencode({name: value}, safe=",/:")
