"""Refusals. Each message is written for the user, and names the cause."""


class Refusal(Exception):
    """A request that cannot be carried out, and that changed nothing."""


class BadInput(Refusal):
    pass


class TooLarge(Refusal):
    pass


class NotFound(Refusal):
    pass


class Unauthenticated(Refusal):
    pass


class Forbidden(Refusal):
    pass


class Conflict(Refusal):
    pass


class Unavailable(Refusal):
    """Worth trying again later."""
