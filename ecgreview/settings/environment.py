"""Reading settings from the environment. A bad one is refused by name, since its value may be a secret."""

import re
import zoneinfo
from collections.abc import Callable, Collection
from typing import Any, NoReturn
from urllib.parse import SplitResult, urlsplit

import environ

from annotations.errors import Refusal

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_HOST = re.compile(r"[a-z0-9.-]+|\[[0-9a-f:.]+\]", re.IGNORECASE)


def refuse(name: str, wanted: str) -> NoReturn:
    raise Refusal(f"{name} must be {wanted}.")


class Environment(environ.Env):  # type: ignore[misc]
    """Stricter than django-environ, which takes a misspelt "true" for false, and "$x" for another variable."""

    def get_value(self, var: str, cast: Any = None, default: Any = environ.Env.NOTSET, **_: Any) -> Any:
        if not (value := self.ENVIRON.get(var, "")).strip():
            return refuse(var, "set") if default is self.NOTSET else default
        if var in _RULES and not _holds(_RULES[var][0], value):
            refuse(var, _RULES[var][1])
        if cast is bool:
            return _BOOLEANS[word] if (word := value.strip().lower()) in _BOOLEANS else refuse(var, "true or false")
        if cast is int:
            return int(value) if value.strip().isdecimal() else refuse(var, "a whole number")
        if cast is list:
            return _listed(value)
        try:
            return self.parse_value(value, cast)
        except ValueError:
            refuse(var, "a number")


def _holds(rule: Callable[[str], object], value: str) -> bool:
    try:
        return bool(rule(value))
    except (ValueError, LookupError, OSError):
        return False


def _listed(value: str) -> list[str]:
    return [part.strip() for part in value.split(",") if part.strip()]


def _address(value: str, schemes: Collection[str]) -> SplitResult:
    parts = urlsplit(value)
    # Several hosts, as for a PostgreSQL cluster, have no one port to check.
    if parts.scheme not in schemes or ("," not in parts.netloc and parts.port == 0):
        raise ValueError
    return parts


def _is_site(value: str) -> bool:
    parts = _address(value, ("http", "https"))
    host = parts.netloc.removesuffix(f":{parts.port}")
    return bool(_HOST.fullmatch(host)) and value.rstrip("/") == f"{parts.scheme}://{parts.netloc}"


_AT_LEAST_ONE = (lambda value: int(value) >= 1, "a whole number, 1 or more")
_RULES: dict[str, tuple[Callable[[str], object], str]] = {
    "DATABASE_URL": (
        lambda value: _address(value, ("postgres", "postgresql", "sqlite")).path.strip("/"),
        "like postgres://user:password@host/name, with any punctuation in the password percent-encoded",
    ),
    "REDIS_URL": (
        lambda value: re.fullmatch(r"/?\d*", (parts := _address(value, ("redis", "rediss"))).path) and parts.hostname,
        "like redis://:password@host:6379/0, with any punctuation in the password percent-encoded",
    ),
    "ECGREVIEW_URL": (_is_site, "like https://ecg.example.org, with no path"),
    "ECGREVIEW_ALLOWED_HOSTS": (
        lambda value: all(host == "*" or _HOST.fullmatch(host) for host in _listed(value)),
        "host names, with no scheme or port, separated by commas",
    ),
    "ECGREVIEW_TIME_ZONE": (zoneinfo.ZoneInfo, "the name of a time zone, such as Europe/London"),
    "ECGREVIEW_WORKER_THREADS": _AT_LEAST_ONE,
    "ECGREVIEW_LEASE_SECONDS": (lambda value: 5 <= int(value) <= 3600, "a whole number from 5 to 3600"),
    "ECGREVIEW_WEB_PROCESSES": _AT_LEAST_ONE,
    "ECGREVIEW_LOG_FORMAT": (lambda value: value in ("json", "text"), "json or text"),
    "ECGREVIEW_LOG_LEVEL": (lambda value: value.lower() in ("info", "warning", "error"), "info, warning or error"),
}

env = Environment()
