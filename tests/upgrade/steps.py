"""Visiting an installation of a fixture, and comparing what it shows with what the release showed."""

import csv
import io
import json
import math
import subprocess
import sys
from contextlib import suppress

from tests.needs import ROOT
from tests.upgrade.fixtures import stored


def run_module(site, name, *arguments):
    command = [sys.executable, "-m", f"tests.upgrade.{name}", *arguments]
    done = subprocess.run(command, env=site.environment, cwd=ROOT, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout or "null")


def visit(site):
    return run_module(site, "visit", "look", "sign_in", "finish")


def differences(now, then, where=""):
    """Where `now` departs from `then`. A later release may add keys and columns."""
    if where.startswith("/look/tables/") and isinstance(then, str) and where.count("/") == 3:
        now, then = _table(now), _table(then)
    if isinstance(then, dict) and isinstance(now, dict):
        added_queues = now.keys() - then.keys() if "/waiting/" in where else ()
        yield from (f"{where}: {key} is new" for key in added_queues)
        for key, value in then.items():
            yield from differences(now[key], value, f"{where}/{key}") if key in now else [f"{where}: {key} is gone"]
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        for n, pair in enumerate(zip(now, then, strict=True)):
            yield from differences(*pair, f"{where}/{n}")
    elif not _alike(now, then):
        yield f"{where}: {now!r:.300} was {then!r:.300}"


def assert_as_released(seen, release):
    found = list(differences(seen, stored(release, "visit")))
    assert not found, "\n".join(found[:40])


def _table(text):
    rows = csv.DictReader(io.StringIO(text, newline=""))
    return {"columns": dict.fromkeys(rows.fieldnames), "rows": list(rows)}


def _alike(now, then):
    """The last digits of a computed number differ between processors."""
    with suppress(ValueError, TypeError):
        return now == then or math.isclose(float(now), float(then), rel_tol=1e-9, abs_tol=1e-9)
    return False
