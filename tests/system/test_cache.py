"""What a team server keeps in Redis."""

import json
from contextlib import ExitStack

import pytest
from redis import Redis

from ecgreview.cache import RedisOrMemory
from evaluations.results import derived
from evaluations.results.derived import results_of
from evaluations.results.scoring import cache
from evaluations.results.scoring.revisions import read_revision
from tests.installation import Installation, free_port
from tests.results.studies import answers, items, treat_as_large

NORMAL = {"rhythm": "regular"}


@pytest.fixture
def redis(settings, tmp_path):
    with ExitStack() as cleanup:
        Installation(tmp_path, cleanup).start_redis(port := free_port())
        settings.REDIS_URL = f"redis://127.0.0.1:{port}/0"
        yield cleanup.enter_context(Redis.from_url(settings.REDIS_URL))


@pytest.fixture
def answered(study):
    answers("m", items(study, [NORMAL] * 2), [NORMAL] * 2)
    return study


def test_a_worker_leaves_results_in_redis_as_json(answered, redis, monkeypatch):
    work = treat_as_large(monkeypatch)
    assert not results_of(answered).fresh
    work()
    assert results_of(answered).value.scores[0].value == 100
    assert any(isinstance(json.loads(redis.get(key)), list) for key in redis.scan_iter())


def test_forgetting_a_study_empties_its_keys_and_then_other_processes(answered, redis, monkeypatch):
    revision, other = read_revision(answered), f"results:{answered.pk}1:another-study"
    redis.mset({other: "", f"results:{answered.pk}:from-the-first-release": ""})
    cache.hold(revision, "replies", 0, "an answer")
    cache.release_outdated()
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(cache, "_held", cache.Memory(1))
        cache.forget(answered)
    assert (redis.keys(), cache.held(revision, "replies", 0)) == ([other.encode()], "an answer")
    cache.release_outdated()
    assert cache.held(revision, "replies", 0) is None


def test_without_redis_a_large_study_is_computed_in_the_request(answered, redis, monkeypatch):
    monkeypatch.setattr(derived, "LARGE", -1)
    redis.shutdown(nosave=True)
    assert results_of(answered).value.scores[0].value == 100


def test_djangos_cache_holds_json_and_passes_over_the_first_releases_pickles(redis, settings):
    shared = RedisOrMemory(settings.REDIS_URL, {})
    redis.set(":1:tries", b"\x80\x05]\x94.")
    assert shared.get("tries") is None
    shared.set("tries", [1.5])
    shared.set("count", 1)
    assert (shared.get("tries"), shared.incr("count"), shared.get("count")) == ([1.5], 2, 2)
    assert redis.get("json:1:tries") == b"[1.5]"
