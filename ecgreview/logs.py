"""Log entries that cannot hold patient text or a key, whoever logs them.

An entry is made of words that stand in some program's source, and of values that cannot be text. So a message that was
put together beforehand is withheld, and so is every string argument. An exception gives its class, its code and its
frames, but never its message, since messages quote data.
"""

import json
import logging
import os
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from enum import Enum
from io import TextIOBase
from typing import Any
from uuid import UUID

from django.conf import settings

from annotations.work.outages import outage_of

context: ContextVar[Mapping[str, object]] = ContextVar("context")
"""What every entry of the present request or job also says."""

WITHHELD = "[withheld]"
_PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?[-#0 +\d.]*([a-zA-Z%])")
# The broker is away, or a visitor asked for something improper. Neither is a fault of the program.
_EXPECTED = {
    "redis.exceptions.ConnectionError",
    "redis.exceptions.TimeoutError",
    "kombu.exceptions.OperationalError",
    "django.core.exceptions.SuspiciousOperation",
}

logger = logging.getLogger(__name__)


class Formatter(logging.Formatter):
    """One JSON object a line, or the same for a person to read."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {**_entry(record.levelname, record.name, _message(record)), **context.get({})}
        # `facts` are written as they are. They hold only ids, counts, and names from the source.
        entry |= getattr(record, "facts", {})
        if WITHHELD in entry["message"]:
            entry["source"] = f"{record.pathname}:{record.lineno}"
        if record.exc_info and (error := record.exc_info[1]):
            entry["error"] = _name(error)
            if not _is_expected(error):
                entry["Traceback"] = [{"error": _name(each), "frames": _frames(each)} for each in _causes(error)]
        return json.dumps(entry, default=str) if settings.LOG_FORMAT == "json" else _as_text(entry)


def announce(message: str) -> None:
    """Tell whoever started a server something, at any level of logging. It is written as it is."""
    print(json.dumps(_entry("INFO", "ecgreview", message)) if settings.LOG_FORMAT == "json" else message, flush=True)


def take_over() -> None:
    """Make this a server's or worker's log: with requests and jobs, and with nothing written round the formatter."""
    for package in ("annotations", "ecgreview", "evaluations"):
        logging.getLogger(package).setLevel(settings.LOG_LEVEL)
    if not settings.DEBUG:
        sys.excepthook = lambda kind, error, frames: logger.critical("The process crashed", exc_info=error)
        threading.excepthook = lambda crash: logger.error("A thread crashed", exc_info=crash.exc_value)
        sys.unraisablehook = lambda crash: logger.error("An error was ignored", exc_info=crash.exc_value)
        warnings.showwarning = _log_warning
        logging.raiseExceptions = False
        sys.stderr = _StrayOutput()


class _StrayOutput(TextIOBase):
    """Stands in for stderr, to which some libraries print, or log by handlers of their own."""

    def write(self, text: str) -> int:
        if text.strip():
            logger.warning("A library printed: %s", text, stacklevel=2)
        return len(text)


def _log_warning(message: object, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any) -> None:
    facts = {"category": category.__name__, "source": f"{filename}:{lineno}"}
    logger.warning("Python gave a warning", extra={"facts": facts})


def _entry(level: str, name: str, message: str) -> dict[str, Any]:
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    return {"time": time, "level": level.lower(), "logger": name, "pid": os.getpid(), "message": message}


def _message(record: logging.LogRecord) -> str:
    if not (isinstance(record.msg, str) and _is_in_source(record.msg)):
        return WITHHELD
    named = record.args if isinstance(record.args, Mapping) else {}
    in_order = iter(record.args if isinstance(record.args, tuple) else ())

    def fill(placeholder: re.Match[str]) -> str:
        name, conversion = placeholder.groups()
        return "%" if conversion == "%" else _value(named.get(name, "") if name else next(in_order, ""))

    return (_PLACEHOLDER.sub(fill, record.msg) if record.args else record.msg).strip()


def _is_in_source(message: str) -> bool:
    """Whether it is a literal of one of the functions that are logging it, or a constant of one of their modules."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    return any(message in frame.f_code.co_consts for frame in frames) or any(
        value is message and name.isupper() for frame in frames for name, value in list(frame.f_globals.items())
    )


def _value(value: object) -> str:
    if isinstance(value, BaseException):
        return _name(value)
    if isinstance(value, Enum):
        return value.name.lower()
    return str(value) if value is None or isinstance(value, int | float | UUID) else WITHHELD


def _name(error: BaseException) -> str:
    """Its class, with the system's or the database's code for it."""
    codes = (code for each in _causes(error) if (code := _code(each)))
    return _class_name(type(error)) + "".join(f" ({code})" for code in dict.fromkeys(codes))


def _code(error: BaseException) -> str | None:
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
        return os.strerror(error.errno)
    if code := getattr(error, "sqlite_errorname", None):
        return f"{code}, database is locked" if code.startswith("SQLITE_BUSY") else code
    return f"SQLSTATE {code}" if (code := getattr(error, "sqlstate", None)) else None


def _class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")


def _is_expected(error: BaseException) -> bool:
    return bool(outage_of(error)) or any(_class_name(kind) in _EXPECTED for kind in type(error).__mro__)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _frames(error: BaseException) -> list[str]:
    places = traceback.walk_tb(error.__traceback__)
    return [f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}" for frame, line in places]


def _as_text(entry: dict[str, Any]) -> str:
    causes = entry.pop("Traceback", [])
    head = "{} {} {}: {}".format(*map(entry.pop, ("time", "level", "logger", "message")))
    lines = [" ".join([head, *(f"{name}={value}" for name, value in entry.items() if value is not None)])]
    for cause in reversed(causes):
        lines += ["Traceback (most recent call last):", *(f"  {frame}" for frame in cause["frames"]), cause["error"]]
    return "\n".join(lines)
