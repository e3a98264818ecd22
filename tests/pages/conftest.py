import pytest

from tests.browsers import chromium


@pytest.fixture(scope="module")
def browser():
    """Open tabs in it with `tests.browsers.watched_page`. While it runs, `asyncio.run` cannot."""
    with chromium() as running:
        yield running
