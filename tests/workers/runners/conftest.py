from tests.workers.runners.harness import host  # noqa: F401
