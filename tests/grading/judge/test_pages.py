import pytest
from django.urls import reverse

from annotations.studies.models import Role
from evaluations.grading.grades import Assessment
from evaluations.grading.models import Grade
from evaluations.grading.sheets import next_sheet, submit_grades
from evaluations.runs import jobs
from evaluations.runs.allowances import allow
from tests import factories
from tests.grading.judge.judging import JUDGE, REASON, judged
from tests.runs.running import work

pytestmark = pytest.mark.usefixtures("scene")


def url(name, *arguments):
    return reverse(f"judge:{name}", args=["small", *arguments])


@pytest.fixture
def lead(cast, client_of, monkeypatch):
    monkeypatch.setattr(jobs, "dispatch", lambda model: None)
    return client_of(cast.lead)


@pytest.fixture
def choice(study, judge):
    return f"?model={judge.pk}&tasks={study.tasks.get(slug='report').pk}"


def test_nothing_is_sent_before_the_lead_has_allowed_the_model(study, lead, choice, server):
    assert "Review what leaves the site" in lead.get(url("plan") + choice).text
    for posted in ({}, {"try": ""}):
        assert "/allow/" in lead.post(url("plan") + choice, posted).url
    assert (study.runs.filter(purpose="judging").count(), server.requests) == (0, [])


def test_the_prompt_shown_is_the_prompt_sent_and_the_cap_can_be_raised(study, lead, judge, choice, server):
    allow(study, judge, None)
    plan = lead.get(url("plan") + choice).context["plan"]
    assert (len(plan.sent), plan.replies) == (4, 5)
    shown = lead.get(url("prompt") + choice).context["prompt"]
    lead.post(url("plan") + choice, {"spending_cap": "0.3"})
    run = work(study.runs.get(purpose="judging"))
    assert (server.requests[0].text, run.state) == (shown, "paused")
    lead.post(url("resume", run.pk), {"spending_cap": "5"})
    assert (work(run).state, run.spending_cap) == ("finished", 5)
    assert "4</span> of 4 texts graded" in lead.get(url("run", run.pk)).text


@pytest.mark.django_db(transaction=True)  # Another thread renews the lease of a slow trial.
def test_a_trial_shows_its_verdicts_and_never_counts(study, lead, judge, choice):
    allow(study, judge, None)
    page = lead.post(url("plan") + choice, {"try": ""}, follow=True)
    assert "own reason" in page.text
    assert page.context["findings"].lines
    assert (Grade.objects.count(), study.judges.count()) == (0, 0)
    assert lead.get(url("plan") + choice).context["plan"].estimate.measured


def test_a_lead_who_grades_is_warned_of_verdicts_and_is_then_not_blind(study, client_of):
    both, run = factories.member(study, "Both", Role.LEAD, Role.GRADER), judged(study)
    client, call, reason = client_of(both), run.calls.first(), REASON[-11:]
    for address in (url("page"), url("run", run.pk), url("call", call.pk)):
        assert reason not in client.get(address).text
    assert "This ends your blindness" in client.get(url("call", call.pk)).text
    assert reason in client.post(url("call", call.pk), follow=True).text

    while sheet := next_sheet(both):
        missed = Assessment({point.pk: "missed" for point in sheet.key_points}, {"holistic": 1})
        submit_grades(sheet, [missed] * len(sheet.columns))
    seen = call.hearing.response.item_id
    assert {(item == seen, blind) for item, blind in both.grades.values_list("response__item", "blind")} == {
        (True, False),
        (False, True),
    }


def test_a_case_names_its_judges_and_says_which_counts(study, scene, lead):
    judged(study, "earlier")
    judged(study)
    page = lead.get(reverse("cases:answers", args=["small", scene.second.case_id])).text
    assert (page.count(f"graded by {JUDGE}"), page.count("graded by earlier"), page.count("Another judge")) == (3, 3, 3)
