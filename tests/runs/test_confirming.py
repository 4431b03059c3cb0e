import pytest
from django.urls import reverse

from evaluations.llm.messages import Finish
from evaluations.results.derived import results_of
from evaluations.runs.models import Response
from evaluations.runs.replies import ReparseCount, read_turns, reparse_batch
from evaluations.runs.resolving import next_resolution, resolve, undo_resolution, waiting_for
from tests import factories

pytestmark = pytest.mark.postgres

PROSE = "findings: AF\nheart_rate: 70\n\nThe rhythm is irregular."


@pytest.fixture
def item(study):
    return factories.item(factories.case(study, "telling-id"), "read")


def stored(response):
    response.refresh_from_db()
    return response.values.get("rhythm"), response.inferred


def test_the_screen_shows_the_suggestion_and_its_passage_and_nothing_of_the_model(cast, item, client_of):
    factories.response(item, "veiled-7b", f"<unused94>thought\nMusing.<unused95>{PROSE}")
    shown = client_of(cast.grader).post(reverse("replies:next_resolution", args=["small"]), follow=True).text
    assert "Read from:</span> The rhythm is irregular." in shown
    assert [word for word in ("veiled", "Musing", "telling-id", "heart_rate.value") if word in shown] == []


@pytest.mark.parametrize("read", ["irregular", "regular", None])
def test_what_a_person_reads_replaces_the_suggestion_and_outlasts_parsing_again(study, cast, item, read):
    response = factories.response(item, "a", PROSE)
    resolve(next_resolution(cast.grader), {"rhythm": read})
    reparse_batch(study, None, ReparseCount())
    assert (stored(response), waiting_for(cast.grader)) == ((read, []), 0)


def test_undoing_brings_back_the_unconfirmed_suggestion(cast, item):
    response = factories.response(item, "a", PROSE)
    resolve(resolution := next_resolution(cast.grader), {"rhythm": "regular"})
    undo_resolution(resolution, cast.grader)
    assert (stored(response), waiting_for(cast.grader)) == (("irregular", ["rhythm"]), 1)


def test_an_older_reading_is_marked_only_when_it_is_parsed_again(study, item):
    response = factories.response(item, "a", PROSE)
    Response.objects.update(inferred=[], parser_version=2)
    assert reparse_batch(study, None, ReparseCount()).changed == 1
    assert stored(response) == ("irregular", ["rhythm"])


def test_scores_count_the_unconfirmed_answers_that_they_rest_on(study, cast, item):
    factories.reference(item, heart_rate=70.0, rhythm="irregular", findings=["AF"])
    factories.response(item, "a", PROSE)

    def counted():
        scores = [
            score for score in results_of(study).value.scores if score.key.metric == "accuracy" and score.key.task
        ]
        return {
            score.key.field: score.counts.inferred for score in scores if score.key.field in ("rhythm", "findings", "")
        }

    assert counted() == {"rhythm": 1, "findings": 0, "": 1}
    resolve(next_resolution(cast.grader), {"rhythm": "irregular"})
    assert set(counted().values()) == {0}


def test_prose_does_not_count_in_a_dialogue_whose_last_turn_was_cut_off(item):
    response = Response(item=item)
    read_turns(response, ["findings: AF", "The rate is 150 bpm.\nrhythm: regular"], Finish.CUT_OFF)
    assert (response.values["findings"], response.values.keys() & {"heart_rate", "rhythm"}) == (["AF"], set())
