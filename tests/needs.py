import os

import pytest


def need(present, reason):
    """Skips on a user's machine. In CI, where everything is installed, a missing tool is a failure."""
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"may not be skipped in CI: {reason}", pytrace=False)
    pytest.skip(reason)
