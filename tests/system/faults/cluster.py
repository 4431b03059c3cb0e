"""A PostgreSQL server of a test's own, which it may crash."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.installation import eventually, lasting_port
from tests.needs import program


class Cluster:
    def __init__(self, site):
        self._site, self._port = site, lasting_port()
        self.url = f"postgres://ecgreview@127.0.0.1:{self._port}/postgres"
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")))
        self._initdb = Path(program("initdb", *debian)).resolve()
        # PostgreSQL refuses to run as root, and nobody else may enter pytest's folders.
        self._folder = site.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ecgreview-cluster-"))
        self._as_owner = {"cwd": self._folder}
        if os.geteuid() == 0:
            shutil.chown(self._folder, "nobody")
            self._as_owner["user"] = "nobody"
        options = ["--username=ecgreview", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run([self._initdb, *options, self._folder], check=True, capture_output=True, **self._as_owner)

    def start(self):
        options = ["-D", self._folder, "-h", "127.0.0.1", "-p", self._port, "-k", ""]
        self._server = self._site.start(*options, command=[self._initdb.with_name("postgres")], **self._as_owner)
        self._site.cleanup.callback(self._server.send_signal, signal.SIGQUIT)
        eventually(self._answers)

    def crash(self):
        """What `pg_ctl stop -m immediate` does: no checkpoint, and recovery at the next start."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()

    def _answers(self):
        assert self._server.poll() is None, self._server.log.read_text()
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True
