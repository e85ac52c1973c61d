"""Logs on stderr: readable on a terminal, and one JSON object a line anywhere else."""

import logging
import sys
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any

import structlog


class _Stderr:
    """A full disk or a closed pipe loses log lines, and nothing else."""

    def _write(self, line: str) -> None:
        with suppress(OSError):
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    debug = info = warning = error = critical = exception = _write


class _FromLibraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        structlog.get_logger().warning(record.getMessage(), logger=record.name)


def _without_escapes(_: object, __: str, fields: MutableMapping[str, Any]) -> dict[str, Any]:
    return {
        key: repr(value)
        if isinstance(value, str) and key != "exception" and not value.isprintable()
        else value
        for key, value in fields.items()
    }


def configure_logs() -> None:
    # Tracebacks are plain text: a richer one would print local variables, audio among them.
    steps: list[Any] = [structlog.processors.add_log_level, structlog.processors.format_exc_info]
    if sys.stderr.isatty():
        console = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        steps += [
            structlog.processors.TimeStamper("%H:%M:%S", utc=False),
            _without_escapes,
            console,
        ]
    else:
        steps += [structlog.processors.TimeStamper("iso"), structlog.processors.JSONRenderer()]
    structlog.configure(steps, logger_factory=lambda *_: _Stderr(), cache_logger_on_first_use=True)
    logging.basicConfig(handlers=[_FromLibraries(logging.WARNING)])
    logging.captureWarnings(True)
