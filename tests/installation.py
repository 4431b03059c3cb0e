"""The product as people run it: real commands in processes of their own, on a home of their own."""

import csv
import io
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from uuid import uuid4

import psycopg

from tests.needs import ROOT, postgres, program

COMMAND = [sys.executable, "-c", "from ecgreview.cli.main import main; main()"]
SHORT_LEASE = {"ECGREVIEW_LEASE_SECONDS": "6"}
"""For a test that waits for a killed worker's calls to be taken over."""
_LASTING_PORTS = iter(random.SystemRandom().sample(range(10_000, 32_000), 5000))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def lasting_port():
    """For a server that is restarted. It is below those that the system hands out, so it stays free meanwhile."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(_LASTING_PORTS))) as listener:
            return listener.getsockname()[1]


def crash(process):
    """Kill a process that was started with `process_group=0`, and its children."""
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


class Installation:
    def __init__(self, folder, cleanup):
        self.folder, self.cleanup = folder, cleanup
        self.environment = os.environ | {
            "ECGREVIEW_HOME": str(folder / "home"),
            "DJANGO_SETTINGS_MODULE": "ecgreview.settings",
            "DATABASE_URL": "",
            "REDIS_URL": "",
            "PYTHONPATH": str(ROOT),
            "DJANGO_ALLOW_ASYNC_UNSAFE": "",  # Set once a browser test has run in this process.
        }

    def run(self, *arguments, status=0, **environment):
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.environment | environment, capture_output=True, encoding="utf-8", timeout=600
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def table(self, study, name):
        return list(csv.DictReader(io.StringIO(self.run("export", study, name).stdout)))

    def start(self, *arguments, command=COMMAND, **options):
        """A process that goes on. `said(pattern)` waits for it to print something, and gives the first group."""
        log = self.folder / f"{uuid4().hex}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*command, *map(str, arguments)],
                env=self.environment,
                stdout=output,
                stderr=output,
                **{"cwd": self.folder} | options,
            )
        self.cleanup.callback(_stop, process, log)

        def printed(pattern):
            ended = process.poll() is not None
            found = re.search(pattern, log.read_text())
            assert found or not ended, log.read_text()
            return found

        process.log = log
        process.said = lambda pattern: eventually(lambda: printed(pattern))[1]
        return process

    def start_worker(self):
        """Only a team server has one. A laptop's commands do the work themselves."""
        if self.environment["REDIS_URL"]:
            worker = self.start("worker")
            worker.said("(has started)")
            return worker
        return None

    def start_redis(self, port):
        command = [program("redis-server", "valkey-server")]
        self.redis = self.start("--port", port, "--bind", "127.0.0.1", "--save", "", command=command)
        self.redis.said("(Ready to accept)")

    def use_postgres_and_redis(self, copy_of):
        server, name, port = postgres(), f"ecgreview_test_{uuid4().hex}", lasting_port()
        admin = self.cleanup.enter_context(psycopg.connect(server, dbname="postgres", autocommit=True))
        template = copy_of.environment["DATABASE_URL"].rpartition("/")[2] if copy_of else "template1"
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        self.cleanup.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
        self.start_redis(port)
        self.environment |= {
            "DATABASE_URL": f"{server.rpartition('/')[0]}/{name}",
            "REDIS_URL": f"redis://127.0.0.1:{port}/0",
        }


@contextmanager
def installed(folder, team, copy_of=None):
    with ExitStack() as cleanup:
        installation = Installation(folder, cleanup)
        if team:
            installation.use_postgres_and_redis(copy_of)
        elif copy_of:
            shutil.copytree(copy_of.folder / "home", folder / "home")
        yield installation


def _stop(process, log):
    process.terminate()
    try:
        process.wait(60)
    finally:
        process.kill()
    assert "Traceback" not in log.read_text(), log.read_text()
