import re

from django.urls import reverse

from annotations.cases.curation import exclude
from annotations.cases.exposure import expose
from annotations.cases.models import Exposure
from annotations.studies.membership import set_roles
from annotations.studies.models import Role
from ecgreview.erasure import erase_case
from evaluations.results.derived import derived_now
from evaluations.results.report.snapshots import contents_of, freeze
from evaluations.results.report.writing import as_file
from evaluations.results.scoring.scope import EVERYTHING
from evaluations.results.scoring.scores import SCORE, compute_scores, primary_scores
from evaluations.runs.models.manual import Paste
from tests import factories
from tests.encoders import probing
from tests.grading.judge.judging import JUDGE, judged
from tests.model_server import MODEL_VERSION
from tests.results import studies
from tests.results.rated import Rated
from tests.results.report.reading import report_of, rows, words
from tests.results.rich_study import rich_study
from tests.results.studies import treat_as_large
from tests.runs.manual import manual_run, paste
from tests.runs.running import started, work


def test_an_empty_study_says_so_and_claims_nothing(study):
    text = words(report_of(study))
    assert "These results are interim. No model has answered yet." in text
    assert "There are no scores yet." in text
    assert not re.search("blind|Wilson|judge|Simulated", text)


def test_every_case_is_accounted_for_in_the_flow(study):
    cases = [factories.case(study, f"case-{n}", patient="p" * (n < 2)) for n in range(9)]
    for case in cases[:3]:
        factories.reference(factories.item(case, "read"), rhythm="regular")
    for case in cases[:2]:
        factories.response(factories.item(case, "read"), "m", "rhythm: regular")
    exclude(study, [cases[4].pk, cases[5].pk], "Paced", None)
    erase_case(cases[6], None)
    study.cases.filter(key="case-7").update(split="train")
    cases[8].items.all().delete()
    [flow] = [block for block in report_of(study).blocks if block.kind == "flow"]
    assert [(stage.text, *stage.losses) for stage in flow.stages] == [
        (
            "9 cases entered",
            "1 erased",
            "2 excluded: Paced",
            "1 set aside for development, in the train split",
            "1 with no item, or none accepted yet",
        ),
        ("4 cases included (3 patients)", "1 without a reference"),
        ("3 cases with a reference (2 patients)", "1 not answered by any model"),
        ("2 cases answered by at least one model (1 patient)",),
    ]


def test_the_methods_give_what_was_sent_and_returned_and_not_what_is_set_now(study, model, server):
    model.input_price, model.output_price = 1000, 2000  # The server counts 120 tokens in and 30 out.
    model.save()
    factories.case(study, context="Palpitations.")
    run = work(started(study, model, "read", repeats=2))
    study.tasks.update(prompt="Another prompt.")
    type(study).objects.update(temperature=1.5)

    report = report_of(study)
    [asked], [spent] = rows(report, "Models and runs"), rows(report, "Tokens, time and cost")
    day = run.calls.first().finished_at
    assert (asked["Version returned"], asked["Repeats"]) == (MODEL_VERSION, "2")
    assert asked["Dates"].startswith(f"{day.day} {day:%b %Y}")
    assert "temperature 0" in asked["Settings sent"]
    assert [spent[name] for name in ("Calls", "Tokens in", "Tokens out", "Cost")] == ["2", "240", "60", "$0.3600"]
    [prompt] = [block.text for block in report.blocks if block.kind == "quotation"]
    assert prompt.partition("\n\n")[2] == server.requests[0].text.removeprefix("Palpitations.\n\n")
    assert "Palpitations" not in words(report)


def test_reads_that_were_not_blind_or_were_imported_are_told_apart(study, cast):
    case = factories.case(study)
    factories.read(cast.reader, case, "Sinus rhythm")
    expose(cast.other_reader, [case.pk], [Exposure.Kind.ANSWERS])
    factories.read(cast.other_reader, case, "Sinus rhythm")
    studies.reads("Elsewhere", [factories.item(factories.case(study, "other"), "read")], [{"rhythm": "regular"}])
    text = words(report_of(study))
    assert "3 readers gave 5 reads: 1 item had 1 read and 2 items had 2 reads. 4 were made in ecgreview" in text
    assert "2 reads were not blind" in text
    assert "1 was imported, so their blinding is not known here" in text
    assert "Authors to add: The readers’ and seniors’ specialty" in text


def test_scores_and_counts_are_printed_and_imported_answers_are_left_to_the_authors(db):
    study = factories.study("t", studies.template("{slug: rhythm, kind: choice, options: [sinus, af]}"))
    asked = studies.items(study, [{"rhythm": "af"}] * 4 + [{"rhythm": "sinus"}] * 7)
    said = [{"rhythm": "af"}] * 3 + ["refused", {"rhythm": "af"}] + [{"rhythm": "sinus"}] * 5 + ["failed"]
    studies.answers("<b>m</b>", asked, said)
    report = report_of(study)
    [score], af = rows(report, "Read: score"), list(rows(report, "Read: Rhythm, by label")[1].values())
    assert (score["Non-answers"], score["Left out"]) == ("1 refused", "1 failed")
    assert score["Score"].startswith("80.0\n")
    assert af[2:6] == ["3", "1", "1", "5"]
    assert [cell.split("\n")[0] for cell in af[6:]] == ["75.0%", "83.3%", "75.0%", "83.3%"]
    assert "interim" in report.cautions[0]
    assert "settings behind the imported answers of <b>m</b>." in words(report)
    assert "Tokens" not in words(report)


def test_a_judge_is_described_and_said_to_be_unvalidated(study):
    item = factories.item(factories.case(study), "report")
    factories.reference(item, "Sinus rhythm")
    factories.response(item, "m", "Sinus rhythm.")
    judged(study)
    text = words(report_of(study))
    assert re.search(f"The judge {JUDGE}.* graded 1 text", text)
    assert "The judge is not validated" in text
    assert "You are a cardiologist grading one reply" in text
    assert "Grading by people" not in text


def test_a_study_whose_judge_graded_everything_is_not_interim_for_peoples_sample(db):
    study = factories.study("t", studies.template("{slug: report, kind: text}"))
    for n, item in enumerate(studies.items(study, [None] * 2)):
        factories.reference(item, "Sinus rhythm")
        response = factories.response(item, "m", f"Sinus rhythm {n}.")
    factories.grade(response, factories.member(study, "Ann", Role.GRADER), "covered", holistic=80)
    assert report_of(study).cautions[0].endswith("interim. Responses are missing from the scores: 1 not graded.")
    judged(study)
    text = words(report_of(study))
    assert "interim" not in text
    assert "The scores graded by people leave out 1 ungraded response." in text
    assert "1 grader gave 1 grade to 1 text" in text


def test_the_methods_of_a_study_of_texts_leave_out_what_it_does_not_use(db):
    rated = Rated(5)
    for model in "ab":
        rated.grade("Ann", rated.answer(model), [70, 80, 90, 60, 50], harm=False)
    text = words(report_of(rated.study))
    assert "Models are compared in pairs" in text
    assert not re.search("AUPRC|pooled|the clean one|more than one grader", text)


def test_pasted_replies_have_the_date_and_version_that_were_typed(study, cast):
    factories.case(study)
    paste(cast.lead, manual_run(study, "read"), "rhythm: regular")
    typed, [asked] = Paste.objects.get(), rows(report_of(study), "Models and runs")
    assert asked["Version returned"] == f"{typed.version}\nas typed by hand"
    assert asked["Dates"] == f"{typed.asked_on.day} {typed.asked_on:%b %Y}"
    assert "Settings sent" not in asked


def test_probes_are_described_and_their_tables_are_frozen(db):
    world = probing.scene(*probing.simulate())
    probing.probe(world)
    frozen = contents_of(freeze(world.study, "First", None))
    fitted = {
        (row["Method"], row["Training cases"], row["Validation cases"]) for row in rows(frozen.report, "Encoders")
    }
    assert fitted == {("Linear probe", "80", "30")}
    assert "80 set aside for development, in the train split" in words(frozen.report)
    assert {"encoders", "encoder-fits"} <= frozen.tables.keys()
    assert all(row["meaning"] for row in frozen.sheets["dictionary"].rows)


def test_the_file_loads_nothing_and_says_that_it_is_simulated(db, figures):
    study = factories.study("t", studies.template("{slug: n, kind: number}"), simulated=True)
    studies.answers("m", studies.items(study, [{"n": 1.0}]), [{"n": 1.0}])
    file = as_file(report_of(study)).decode()
    assert set(re.findall(r'(?:src|href)="([^,"]*)', file)) == {"data:image/svg+xml;base64"}
    assert not re.search(r"<script|url\(|@import", file)
    assert "<strong>Simulated study.</strong>" in file


def test_the_report_is_logged_and_ends_nobodys_blindness(study, cast, client_of):
    factories.case(study)
    set_roles(cast.lead, [Role.LEAD, Role.READER], None)
    client, address = client_of(cast.lead), reverse("report:live", args=[study.slug])
    assert "Print or save as PDF" in client.get(address).text
    assert client.get(address, {"download": 1})["Content-Disposition"] == 'attachment; filename="small-report.html"'
    assert "covers the whole study" in client.get(address, {"where.sex": "F"}).text
    assert study.audit_entries.filter(action="report.exported", actor=cast.lead.user).count() == 2
    assert not cast.lead.exposures.exists()


def test_no_request_waits_for_the_report_of_a_large_study(study, cast, client_of, monkeypatch):
    work = treat_as_large(monkeypatch)
    client, address = client_of(cast.lead), reverse("report:live", args=[study.slug])
    assert "Writing the report" in client.get(address).text
    work()
    assert "There are no scores yet" in client.get(address).text


def test_the_primary_scores_alone_are_those_of_the_whole_table_of_scores(db):
    study = rich_study(16, {"ada": 0.9}, repeats=1)
    alone, whole = (derived_now(study, EVERYTHING, compute) for compute in (primary_scores, compute_scores))
    assert alone == [score for score in whole if score.key.metric == SCORE]
    assert {score.key.source for score in alone if score.interval} == {"reference", "human", "judge", "combined"}
