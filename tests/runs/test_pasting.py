from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotations.errors import Refusal
from annotations.reads.models import Flag
from annotations.studies.models import Role
from ecgreview.erasure import erase_case
from evaluations.grading.models import Grade
from evaluations.grading.sheets import fix_marks, fixed_marks, next_sheet
from evaluations.llm.messages import Finish
from evaluations.runs.lifecycle import pause_run
from evaluations.runs.models import Call, Run
from evaluations.runs.models.manual import Correction, Paste, Resolution
from evaluations.runs.pasting import next_paste, skip_paste, submit_paste
from evaluations.runs.resolving import next_resolution, resolve
from tests import factories
from tests.runs.manual import correct, manual_run, paste, pasted

pytestmark = pytest.mark.postgres

FORM = {"finish": "complete", "version": "May edition", "asked_on": "2025-05-06"}


@pytest.fixture
def case(study):
    return factories.case(study, context="Palpitations.")


@pytest.fixture
def dialogue(study, case):
    case.items.filter(task__slug="report").update(turns=["And the treatment?"])
    return manual_run(study, "report")


def page_of(draft):
    return reverse("replies:paste", args=[draft.member.study.slug, draft.pk])


def state_of(run):
    return Run.objects.get(pk=run.pk).state


def test_a_paste_is_stored_and_read_like_any_reply_with_its_version_and_date(study, cast, case, client_of):
    run, client = manual_run(study, "read"), client_of(cast.lead)
    shown = client.post(reverse("replies:next_paste", args=[study.slug, run.pk]), follow=True)
    assert "Open a new chat" in shown.text
    assert "Palpitations.\n\nRead this ECG." in shown.text
    client.post(shown.redirect_chain[-1][0], FORM | {"text": "heart_rate: 130\r\nrhythm: irregular"})

    call = run.calls.get()
    assert (call.reply, call.model_version) == ("heart_rate: 130\nrhythm: irregular", "May edition")
    assert call.settings_sent == {"asked_on": "2025-05-06"}
    assert call.prompt.startswith("Palpitations.")
    assert call.response.values == {"heart_rate": 130, "rhythm": "irregular"}
    assert state_of(run) == "finished"


def test_opening_a_question_ends_blindness_to_its_case_alone(study, cast, case):
    factories.case(study, "other")
    asked = next_paste(cast.lead, manual_run(study)).call.response.item.case_id
    assert sorted(cast.lead.exposures.values_list("case", "kind")) == [(asked, "answers"), (asked, "models")]


def test_a_refusal_by_the_site_needs_no_text_but_an_answer_does(study, cast, case, client_of):
    run = manual_run(study, "report")
    client, url = client_of(cast.lead), page_of(next_paste(cast.lead, run))
    assert "Paste the reply" in client.post(url, FORM).text
    assert "This is the prompt" in client.post(url, FORM | {"text": "Palpitations. Report this ECG."}).text
    assert "yet to come" in client.post(url, FORM | {"text": "AF.", "asked_on": "2999-01-01"}).text
    assert run.responses.get().status == "pending"
    client.post(url, FORM | {"finish": "refused"})
    assert run.responses.get().status == "refused"


def test_an_identical_paste_is_stored_only_once_that_very_text_is_confirmed(study, cast, case, client_of):
    run, client = manual_run(study, "report", repeats=3), client_of(cast.lead)
    paste(cast.lead, run, "AF.")
    paste(cast.lead, run, "Flutter.")
    url = page_of(next_paste(cast.lead, run))
    warned = client.post(url, FORM | {"text": "AF.\n"})
    confirmed = FORM | {"warned_of": warned.context["form"]["warned_of"].value()}
    assert "identical" in warned.text
    assert "identical" in client.post(url, confirmed | {"text": "Flutter."}).text
    assert run.responses.get(repeat=3).status == "pending"
    client.post(url, confirmed | {"text": "AF."})
    assert run.responses.get(repeat=3).text == "AF."


def test_a_skipped_question_comes_last_with_what_was_typed(study, cast, case, client_of):
    run, client = manual_run(study, "report", repeats=2), client_of(cast.lead)
    first = next_paste(cast.lead, run)
    client.post(page_of(first) + "save/", {"revision": 0, "text": "Half a reply"})
    skip_paste(first)
    assert paste(cast.lead, run, "AF.").call != first.call
    assert "Half a reply" in client.get(page_of(next_paste(cast.lead, run))).text


def test_of_two_pastes_for_one_question_the_first_counts_and_both_are_kept(study, cast, case):
    run, other = manual_run(study, "report"), factories.member(study, "Other Lead", Role.LEAD)
    slow = next_paste(cast.lead, run)
    assert next_paste(other, run) is None
    Paste.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    paste(other, run, "First.")
    assert not submit_paste(slow, pasted("Second."))
    assert run.responses.get().text == "First."
    assert sorted(Paste.objects.values_list("text", "state")) == [("First.", "submitted"), ("Second.", "released")]


def test_a_paused_run_takes_the_open_paste_and_hands_out_no_more(study, cast, case):
    run = manual_run(study, "report", repeats=2)
    draft = next_paste(cast.lead, run)
    pause_run(run, "Lunch.")
    assert submit_paste(draft, pasted("AF."))
    assert next_paste(cast.lead, run) is None


def test_a_case_flagged_since_the_launch_is_not_given_out(study, cast, case, client_of):
    run = manual_run(study, "report", repeats=2)
    draft = next_paste(cast.lead, run)
    Flag.objects.create(case=case, member=cast.reader, kind=Flag.Kind.IDENTIFIERS)
    assert "Palpitations" not in client_of(cast.lead).get(page_of(draft)).text
    skip_paste(draft)
    assert next_paste(cast.lead, run) is None
    assert {response.status for response in run.responses.all()} == {"withheld"}


def test_a_dialogue_stays_with_the_person_whose_chat_it_is(study, cast, dialogue, client_of):
    paste(cast.lead, dialogue, "AF.")
    assert next_paste(factories.member(study, "Other Lead", Role.LEAD), dialogue) is None
    shown = client_of(cast.lead).get(page_of(next_paste(cast.lead, dialogue))).text
    assert "Stay in the same chat" in shown
    assert "Open a new chat" not in shown
    paste(cast.lead, dialogue, "Anticoagulate.")
    assert dialogue.responses.get().text == "### Turn 1\n\nAF.\n\n### Turn 2\n\nAnticoagulate."


def test_correcting_a_turn_keeps_the_others(cast, dialogue):
    wrong = paste(cast.lead, dialogue, "Shopping list")
    paste(cast.lead, dialogue, "Anticoagulate.")
    with pytest.raises(Refusal, match="went on"):
        correct(cast.lead, wrong, "", Finish.REFUSED)
    correct(cast.lead, wrong, "AF.")
    assert dialogue.responses.get().values == {"report": "### Turn 1\n\nAF.\n\n### Turn 2\n\nAnticoagulate."}
    assert Paste.objects.get(pk=wrong.pk, state="revised").text == "Shopping list"


def test_correcting_a_refusal_brings_back_the_next_turn_and_the_other_way_round(cast, dialogue):
    wrong = paste(cast.lead, dialogue, "", Finish.REFUSED)
    assert state_of(dialogue) == "finished"
    answered = correct(cast.lead, wrong, "AF.")
    assert (state_of(dialogue), next_paste(cast.lead, dialogue).call.turn) == ("running", 1)
    correct(cast.lead, answered, "", Finish.REFUSED)
    assert (state_of(dialogue), dialogue.responses.get().status) == ("finished", "refused")


def test_grades_are_withdrawn_when_the_text_is_corrected_but_not_the_version(study, cast, case):
    factories.reference(factories.item(case, "report"), "AF", report="AF.")
    run = manual_run(study, "report")
    wrong = paste(cast.lead, run, "Flutter.")
    sheet = next_sheet(cast.grader)
    factories.grade(run.responses.get(), cast.senior, "missed", holistic=10)

    wrong = correct(cast.lead, wrong, "Flutter.", Finish.COMPLETE, "June edition")
    assert (run.calls.get().model_version, Grade.objects.get().superseded) == ("June edition", False)
    correct(cast.lead, wrong, "AF.")
    assert Grade.objects.get().superseded
    assert next_sheet(cast.grader) not in (None, sheet)


def test_what_was_resolved_in_a_wrong_paste_is_undone_with_it(study, cast, case):
    run = manual_run(study, "read")
    wrong = paste(cast.lead, run, "Seventy.")
    resolve(next_resolution(cast.grader), {"heart_rate": 70.0})
    correct(cast.lead, wrong, "rhythm: regular")
    assert run.responses.get().values == {"rhythm": "regular"}
    assert not Correction.objects.standing()


def test_erasing_a_case_takes_its_pastes_and_corrections(study, cast, case):
    correct(cast.lead, paste(cast.lead, manual_run(study, "read"), "Sixty."), "Seventy.")
    resolve(next_resolution(cast.grader), {"heart_rate": 70.0})
    erase_case(case, None)
    assert [table.objects.count() for table in (Paste, Resolution, Correction, Call)] == [0, 0, 0, 0]


def test_unsubmitted_marks_for_a_wrong_paste_do_not_pass_to_its_correction(study, cast, case):
    factories.reference(factories.item(case, "report"), "Flutter")
    wrong = paste(cast.lead, manual_run(study, "report"), "Normal ECG.")
    sheet = next_sheet(cast.grader)
    fix_marks(sheet, [{"holistic": 5}])
    cast.grader.sheets.update(typed={"A-mark0": ["5"]}, revision=1)
    correct(cast.lead, wrong, "Atrial flutter.")
    sheet = next_sheet(cast.grader)
    assert (sheet.typed, fixed_marks(sheet)) == ({}, [None])
