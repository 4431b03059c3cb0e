"""Many people submitting on a fixed schedule while a run goes on: on a team server, then on the laptop default.

The team server needs `redis-server` on the PATH, and a PostgreSQL server on which to create a database: the local one,
or that of TEST_DATABASE_URL.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg

from benchmarks.command import COMMAND, address_in, environment_for, running
from benchmarks.figures import Figure, at_least, at_most
from benchmarks.long_cases import long_case
from benchmarks.people import Person, Tally
from benchmarks.provider import Provider, providing

CASES = 22_630
SECONDS, EVERY_SECONDS = 120, 5
REPLY_SECONDS = 2
TARGET_MS = {50: 300, 100: 734}
"""By the number of people, the wait that 95% of submits must stay within."""

_SERVERS_LOG = {"ECGREVIEW_LOG_FORMAT": "json", "ECGREVIEW_LOG_LEVEL": "info"}
_LOGGED_ERROR = re.compile('.*(?:"level": "(?:error|critical)"|Traceback).*')

Environment = dict[str, str]


def run() -> list[Figure]:
    figures = []
    for people in TARGET_MS:
        with _postgres() as database, _redis() as redis:
            figures += _scenario(
                f"{people} people on PostgreSQL", people, {"DATABASE_URL": database, "REDIS_URL": redis}
            )
    return figures + _scenario("10 people on SQLite", 10, {})


def _scenario(name: str, people: int, services: Environment) -> list[Figure]:
    with tempfile.TemporaryDirectory(prefix="ecgreview-bench-") as home:
        environment = environment_for(Path(home)) | services | _SERVERS_LOG
        figures = measure(environment, _study(environment, "fill", CASES, people), SECONDS)
    return [replace(figure, name=f"{name}, {figure.name}") for figure in figures]


def measure(environment: Environment, sessions: list[tuple[str, str]], seconds: int) -> list[Figure]:
    is_team = bool(environment["REDIS_URL"])
    with tempfile.TemporaryFile("a+") as log, providing(long_case(0).replies[0].text, REPLY_SECONDS) as provider:
        _study(environment, "start", provider.url)
        with ExitStack() as processes:
            address = address_in(processes.enter_context(running([*COMMAND, "serve", "--port", "0"], environment, log)))
            if is_team:
                processes.enter_context(running([*COMMAND, "worker"], environment, log))
            people = [Person(address, role, session, Tally()) for role, session in sessions]
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(Person.sit_down, people))
            _await_run(provider)
            began = _work(people, seconds)
            ended = time.perf_counter()
        log.seek(0)
        logged = log.read()
    stored, tallies = _study(environment, "count"), [person.tally for person in people]
    faults = [fault for tally in tallies for fault in tally.faults] + _LOGGED_ERROR.findall(logged)
    print(*faults, sep="\n", end="\n" if faults else "", file=sys.stderr)
    acknowledged, found = sum((tally.acknowledged for tally in tallies), Counter[str]()), Counter(stored["notes"])
    replies = sorted(moment for moment in provider.answered_at if began < moment < ended)
    return [
        *_times(people, TARGET_MS.get(len(people))),
        at_least("submits made", len(acknowledged), "submits", len(people) * (seconds // EVERY_SECONDS)),
        at_most("errors", len(faults), "errors", 0),
        at_most("“database is locked”", logged.count("database is locked"), "times", 0),
        at_most("acknowledged work missing", (acknowledged - found).total(), "rows", 0),
        at_most("work doubled or unacknowledged", (found - acknowledged).total(), "rows", 0),
        Figure("calls completed meanwhile", len(replies), "calls"),
        Figure("pictures drawn in all", stored["pictures"], "pictures"),
        at_most("longest wait for a call", max(b - a for a, b in pairwise([began, *replies, ended])), "s", 10),
        at_most("replies not stored", len(provider.answered_at) - stored["replies"], "replies", 0),
    ]


def _await_run(provider: Provider) -> None:
    deadline = time.perf_counter() + 60
    while not provider.answered_at:
        if time.perf_counter() > deadline:
            sys.exit("The run did not start.")
        time.sleep(0.1)


def _work(people: list[Person], seconds: int) -> float:
    """Gives the time at which it began. Starts are spread evenly over one interval."""
    began = time.perf_counter()
    turns = range(EVERY_SECONDS, seconds + 1, EVERY_SECONDS)
    schedules = [[began + turn + EVERY_SECONDS * n / len(people) for turn in turns] for n in range(len(people))]
    with ThreadPoolExecutor(len(people)) as pool:
        list(pool.map(Person.work, people, schedules))
    return began


def _times(people: list[Person], target_ms: float | None) -> list[Figure]:
    waits = [1000 * wait for person in people for wait in person.tally.waits]
    requests = [1000 * seconds for person in people for seconds in person.tally.requests]
    if len(waits) < 2:
        sys.exit("Nobody could work:\n" + "\n".join(fault for person in people for fault in person.tally.faults))
    slow = ("submit to next screen, 95th percentile", _95th(waits), "ms")
    figures = [at_most(*slow, target_ms) if target_ms else Figure(*slow)]
    for role in sorted({person.role for person in people if person.tally.waits}):
        own = [1000 * wait for person in people if person.role == role for wait in person.tally.waits]
        figures.append(Figure(f"submit to next screen, a {role}’s median", median(own), "ms"))
    return [
        *figures,
        Figure("submit to next screen, longest", max(waits), "ms"),
        Figure("all requests, 95th percentile", _95th(requests), "ms"),
        Figure("all requests", len(requests), "requests"),
    ]


def _95th(values: list[float]) -> float:
    return quantiles(values, n=20, method="inclusive")[-1]


def _study(environment: Environment, *arguments: object) -> Any:
    command = [sys.executable, "-m", "benchmarks.load_study", *map(str, arguments)]
    return json.loads(subprocess.check_output(command, env=environment))


@contextmanager
def _postgres() -> Iterator[str]:
    """The address of an empty database."""
    server, name = os.environ.get("TEST_DATABASE_URL") or "postgres:///postgres", f"ecgreview_bench_{uuid4().hex}"
    try:
        admin = psycopg.connect(server, dbname="postgres", autocommit=True, connect_timeout=5)
    except psycopg.OperationalError:
        sys.exit("This benchmark needs a PostgreSQL server: start one, or name one in TEST_DATABASE_URL.")
    with admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            parts = urlsplit(server)
            yield f"postgres://{parts.netloc}/{name}?{parts.query}"
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def _redis() -> Iterator[str]:
    program = shutil.which("redis-server") or sys.exit("This benchmark needs redis-server on the PATH.")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with running([program, "--port", str(port), "--bind", "127.0.0.1", "--save", ""], os.environ) as output:
        if not any("Ready to accept" in line for line in output):
            sys.exit("Redis did not start.")
        yield f"redis://127.0.0.1:{port}/0"
