import pytest
from django.urls import reverse
from django.utils import timezone

from annotations.studies.models import AuditEntry
from evaluations.llm.messages import Finish
from evaluations.parsing.reply import PARSER_VERSION
from evaluations.runs import replies
from evaluations.runs.models import Response
from evaluations.runs.replies import ReparseCount, reparse_batch
from evaluations.runs.resolving import next_resolution, resolve
from tests import factories
from tests.runs.manual import manual_run, paste

pytestmark = pytest.mark.postgres


@pytest.fixture
def case(study):
    return factories.case(study)


def misread(item, text, values, model="a"):
    """A response as an older parser left it."""
    response = factories.response(item, model, text)
    status = "answered" if values else "unparsed"
    Response.objects.filter(pk=response.pk).update(values=values, status=status, parser_version=0)
    return response


def test_the_command_reads_replies_anew_and_logs_which_changed(study, case, cli):
    item = factories.item(case, "read")
    wrong = misread(item, "rhythm: irregular", {"rhythm": "regular"})
    misread(item, "rhythm: regular", {"rhythm": "regular"}, "b")
    assert "read again: 2. Changed: 1." in cli.run("reparse", study.slug).stderr
    assert Response.objects.get(pk=wrong.pk).values == {"rhythm": "irregular"}
    assert set(Response.objects.values_list("parser_version", flat=True)) == {PARSER_VERSION}
    assert AuditEntry.objects.get(action="responses.reparsed").details == {"responses": [wrong.pk]}


def test_what_a_person_resolved_comes_before_the_new_parser(study, cast, case):
    misread(factories.item(case, "read"), "heart_rate: 80\nrhythm: regular\nfindings: AF", {})
    resolve(next_resolution(cast.grader), {"heart_rate": 70.0, "rhythm": None})
    reparse_batch(study, None, ReparseCount())
    assert Response.objects.get().values == {"heart_rate": 70, "findings": ["AF"]}


def test_a_graded_text_stays_as_it_was_graded_and_the_lead_is_told(study, cast, case):
    item = factories.item(case, "report")
    factories.reference(item, "AF", report="AF.")
    graded, ungraded = (misread(item, "AF.", {"report": "Old."}, model) for model in "ab")
    factories.grade(graded, cast.grader, "missed", holistic=0)
    assert "stay as they were graded: 1" in str(reparse_batch(study, None, ReparseCount()))
    assert [Response.objects.get(pk=each.pk).values["report"] for each in (graded, ungraded)] == ["Old.", "AF."]


def test_a_reply_to_other_options_is_left_alone(study, case):
    misread(factories.item(case, "read"), "rhythm: irregular", {"rhythm": "regular"})
    study.tasks.update(options_changed_at=timezone.now())
    assert "options have changed since: 1" in str(reparse_batch(study, None, ReparseCount()))
    assert Response.objects.get().values == {"rhythm": "regular"}


def test_a_reply_that_was_cut_off_or_refused_is_still_so(study, cast, case):
    run = manual_run(study, "read", repeats=2)
    paste(cast.lead, run, "rhythm: regular\nheart_rate: 12", Finish.CUT_OFF)
    paste(cast.lead, run, "rhythm: regular", Finish.REFUSED)
    assert reparse_batch(study, None, ReparseCount()).changed == 0
    assert [each.values for each in run.responses.order_by("repeat")] == [{"rhythm": "regular"}, {}]


def test_the_page_carries_on_where_its_last_request_ended(study, cast, case, client_of, monkeypatch):
    monkeypatch.setattr(replies, "BATCH", 1)
    for n in range(12):
        misread(factories.item(case, "read"), "rhythm: regular", {}, f"model-{n}")
    client, url = client_of(cast.lead), reverse("replies:reparse", args=[study.slug])
    partly = client.post(url)
    assert "10 of 12" in partly.text
    assert (
        "read again: 12. Changed: 12." in client.post(url, {"so_far": partly.context["tally"].token}, follow=True).text
    )
