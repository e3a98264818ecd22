class WorkerError(Exception):
    """A failure that the user can act on: commands print its message, with no traceback."""
