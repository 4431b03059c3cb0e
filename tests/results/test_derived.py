"""Kept results are never passed off as fresh, and never outlive an erasure."""

from contextlib import ExitStack
from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.cases.models import Case, Item
from annotations.errors import Refusal
from annotations.reads.models import Read, Reference
from annotations.studies.models import Field, Member, Role, Study, Task
from ecgreview.erasure import erase_case
from evaluations.grading.models import Grade, Quota
from evaluations.results import derived
from evaluations.results.derived import results_of
from evaluations.results.scoring import cache, comparisons, fingerprint, kept, scores
from evaluations.results.scoring.comparisons import compute_results
from evaluations.results.scoring.evidence import load_evidence
from evaluations.results.scoring.fingerprint import fingerprint_of
from evaluations.results.scoring.scope import EVERYTHING, Scope
from evaluations.runs.models import Model, Response, Run, RunTask
from tests import factories
from tests.installation import Installation, free_port
from tests.results.studies import answers, items, reads

pytestmark = pytest.mark.django_db

TWO_TASKS = """name: Two
tasks:
  - {slug: pick, prompt: Pick., fields: [{slug: rhythm, kind: choice, options: [sinus, AF]}]}
  - {slug: write, prompt: Write., fields: [{slug: report, kind: text}]}
"""
SINUS, AF = {"rhythm": "sinus"}, {"rhythm": "AF"}
computed = []


@pytest.fixture
def study():
    study = factories.study(template=TWO_TASKS)
    asked, grader = items(study, [SINUS] * 6, "pick"), factories.member(study, "Gil", Role.GRADER)
    reads("Ann", asked[:1], [SINUS])
    written = items(study, [None], "write")
    factories.reference(written[0], "Sinus rhythm")
    for model, wrong in (("m", 1), ("n", 4)):
        answers(model, asked, [AF] * wrong + [SINUS] * (6 - wrong))
        factories.grade(*answers(model, written, [{"report": model}]), grader, "covered", holistic=60 + wrong)
    computed.clear()
    return study


def cases(evidence):
    computed.append(evidence.scope)
    return len({question.case for question in evidence.questions.by_item.values()})


def exclude_one(study):
    Case.objects.filter(pk=study.cases.filter(exclusion="").latest("pk").pk).update(exclusion="Noise")


def first(model):
    return model.objects.filter(pk=model.objects.earliest("pk").pk)


def test_every_kind_of_change_to_an_input_changes_the_fingerprint(study):
    def reword():
        response = Response.objects.earliest("pk")
        response.values = SINUS
        response.save()

    text, later = Response.objects.latest("pk"), timezone.now() + timedelta(days=1)
    edits = {
        Study: {"min_support": 3, "recall_weight": 0.7},
        Task: {"name": "New", "dimension": "New", "primary_metric": "f1", "rubric_definition": {}},
        Field: {"option_definitions": [], "tolerance": 0.001, "unit": "ms"},
        Member: {"name": "New"},
        Case: {"key": "new", "patient": "p", "split": "test", "metadata": {"sex": "F"}, "exclusion": "Noise"},
        Item: {"options": ["a"], "accepted": False},
        Reference: {"values": AF, "unknown": {"rhythm": ["AF"]}, "is_current": False},
        Read: {"values": AF, "unknown": {"rhythm": ["AF"]}, "blind": False, "state": "withdrawn"},
        Run: {"trial": True, "condition": "noisy"},
        RunTask: {"chosen_at": later},
        Response: {"status": "refused"},
        Grade: {"marks": {"holistic": 1}, "harm": True, "rank": 1, "blind": False, "superseded": True},
    }
    steps = {
        "a new grade": lambda: factories.grade(text, factories.member(study, "Hal", Role.GRADER), "missed"),
        "new key points": lambda: factories.reference(text.item, "Sinus rhythm", "Normal axis"),
        "a response's values": reword,
        "a new response": lambda: answers("m", [Item.objects.earliest("pk")], [AF], repeat=2),
        "a response's run": lambda: Response.objects.filter(repeat=2).update(run=text.run),
        "a deleted response": lambda: first(Response).delete(),
        "a new item": lambda: items(study, [None], "pick", prefix="late"),
        "a quota": lambda: Quota.objects.create(run=text.run, repeats=0),
        "a judge": lambda: study.judges.create(name="judge", model=text.run.model),
        "the choice of a judge": lambda: study.judges.update(chosen_at=later),
        "a model's name": lambda: Model.objects.filter(name="m").update(name="o"),
        "a model's price": lambda: Model.objects.filter(name="o").update(input_price=2),
    }
    for model, columns in edits.items():
        for column, value in columns.items():
            steps[f"{model.__name__}.{column}"] = lambda m=model, c=column, v=value: first(m).update(**{c: v})
    seen = [fingerprint_of(study).digest]
    for name, step in steps.items():
        step()
        seen.append(fingerprint_of(study).digest)
        assert seen[-1] not in seen[:-1], name


def test_a_value_is_computed_once_for_each_scope_whatever_other_studies_do(study):
    for scope in (EVERYTHING, Scope(blind=True)) * 2:
        assert derived.derived(study, scope, cases).value == 6
        answers("m", items(factories.study(f"other-{Study.objects.count()}", TWO_TASKS), [AF], "pick"), [AF])
    assert computed == [EVERYTHING, Scope(blind=True)]
    exclude_one(study)
    assert derived.derived_now(study, EVERYTHING, cases) == 5


def test_a_large_study_is_computed_by_a_worker_and_its_old_value_is_marked(study, monkeypatch):
    def latest():
        found = derived.derived(study, EVERYTHING, cases)
        return found.value, found.fresh

    monkeypatch.setattr(derived, "LARGE", 0)
    assert (latest(), latest(), computed) == ((None, False), (None, False), [])
    derived.recompute(study.pk)
    assert latest() == (6, True)
    exclude_one(study)
    assert latest() == (6, False)
    derived.recompute(study.pk)
    assert (latest(), len(computed)) == ((5, True), 2)


def broken(evidence):
    return 1 / 0


def test_a_workers_failure_is_reported_and_not_waited_for(study, monkeypatch):
    monkeypatch.setattr(derived, "LARGE", 0)
    derived.derived(study, EVERYTHING, broken)
    with pytest.raises(ZeroDivisionError):
        derived.recompute(study.pk)
    with pytest.raises(Refusal, match="could not be computed"):
        derived.derived(study, EVERYTHING, broken)


def test_nothing_is_shown_from_before_an_erasure_or_from_other_code(
    study, monkeypatch, django_capture_on_commit_callbacks
):
    derived.derived(study, EVERYTHING, cases)
    monkeypatch.setattr(derived, "LARGE", 0)
    with monkeypatch.context() as upgraded:
        upgraded.setattr(fingerprint, "_code", lambda: "newer")
        assert derived.derived(study, EVERYTHING, cases).value is None
    cache.store().put(study.pk, "anything", b"a key point")
    with django_capture_on_commit_callbacks() as after_commit:
        erase_case(study.cases.latest("pk"), None)
    assert derived.derived(study, EVERYTHING, cases).value is None
    for callback in after_commit:
        callback()
    assert cache.store().get(study.pk, "anything") is None


def test_evidence_read_during_a_change_is_not_fresh_when_the_change_is_undone(study, monkeypatch):
    def interrupted(*arguments):
        exclude_one(study)
        return load_evidence(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(derived, "load_evidence", interrupted)
        assert derived.derived(study, EVERYTHING, cases).value == 5
    study.cases.update(exclusion="")
    assert derived.derived(study, EVERYTHING, cases).value == 6


def test_a_new_grade_costs_only_its_task_and_gives_what_computing_afresh_gives(study, monkeypatch):
    monkeypatch.setattr(kept, "FEWEST_REPLIES", 0)
    before, planned = results_of(study).value, set()
    for module in (scores, comparisons):
        plan = module.plan_task
        monkeypatch.setattr(module, "plan_task", lambda e, r, plan=plan: planned.add(r.task.slug) or plan(e, r))
    factories.grade(Response.objects.latest("pk"), study.members.get(name="Gil"), "missed", holistic=10)
    after = results_of(study).value
    assert planned == {"write"}
    assert before != after == compute_results(load_evidence(study))


@pytest.fixture(params=["memory", "redis"])
def two_stores(request, tmp_path):
    """The store as two threads or two processes see it."""
    if request.param == "memory":
        yield [cache.MemoryStore()] * 2
        return
    with ExitStack() as cleanup:
        Installation(tmp_path, cleanup).start_redis(port := free_port())
        yield [cache.RedisStore(f"redis://127.0.0.1:{port}/0") for _ in range(2)]


def test_the_web_and_a_worker_share_values_wishes_and_turns(two_stores):
    web, worker = two_stores
    for wish in (b"a", b"b", b"a"):
        web.wish(1, wish)
    assert [worker.next_wish(1) for _ in range(3)] == [b"a", b"b", None]
    with worker.turn(1) as ours, web.turn(1) as theirs:
        assert (ours, theirs) == (True, False)
    with web.turn(1) as later:
        assert later
    for study in (1, 11):
        worker.put(study, "slot", b"value")
    web.forget(1)
    assert [web.get(study, "slot") for study in (1, 11)] == [None, b"value"]


def test_memory_keeps_what_was_used_last(monkeypatch):
    monkeypatch.setattr(cache, "_MEMORY_BYTES", 4)
    memory = cache.MemoryStore()
    for slot in "abc":
        memory.put(1, slot, b"..")
        memory.get(1, "a")
    assert [memory.get(1, slot) for slot in "abc"] == [b"..", None, b".."]


def test_results_are_still_given_when_redis_has_stopped(study, settings, tmp_path):
    with ExitStack() as cleanup:
        site = Installation(tmp_path, cleanup)
        site.start_redis(port := free_port())
        settings.REDIS_URL = f"redis://127.0.0.1:{port}/0"
        assert [derived.derived(study, EVERYTHING, cases).value for _ in range(2)] == [6, 6]
    assert (derived.derived(study, EVERYTHING, cases).value, len(computed)) == (6, 2)
