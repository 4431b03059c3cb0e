import pytest
from django.urls import reverse

from annotations.errors import Refusal
from annotations.studies.models import AuditEntry, Role
from ecgreview.home.progress import queues_of
from evaluations.results.derived import results_of
from evaluations.runs.imported import ResponseWriter
from evaluations.runs.models import Model, Response
from evaluations.runs.models.manual import Correction
from evaluations.runs.replies import read_reply
from evaluations.runs.resolving import next_resolution, resolve, skip_resolution, undo_resolution, waiting_for
from tests import factories

pytestmark = pytest.mark.postgres

PARTLY = "heart_rate: 70\nThe beats come evenly."
NOTHING = dict.fromkeys(["heart_rate", "rhythm", "findings"])


@pytest.fixture
def item(study):
    return factories.item(factories.case(study, "telling-id"), "read")


def page_of(draft, route="replies:resolve"):
    return reverse(route, args=[draft.member.study.slug, draft.pk])


def stored(response):
    response.refresh_from_db()
    return response.status, response.values


def test_the_screen_asks_only_the_unread_fields_and_hides_the_model_and_the_reference(cast, item, client_of):
    factories.reference(item, heart_rate=137.0, rhythm="irregular", findings=[])
    factories.response(item, "veiled-7b", f"<think>Musing.</think>As veiled-7b by OpenAI:\n{PARTLY}")
    shown = client_of(cast.grader).post(reverse("replies:next_resolution", args=["small"]), follow=True).text
    assert "As [model] by [model]" in shown
    assert [name in shown for name in ("heart_rate.value", "rhythm.value", "findings.value")] == [False, True, True]
    assert [word for word in ("veiled", "Musing", "telling-id", ">137") if word in shown] == []
    assert [exposure.kind for exposure in cast.grader.exposures.all()] == ["answers"]


def test_each_field_takes_a_value_or_the_word_that_there_is_none(cast, item, client_of):
    response, client = factories.response(item, "a", PARTLY), client_of(cast.grader)
    url, given = page_of(next_resolution(cast.grader)), {"revision": 0, "rhythm.value": "regular"}
    assert "or say that there is none" in client.post(url, given).text
    assert "not both" in client.post(url, given | {"findings.value": "AF", "findings.absent": "on"}).text
    assert "valid choice" in client.post(url, given | {"findings.value": "VT"}).text
    client.post(url, given | {"findings.absent": "on"})
    assert stored(response) == ("answered", {"heart_rate": 70, "rhythm": "regular"})
    assert waiting_for(cast.grader) == 0
    assert AuditEntry.objects.get(action="reply.resolved").details["fields"] == ["rhythm", "findings"]


def test_zero_and_no_labels_are_answers(cast, item, client_of):
    response = factories.response(item, "a", "A flat line.")
    given = {"revision": 0, "heart_rate.value": "0", "rhythm.absent": "on", "findings.value": " "}
    client_of(cast.grader).post(page_of(next_resolution(cast.grader)), given)
    assert stored(response) == ("answered", {"heart_rate": 0, "findings": []})


def test_a_reply_with_no_answer_leaves_the_queue_and_stays_a_non_answer(cast, item):
    response = factories.response(item, "a", "What a pretty picture.")
    assert [queue.waiting for queue in queues_of(cast.lead)] == [1]
    resolve(next_resolution(cast.grader), NOTHING)
    assert stored(response) == ("unparsed", {})
    assert queues_of(cast.lead) == []


def test_refusals_empty_replies_baselines_and_fields_left_out_of_a_table_are_not_queued(cast, item):
    factories.response(item, "a", "I'm sorry, I can't help with that.")
    factories.response(item, "b", "")
    factories.response(item, Model.objects.create(name="rules", kind=Model.Kind.BASELINE).name, "heart_rate: 70")
    Response.objects.filter(pk=factories.response(item, "c", PARTLY).pk).update(missing=["rhythm", "findings"])
    assert next_resolution(cast.grader) is None


def test_identical_replies_to_an_item_are_resolved_at_once(study, cast, item):
    alike = [factories.response(item, model, "Seventy.") for model in "ab"]
    elsewhere = factories.response(factories.item(factories.case(study, "other"), "read"), "a", "Seventy.")
    study.cases.filter(pk=item.case_id).update(random_order=-1)
    assert waiting_for(cast.grader) == 2
    resolve(next_resolution(cast.grader), NOTHING | {"heart_rate": 70.0})
    assert [stored(each)[1] for each in (*alike, elsewhere)] == [{"heart_rate": 70}, {"heart_rate": 70}, {}]


def test_no_model_keeps_its_place_in_the_order(study, cast):
    for n in range(6):
        asked = factories.item(factories.case(study, f"case-{n}"), "read")
        for model in "ab":
            factories.response(asked, model, f"Hmm {model}{n}.")
    order = []
    while draft := next_resolution(cast.grader):
        order.append(draft.response.run.model.name)
        resolve(draft, NOTHING)
    assert len(order) == 12
    assert set(order[::2]) == {"a", "b"}


def test_a_skipped_reply_comes_last_and_an_open_one_is_nobody_elses(cast, item):
    for model in "ab":
        factories.response(item, model, f"Hmm {model}.")
    first = next_resolution(cast.grader)
    assert next_resolution(cast.lead) is None
    skip_resolution(first)
    assert next_resolution(cast.grader).response != first.response


def test_a_correction_reaches_the_scores_and_undoing_it_takes_it_back(study, cast, item):
    def accuracy():
        scores = results_of(study).value.scores
        return next(s.value for s in scores if (s.key.field, s.key.metric) == ("rhythm", "accuracy"))

    factories.reference(item, heart_rate=70.0, rhythm="regular", findings=[])
    response = factories.response(item, "a", "The beats come evenly.")
    assert accuracy() == 0
    resolve(draft := next_resolution(cast.grader), NOTHING | {"rhythm": "regular"})
    assert accuracy() == 1
    with pytest.raises(Refusal, match="Only a lead"):
        undo_resolution(draft, factories.member(study, "Other Grader", Role.GRADER))
    undo_resolution(draft, cast.lead)
    assert (accuracy(), stored(response), waiting_for(cast.grader)) == (0, ("unparsed", {}), 1)
    assert Correction.objects.get(field__slug="rhythm").value == "regular"


def test_someone_who_has_yet_to_read_the_case_is_warned_first(study, item, client_of):
    both = factories.member(study, "Both", Role.READER, Role.GRADER)
    factories.response(item, "a", "Seventy.")
    shown = client_of(both).get(page_of(next_resolution(both))).text
    assert "ends your blindness" in shown
    assert "Seventy" not in shown


def test_a_table_can_be_imported_again_after_its_replies_were_resolved(study, cast, item):
    read_reply(row := Response(item=item), "Seventy.")
    writer = ResponseWriter(study, [item], ["a"], None)
    writer.add(row, "a", "clean")
    writer.write()
    resolve(next_resolution(cast.grader), NOTHING | {"heart_rate": 70.0})
    assert not ResponseWriter(study, [item], ["a"], None).add(row, "a", "clean")
    assert Response.objects.get().values == {"heart_rate": 70}


def test_an_optional_field_is_queued_only_if_the_reference_has_it(cast, item):
    item.task.fields.filter(slug="heart_rate").update(required=False)
    factories.response(item, "a", "rhythm: regular\nfindings: AF")
    factories.reference(item, rhythm="regular", findings=[])
    assert waiting_for(cast.grader) == 0
    factories.reference(item, heart_rate=70.0, rhythm="regular", findings=[])
    assert waiting_for(cast.grader) == 1
