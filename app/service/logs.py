"""Logs on standard error: a JSON object to a line, or text for a person at a terminal."""

import logging
import sys

import structlog
from structlog.typing import Processor

from app.settings import Settings

# Not the root logger: httpx logs the URLs that it calls, and a webhook's URL is a secret.
LOGGERS = ("app", "uvicorn", "asyncio")


def configure_logs(settings: Settings) -> None:
    at_terminal = sys.stderr.isatty()
    render: Processor = structlog.processors.JSONRenderer()
    if settings.log_format == "text" or (settings.log_format is None and at_terminal):
        render = structlog.dev.ConsoleRenderer(
            colors=at_terminal, repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
        )
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    steps: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,  # a plain traceback: a frame's variables may hold a token
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
    ]
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=[*steps, render]))
    for logger in map(logging.getLogger, LOGGERS):
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(settings.log_level.upper() if logger.name != "asyncio" else logging.WARNING)
