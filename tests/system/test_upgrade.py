"""Every release's data opens in this one, on a laptop and a team server. tests/upgrade/ has the fixtures."""

import base64
import gzip

import psycopg
import pytest
from redis import Redis

from tests.installation import eventually, installed
from tests.upgrade.fixtures import releases, stored, unpack_home
from tests.upgrade.steps import assert_as_released, visit

pytestmark = pytest.mark.parametrize("release", releases(), ids=lambda folder: folder.name)


def test_a_home_opens(release, tmp_path):
    with installed(tmp_path, team=False) as site:
        unpack_home(release, site)
        assert_as_released(visit(site), release)


def test_a_backup_restores(release, tmp_path):
    with installed(tmp_path, team=False) as site:
        site.run("restore", release / "backup.zip")
        assert_as_released(visit(site), release)


def test_a_database_opens_with_old_messages_and_cached_values_in_redis(release, tmp_path):
    with installed(tmp_path, team=True) as server:
        unpack_home(release, server)
        (tmp_path / "home" / "ecgreview.sqlite3").unlink()
        with psycopg.connect(server.environment["DATABASE_URL"]) as database:
            database.execute(gzip.decompress((release / "postgres.sql.gz").read_bytes()))
        redis = server.cleanup.enter_context(Redis.from_url(server.environment["REDIS_URL"]))
        for command in stored(release, "redis"):
            redis.execute_command(*map(base64.b64decode, command))
        assert redis.llen("celery") >= len(stored(release, "interface")["celery_tasks"])
        assert any(redis.get(key).startswith(b"\x80") for key in redis.scan_iter(_type="string"))  # A pickle.

        worker = server.start_worker()
        eventually(lambda: not redis.llen("celery"))
        assert_as_released(visit(server), release)
        assert '"level": "error"' not in worker.log.read_text()


def test_a_backup_restores_into_postgresql(release, tmp_path):
    with installed(tmp_path, team=True) as server:
        server.run("restore", release / "backup.zip")
        server.start_worker()
        assert_as_released(visit(server), release)
