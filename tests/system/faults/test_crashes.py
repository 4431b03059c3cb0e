"""Real workers, killed and doubled. Each case is asked once, but for the calls in flight at a kill."""

import threading
import time
from collections import Counter
from urllib.parse import urlsplit

import pytest
from celery import Celery

from tests.commands import add_model, text_study
from tests.installation import SHORT_LEASE, eventually
from tests.model_server import ModelServer

CASES, AT_ONCE, BEFORE_THE_KILL = 40, 4, 10
RUN = ("run", "s", "--model", "m")


class Provider(ModelServer):
    """Answers some calls, then holds on to the next ones until `let_go`."""

    def __init__(self):
        super().__init__(self.answer)
        self.lock, self.let_go = threading.Lock(), threading.Event()
        self.asked, self.held, self.open, self.most_open = Counter(), [], 0, 0

    def answer(self, request):
        case = request.text.partition("\n")[0]
        with self.lock:
            self.asked[case] += 1
            self.open += 1
            self.most_open = max(self.most_open, self.open)
            if holding := self.asked.total() > BEFORE_THE_KILL and not self.let_go.is_set():
                self.held.append(case)
        if holding:
            self.let_go.wait(300)
        time.sleep(0.1)
        with self.lock:
            self.open -= 1
        return f"{case}\nanswer: yes"

    def kill_when_full(self, *processes):
        eventually(lambda: len(self.held) == AT_ONCE)
        for process in processes:
            process.kill()
            process.wait()
        self.let_go.set()

    def check(self, site):
        rows = site.table("s", "responses")
        assert sorted((row["case_id"], row["text"], row["status"]) for row in rows) == sorted(
            (f"c{n}", f"Case {n}.\nanswer: yes", "answered") for n in range(CASES)
        )
        assert self.asked == Counter(f"Case {n}." for n in range(CASES)) + Counter(self.held)
        assert self.most_open == AT_ONCE


@pytest.fixture
def provider():
    with Provider() as started:
        yield started
        started.let_go.set()


def test_a_team_survives_a_kill_a_redis_restart_double_delivery_and_two_workers(provider, team_site):
    site, redis_url = team_site, team_site.environment["REDIS_URL"]
    site.environment |= SHORT_LEASE
    text_study(site, CASES)
    add_model(site, provider.url, "--concurrency", AT_ONCE)
    doomed, run = site.start_worker(), site.start(*RUN)
    eventually(lambda: len(provider.held) == AT_ONCE)
    site.start_worker(), site.start_worker()
    with Celery(broker=redis_url, set_as_current=False) as broker:
        for model_id in [1, 2, 3] * 4:  # Two of these are the baselines.
            broker.send_task("evaluations.runs.jobs.drain", [model_id])
    site.redis.kill()
    site.redis.wait()
    provider.kill_when_full(doomed)
    site.start_redis(urlsplit(redis_url).port)
    assert run.wait(240) == 0
    provider.check(site)

    # Only workers that have found the new Redis hear of a new run.
    site.run(*RUN)


def test_a_laptop_survives_a_kill_and_two_processes_at_one_run(provider, laptop_site):
    site = laptop_site
    site.environment |= SHORT_LEASE
    text_study(site, CASES)
    add_model(site, provider.url, "--concurrency", AT_ONCE)
    provider.kill_when_full(site.start("serve", "--port", 0), site.start(*RUN))
    site.start("serve", "--port", 0).said("(ecgreview is at)")
    eventually(lambda: provider.asked.total() > BEFORE_THE_KILL + AT_ONCE)
    site.run(*RUN, "--resume")
    provider.check(site)
