"""`ecgreview judge`, in processes of its own."""

import threading

import pytest

from tests.grading.judge.judging import passages, verdicts_on
from tests.installation import eventually
from tests.model_server import Hang, ModelServer

pytestmark = pytest.mark.postgres

TEMPLATE = "name: Reports\ntasks:\n  - {slug: report, prompt: Report., fields: [{slug: report, kind: text}]}\n"
CASES = range(12)
SET_UP = """
from evaluations.runs.models import Model
from tests import factories
study = factories.study("s", %r)
Model.objects.create(name="j", provider="openai-compatible", model_id="j", base_url=%r, concurrency=2)
for n in %r:
    item = factories.item(factories.case(study, str(n)), "report")
    factories.reference(item, "Sinus rhythm", "LBBB")
    factories.response(item, "net", f"Sinus rhythm at {60 + n}." + " LBBB." * (n < 3))
"""
# As if the dead process's leases had run out.
LAPSE = "from evaluations.runs.models import Call; Call.objects.held().update(lease_until='2000-01-01T00:00Z')"


def test_a_judge_killed_in_mid_run_goes_on_without_asking_or_grading_twice(site):
    answered, killed, counting = [], threading.Event(), threading.Lock()

    def reply(request):
        with counting:
            if len(answered) == 5 and not killed.is_set():
                return Hang()
            answered.append(passages(request.text)["REPLY"])
        return verdicts_on(request.text)

    with ModelServer(reply) as server:
        site.run("manage", "shell", "-c", SET_UP % (TEMPLATE, server.url, CASES))
        processes = [site.start_worker(), site.start("judge", "s", "--model", "j")]
        # Both slots hang only once the five answers before them are stored.
        eventually(lambda: len(server.requests) == 7)
        for process in filter(None, processes):
            process.kill()
            process.wait()
        killed.set()
        site.run("manage", "shell", "-c", LAPSE)
        site.start_worker()
        assert "j: 12 answered." in site.run("judge", "s", "--model", "j", "--resume").stderr

    assert len(answered) == len(set(answered)) == 12
    grades = site.table("s", "grades")
    assert {(row["grader"], row["source"]) for row in grades} == {("j", "judge")}
    assert sorted(row["verdict"] for row in grades) == ["covered"] * 15 + ["missed"] * 9
