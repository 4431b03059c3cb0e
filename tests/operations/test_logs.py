"""What cannot get into a log. test_compose.py shows the same of a whole team server."""

import json
import logging
import sqlite3
import sys
from contextlib import closing

import pytest
from redis import ConnectionError as RedisConnectionError

from ecgreview.logs import Formatter
from evaluations.llm.messages import Fault
from tests.installation import installed

PATIENT = "Zebedee Canary"
A_CONSTANT = "Connecting again in %s seconds"


@pytest.fixture
def log(settings):
    """A library's logger, and the lines that it has written."""
    settings.LOG_FORMAT = "json"
    logger, handler = logging.Logger("library"), logging.Handler()
    logger.lines = []
    handler.emit = lambda record: logger.lines.append(Formatter().format(record))
    logger.addHandler(handler)
    return logger


def patient():
    """As data, which no function on the stack has as a literal."""
    return PATIENT.lower()


def test_a_message_keeps_its_words_and_numbers_and_loses_its_text(log):
    log.warning("Call %d took %.1f s for %r, 100%%: %s", 7, 0.5, patient(), Fault.BAD_KEY)
    log.warning("Task %(name)s, try %(try)s", {"name": patient(), "try": 2})
    log.warning("Cannot open it: %s", FileNotFoundError(2, patient(), patient()))
    log.warning(A_CONSTANT, 2)
    log.warning("Too few: %s %s", 1)
    log.warning(f"Cannot read {patient()}")
    log.warning(ValueError(patient()), extra={"note": patient()})
    assert [json.loads(line)["message"] for line in log.lines] == [
        "Call 7 took 0.5 s for [withheld], 100%: bad_key",
        "Task [withheld], try 2",
        "Cannot open it: FileNotFoundError (No such file or directory)",
        "Connecting again in 2 seconds",
        "Too few: 1 [withheld]",
        "[withheld]",
        "[withheld]",
    ]
    assert json.loads(log.lines[-1])["source"].startswith(f"{__file__}:")
    assert patient() not in "".join(log.lines)


def crash():
    try:
        {}[patient()]
    except KeyError as error:
        raise ValueError(patient()) from error


@pytest.mark.parametrize("form", ["json", "text"])
def test_an_exception_gives_its_classes_and_frames_but_no_message(log, settings, form):
    settings.LOG_FORMAT = form
    try:
        crash()
    except ValueError:
        log.exception("It failed")
    (line,) = log.lines
    assert all(word in line for word in ("It failed", "Traceback", "KeyError", "ValueError", " in crash"))
    assert patient() not in line
    assert ("\n" in line) == (form == "text")


def test_a_lost_broker_is_no_crash_and_a_locked_database_is_named(log, tmp_path):
    log.error("Lost", exc_info=RedisConnectionError(patient()))
    with closing(sqlite3.connect(tmp_path / "d")) as one, closing(sqlite3.connect(tmp_path / "d", timeout=0)) as other:
        one.execute("BEGIN IMMEDIATE")
        with pytest.raises(sqlite3.OperationalError) as locked:
            other.execute("BEGIN IMMEDIATE")
    log.error("Locked", exc_info=locked.value)
    assert "Traceback" not in log.lines[0]
    assert [json.loads(line)["error"] for line in log.lines] == [
        "redis.exceptions.ConnectionError",
        "sqlite3.OperationalError (SQLITE_BUSY, database is locked)",
    ]


CARELESS = """
import logging, os, sys, threading, warnings, django
django.setup()
from ecgreview import logs
logs.take_over()
patient = os.environ["PATIENT"]
print(patient, file=sys.stderr)
own = logging.getLogger("library")
own.propagate = False
own.addHandler(logging.StreamHandler())
own.error(patient)
warnings.warn(patient)
thread = threading.Thread(target=int, args=[patient])
thread.start()
thread.join()
raise KeyError(patient)
"""


def test_nothing_gets_round_the_log_and_a_crash_still_fails_a_test(tmp_path):
    with pytest.raises(AssertionError, match="Traceback"), installed(tmp_path, team=False) as site:  # noqa: PT012
        site.environment["PATIENT"] = PATIENT
        process = site.start(command=[sys.executable, "-c", CARELESS])
        process.wait()
    assert PATIENT not in process.log.read_text()
    assert [
        (entry["message"], entry.get("error")) for entry in map(json.loads, process.log.read_text().splitlines())
    ] == [
        ("A library printed: [withheld]", None),
        ("A library printed: [withheld]", None),
        ("Python gave a warning", None),
        ("A thread crashed", "ValueError"),
        ("The process crashed", "KeyError"),
    ]
