"""Logs: one JSON object to a line, or plain lines on a terminal."""

import logging
import sys
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict, WrappedLogger


def configure_logs(level: str) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
        _trace_without_values,
    ]
    renderer = (
        structlog.dev.ConsoleRenderer()
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[*shared, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared)
    )
    logging.basicConfig(level=logging.WARNING, handlers=[libraries], force=True)
    for quoting_tags in ("pydicom", "pynetdicom", "highdicom", "dicomweb_client", "urllib3"):
        logging.getLogger(quoting_tags).setLevel(logging.CRITICAL + 1)


def _trace_without_values(logger: WrappedLogger, method: str, event: EventDict) -> EventDict:
    """An exception's text can quote a patient's data, so only its kind and its path are logged."""
    if info := event.pop("exc_info", None):
        error = (
            info
            if isinstance(info, BaseException)
            else (sys.exc_info() if info is True else info)[1]
        )
        event["error"] = type(error).__name__
        frames = traceback.extract_tb(error.__traceback__ if error else None)[-12:]
        event["trace"] = [f"{Path(f.filename).name}:{f.lineno} {f.name}" for f in frames]
    return event
