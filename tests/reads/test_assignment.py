from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone

from annotations.reads.assignment import flag, next_assignment, release, resolve_flag, skip_assignment, submit_reads
from annotations.reads.models import Assignment, Flag, Read
from annotations.reads.order import readable
from annotations.studies.membership import set_roles
from annotations.studies.models import Role
from tests import factories

pytestmark = pytest.mark.postgres


@pytest.fixture
def third(study):
    return factories.member(study, "Third Reader", Role.READER)


def submit(assignment):
    answers = {read.item_id: factories.answer(rhythm="regular") for read in assignment.reads.all()}
    return submit_reads(assignment, answers)


def lapse(assignment):
    Assignment.objects.filter(pk=assignment.pk).update(lease_until=timezone.now())


def test_a_case_goes_to_as_many_readers_as_the_study_asks(study, cast, third):
    case = factories.case(study)
    assert next_assignment(cast.reader).case == next_assignment(cast.other_reader).case == case
    assert next_assignment(third) is None


def test_a_reader_keeps_their_open_case_and_never_gets_one_twice(study, cast):
    factories.case(study)
    assignment = next_assignment(cast.reader)
    assert next_assignment(cast.reader) == assignment
    submit(assignment)
    assert next_assignment(cast.reader) is None


def test_cases_that_others_have_read_come_first(study, cast):
    cases = [factories.case(study, f"case-{n}") for n in range(30)]
    factories.read(cast.reader, cases[17])
    assert next_assignment(cast.other_reader).case == cases[17]


def test_excluded_cases_and_items_with_a_reference_are_not_read(study, cast):
    factories.case(study, "excluded", exclusion="Paced")
    case = factories.case(study)
    factories.reference(factories.item(case, "read"), rhythm="regular")
    assert [read.item for read in next_assignment(cast.reader).reads.all()] == [factories.item(case, "report")]


def test_submitting_twice_stores_one_read(study, cast):
    factories.case(study)
    assignment = next_assignment(cast.reader)
    assert (submit(assignment), submit(assignment)) == (True, False)
    assert study.audit_entries.filter(action="read.submitted").count() == Read.objects.count() == 2


def test_a_late_read_counts_if_its_place_is_still_free(study, cast):
    factories.case(study)
    lapse(assignment := next_assignment(cast.reader))
    next_assignment(cast.other_reader)
    submit(assignment)
    assert {read.state for read in cast.reader.reads.all()} == {"submitted"}


def test_a_late_read_whose_place_was_taken_is_kept_but_not_counted(study, cast, third):
    factories.case(study)
    lapse(late := next_assignment(cast.reader))
    others = [next_assignment(cast.other_reader), next_assignment(third)]
    for assignment in (late, *others):
        submit(assignment)
    assert {(read.state, read.values["rhythm"]) for read in cast.reader.reads.all()} == {("surplus", "regular")}
    assert Read.objects.submitted().count() == 4


def test_a_removed_readers_draft_frees_its_place(study, cast, third):
    factories.case(study)
    next_assignment(cast.reader), next_assignment(cast.other_reader)
    set_roles(cast.reader, [], None)
    assert next_assignment(third)


def test_a_skipped_case_returns_last_with_what_was_typed(study, cast):
    factories.case(study, "one"), factories.case(study, "two")
    skipped = next_assignment(cast.reader)
    Assignment.objects.update(typed={"report": ["Half a thought"]}, revision=3)
    skip_assignment(skipped)
    other = next_assignment(cast.reader)
    assert other.case != skipped.case
    submit(other)
    again = next_assignment(cast.reader)
    assert (again.case, again.typed) == (skipped.case, {"report": ["Half a thought"]})


def order_of(reader):
    """Skips every case once."""
    met = []
    while (assignment := next_assignment(reader)).case.key not in met:
        met.append(assignment.case.key)
        skip_assignment(assignment)
    return met


def test_each_reader_meets_every_case_in_a_stable_order_of_their_own(study, cast):
    keys = {factories.case(study, f"case-{n}", random_order=n * 2**28).key for n in range(8)}
    first, second = order_of(cast.reader), order_of(cast.other_reader)
    assert set(first) == set(second) == keys
    assert first != second
    Read.objects.all().delete()
    Assignment.objects.all().delete()
    assert order_of(cast.reader) == first


def test_shares_narrow_a_readers_tasks_and_cases(study, cast):
    factories.case(study, "other")
    case = factories.case(study)
    cast.reader.shares.create(task=study.tasks.get(slug="report"))
    assert readable(cast.reader).count() == 2
    cast.reader.shares.create(case=case)
    assert [read.item for read in next_assignment(cast.reader).reads.all()] == [factories.item(case, "report")]
    assert readable(cast.other_reader).count() == 4


def test_a_released_draft_frees_its_place_and_keeps_its_text(study, cast, third):
    factories.case(study)
    held, _ = next_assignment(cast.reader), next_assignment(cast.other_reader)
    Assignment.objects.update(typed={"report": ["Half a thought"]}, revision=1)
    release(held, cast.lead.user)
    assert next_assignment(third)
    assert cast.reader.assignments.get().typed == {"report": ["Half a thought"]}


def test_an_unreadable_case_leaves_only_that_readers_queue(study, cast, third):
    factories.case(study)
    raised = flag(next_assignment(cast.reader), Flag.Kind.UNREADABLE, "All noise")
    assert next_assignment(cast.reader) is None
    assert next_assignment(cast.other_reader)
    assert readable(third).exists()
    resolve_flag(raised, cast.lead.user)
    assert next_assignment(cast.reader)
    assert "noise" not in str(list(study.audit_entries.values()))


def test_a_case_that_shows_identifiers_leaves_every_queue_and_screen(study, cast):
    factories.case(study)
    next_assignment(cast.other_reader)
    raised = flag(next_assignment(cast.reader), Flag.Kind.IDENTIFIERS)
    assert next_assignment(cast.reader) is next_assignment(cast.other_reader) is None
    resolve_flag(raised, cast.lead.user)
    assert next_assignment(cast.other_reader)


def test_racing_readers_never_overfill_a_case_or_get_one_twice(transactional_db):
    study = factories.study()
    readers = [factories.member(study, f"Reader {n}", Role.READER) for n in range(20)]
    cases = [factories.case(study, f"case-{n}") for n in range(25)]

    def read_all(reader):
        given = []
        try:
            while assignment := next_assignment(reader):
                given.append(assignment.case_id)
                submit(assignment)
            return given
        finally:
            connection.close()

    with ThreadPoolExecutor(len(readers)) as pool:
        given = list(pool.map(read_all, readers))
    assert all(len(own) == len(set(own)) for own in given)
    assert sum(map(len, given)) == 2 * len(cases)
    for case in cases:
        reads = factories.item(case, "read").reads.all()
        assert sorted((read.slot, read.state) for read in reads) == [(1, "submitted"), (2, "submitted")]
        assert factories.item(case, "read").references.get().source == "consensus"
