"""`python -m tests.upgrade.make` writes this release's fixtures into tests/fixtures/upgrade/RELEASE/.

Run it for each release, with PostgreSQL, `pg_dump` and `redis-server` at hand. Never remake those of an earlier one:
later releases have to open them as they are.
"""

import base64
import gzip
import json
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from redis import Redis

from tests.installation import installed
from tests.upgrade.fixtures import FOLDER, SECRET_KEY
from tests.upgrade.steps import run_module, visit


def make(release, scratch):
    def write(name, content):
        (release / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))

    with installed(scratch / "laptop", team=False) as laptop:
        (home := laptop.folder / "home").mkdir(parents=True)
        (home / "secret-key").write_text(SECRET_KEY)
        run_module(laptop, "study")
        laptop.run("backup", release / "backup.zip")
        with closing(sqlite3.connect(home / "ecgreview.sqlite3")) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with ZipFile(release / "home.zip", "w", ZIP_DEFLATED) as zipped:
            for path in (home / "ecgreview.sqlite3", home / "secret-key", *sorted(home.glob("files/*/*"))):
                zipped.write(path, path.relative_to(home))
        write("visit.json", json.dumps(visit(laptop)).encode())
        write("interface.json", json.dumps(run_module(laptop, "interface")).encode())

    (scratch / "server").mkdir()
    with installed(scratch / "server", team=True) as server:
        server.run("restore", release / "backup.zip")
        command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", server.environment["DATABASE_URL"]]
        dump = subprocess.run(command, capture_output=True, check=True).stdout
        write("postgres.sql", re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump))  # These lines are psql's, not SQL.
        run_module(server, "visit", "look", "sign_in", "leave_traces")
        write("redis.json", json.dumps(_contents(Redis.from_url(server.environment["REDIS_URL"]))).encode())


def _contents(redis):
    """As the commands that put them back. The format of DUMP would tie them to one version of Redis."""
    commands = []
    for key in sorted(redis.scan_iter()):
        match redis.type(key):
            case b"string":
                commands.append([b"SET", key, redis.get(key)])
            case b"list":
                commands.append([b"RPUSH", key, *redis.lrange(key, 0, -1)])
            case b"set":
                commands.append([b"SADD", key, *redis.smembers(key)])
            case b"zset":
                commands += [[b"ZADD", key, b"0", member] for member in redis.zrange(key, 0, -1)]
            case other:
                raise ValueError(other)
    return [[base64.b64encode(word).decode() for word in command] for command in commands]


if __name__ == "__main__":
    (folder := FOLDER / version("ecgreview")).mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        make(folder, Path(temporary))
    print(f"Wrote {folder}")
