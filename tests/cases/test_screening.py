import base64
import re

import pytest
from PIL import Image

from annotations.cases.pages import screening
from annotations.cases.pseudonyms import what_became_of
from evaluations.runs.models import Call
from tests import factories
from tests.cases.scenes import models_holding, started_run, url, work_off
from tests.imports.importing import run_import

pytestmark = pytest.mark.postgres


def found(client, **query):
    """The tokens on the page, by the text that they highlight."""
    flags = [flag for _, flags in client.get(url("screening"), query).context["flagged"] for flag in flags]
    return {text: token for flag in flags for text, token, finding in flag.pieces() if finding}


def edit(client, case, changes, **extra):
    page = client.get(url("edit", case.pk))
    typed = {field.name: field.initial.replace("\n", "\r\n") for field in page.context["form"]}
    return client.post(url("edit", case.pk), typed | changes | {"version": page.context["version"]} | extra)


def test_one_finding_is_replaced_and_its_neighbours_stay(study, lead):
    factories.case(study, context="Mr Smith, seen on 02.03.2021 by Dr Jones.")
    tokens = found(lead)
    assert list(tokens) == ["Smith", "02.03.2021", "Jones"]
    assert list(found(lead, kind="date")) == ["02.03.2021"]

    lead.post(url("replace"), {"finding": tokens["Smith"]})
    stale = lead.post(url("replace"), {"finding": tokens["Jones"]}, follow=True)

    assert study.cases.get().context == "Mr [name], seen on 02.03.2021 by Dr Jones."
    assert "had changed" in stale.text


def test_replacing_all_reaches_every_copy_and_shows_the_new_ids_once(study, lead, monkeypatch):
    study.shown_metadata = ["age", "surname"]
    study.save()
    metadata = {"age": 93, "surname": "Zwicky", "site": "North"}
    case = factories.case(study, "Zwicky_Fritz_1956-03-02", context="Mr Zwicky, QRS 93 ms.", metadata=metadata)
    case.items.update(question="Is Mr Zwicky ill?", context="Herr Zwicky", turns=["And Mrs Zwicky?"])
    work_off(started_run(study), monkeypatch)

    page = lead.post(url("replace"), {"all": ""})

    case.refresh_from_db()
    assert re.fullmatch(r"case-[0-9a-f]{10}", case.key)
    table = base64.b64decode(page.context["table"]).decode("utf-8-sig")
    assert table.split() == ["old_case_id,case_id", f"Zwicky_Fritz_1956-03-02,{case.key}"]
    assert case.metadata == {"age": 90, "surname": "[name]", "site": "North"}
    assert models_holding("Zwicky") == set()
    prompt = Call.objects.filter(turn=0).first().prompt
    assert prompt.startswith("Age: 90\nSurname: [name]\n\nMr [name], QRS 93 ms.\n\nHerr [name]\n\nIs Mr [name] ill?")
    assert "edited after this was sent" in lead.get(url("answers", case.pk)).text
    assert found(lead) == {}
    assert case.key in lead.get(url("list"), {"q": "Zwicky_Fritz_1956-03-02"}).text


def test_replacing_all_keeps_to_the_filters_and_goes_on_where_it_stopped(study, lead, monkeypatch):
    monkeypatch.setattr(screening, "REPLACING_SECONDS", 0)
    for key in ("a", "b"):
        factories.case(study, key, context="Mr Smith", metadata={"seen": "2021-03-02"})
    first = lead.post(url("replace") + "?place=context", {"all": ""})
    assert first.context["left"] == 1
    last = lead.post(url("replace") + f"?place=context&after={first.context['after']}", {"all": ""})
    assert last.status_code == 302
    assert [(case.context, case.metadata) for case in study.cases.all()] == [("Mr [name]", {"seen": "2021-03-02"})] * 2


def test_a_second_import_recognises_a_replaced_id_and_text(study, lead, tmp_path):
    Image.new("L", (400, 300), 200).save(tmp_path / "Zwicky_Fritz.png")
    (tmp_path / "cases.csv").write_text("case_id,file,context\nZwicky_Fritz,Zwicky_Fritz.png,Mr Zwicky is ill\n")
    run_import(study, "cases", tmp_path)
    lead.post(url("replace"), {"all": ""})

    batch = run_import(study, "cases", tmp_path)

    assert [outcome.status for outcome in batch.outcomes.all()] == ["present"]
    assert study.cases.get().context == "Mr [name] is ill"
    assert models_holding("Zwicky") == set()


def test_editing_by_hand_changes_only_what_was_changed(study, lead):
    case = factories.case(study, context="One\ntwo", metadata={"age": 61, "codes": {"AF": 1}, "ward": "7b"})
    edit(lead, case, {"key-": "new", "metadata-age": "62", "metadata-ward": ""})
    case.refresh_from_db()
    assert (case.key, case.context, case.metadata) == ("new", "One\ntwo", {"age": 62, "codes": {"AF": 1}})
    assert what_became_of(study, ["case-1", "new", "other"]) == {"case-1": "new"}


def test_an_edit_changes_the_kept_prompts_only_when_asked(study, lead, monkeypatch):
    kept, changed = factories.case(study, "a", context="AF"), factories.case(study, "b", context="AF")
    work_off(started_run(study), monkeypatch)
    calls = Call.objects.filter(response__item__task__slug="read").order_by("response__item__case__key")
    before = calls.first().prompt
    edit(lead, kept, {"context-": "X"})
    edit(lead, changed, {"context-": "X"}, in_prompts="on")
    assert [call.prompt for call in calls] == [before, "X" + before.removeprefix("AF")]


def test_an_id_that_another_case_has_or_had_is_refused(study, lead):
    first, second = factories.case(study, "a"), factories.case(study, "b")
    edit(lead, first, {"key-": "c"})
    for taken in ("a", "c"):
        assert "has or once had" in edit(lead, second, {"key-": taken}).text
    assert edit(lead, first, {"key-": "a"}).status_code == 302


def test_an_old_tab_cannot_put_an_identifier_back(study, lead):
    case = factories.case(study, context="Mr Smith")
    version = lead.get(url("edit", case.pk)).context["version"]
    lead.post(url("replace"), {"all": ""})
    assert "has changed" in edit(lead, case, {"context-": "Mr Smith"}, version=version).text
    assert study.cases.get().context == "Mr [name]"
