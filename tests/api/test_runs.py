import pytest

from evaluations.runs.allowances import allow
from evaluations.runs.jobs import work_on
from evaluations.runs.models import Model, Run
from tests import factories
from tests.model_server import ModelServer


@pytest.fixture
def server():
    with ModelServer("Sinus rhythm.") as started:
        yield started


@pytest.fixture
def model(study, server):
    factories.case(study, "plain", context="Chest pain.", metadata={"site": "A"})
    factories.case(study, "named", context="Reach her at jane.doe@example.org.")
    prices = {"input_price": 1, "output_price": 2}
    return Model.objects.create(name="local", provider="openai-compatible", model_id="m", base_url=server.url, **prices)


def test_a_model_that_the_study_is_not_allowed_cannot_be_run(api, study, model):
    assert [each["name"] for each in api.rows("models/", allowed="false")] == ["local"]
    assert {each["name"] for each in api.rows("models/", allowed="true")} == {"majority-baseline", "rule-based"}
    assert api.send("runs/estimate/", model="local")["allowed"] is False
    assert "may not send data to local" in api.send("runs/", 409, model="local")["detail"]
    assert (study.allowances.count(), study.runs.count()) == (0, 0)


@pytest.mark.django_db(transaction=True)
def test_a_run_is_estimated_started_and_steered_and_withholds_identifiers(api, study, cast, model, server):
    allow(study, model, cast.lead.user)
    asked = {"model": "local", "tasks": ["report"], "repeats": 2, "temperature": 0.5, "spending_cap": 3}
    estimate = api.send("runs/estimate/", **asked)
    assert (estimate["calls"], estimate["withheld"]) == (2, {"with likely identifiers in the text": 1})
    assert 0.002 < estimate["cost"] < 0.003  # Two replies of 500 tokens at $2 a million, and short questions.

    run = api.send("runs/", 201, **asked)
    address = f"runs/{run['id']}/"
    assert (run["state"], run["spending_cap"], run["tasks"]) == ("running", 3, [{"task": "report", "counting": True}])
    assert "already being asked" in api.send("runs/", 409, **asked)["detail"]
    assert api.send(f"{address}pause/")["pause_reason"] == "Lead paused it."
    assert api.send(f"{address}cap/", spending_cap=None)["spending_cap"] is None
    assert api.send(f"{address}resume/")["state"] == "running"
    work_on(Run.objects.get())
    ended = api.read(address)
    assert (ended["state"], ended["responses"]["answered"], ended["responses"]["withheld"]) == ("finished", 2, 2)
    assert [(each.body["temperature"], "jane" in each.text) for each in server.requests] == [(0.5, False)] * 2

    factories.case(study, "later")
    assert api.send(f"{address}extend/")["responses"]["pending"] == 2
    assert api.send(f"{address}cancel/")["state"] == "cancelled"
    assert "cancelled" in api.send(f"{address}retry/", 409)["detail"]
    api.send(f"{address}delete/", 404)
    logged = study.audit_entries.filter(action__startswith="run.", actor=cast.lead.user).order_by("pk")
    assert [entry.action[4:] for entry in logged] == ["started", "paused", "capped", "resumed", "extended", "cancelled"]


def test_a_selection_narrows_a_run_and_the_lead_picks_the_one_that_counts(api, model):
    first = api.send("runs/", 201, model="rule-based", tasks=["read"], selection={"name": "site", "value": "A"})
    assert (first["responses"]["pending"], first["selection"]) == (1, {"name": "site", "value": "A"})
    api.send(f"runs/{first['id']}/pause/")
    api.send("runs/", 201, model="rule-based", tasks=["read"])
    assert [run["tasks"][0]["counting"] for run in api.rows("runs/")] == [False, True]
    api.send(f"runs/{first['id']}/pick/")
    assert [run["tasks"][0]["counting"] for run in api.rows("runs/", model="rule-based")] == [True, False]
    assert [run["id"] for run in api.rows("runs/", state="paused", imported="false")] == [first["id"]]


def test_a_run_that_could_not_be_as_it_reads_is_refused(api, study, model):
    allow(study, model, None)
    Model.objects.update(input_price=None)
    for status, cause, body in [
        (409, "has no prices", {"spending_cap": 1}),
        (409, "no model 'absent'", {"model": "absent"}),
        (409, "no task 'absent'", {"tasks": ["absent"]}),
        (409, "absent", {"condition": "absent"}),
        (400, "selection.name", {"selection": {"value": "A"}}),
        (400, "selection.tags: Not known", {"selection": {"tags": "A"}}),
        (400, "base_url: Not known", {"base_url": "x"}),
    ]:
        assert cause in api.send("runs/", status, **{"model": "local"} | body)["detail"]
    assert study.runs.count() == 0
