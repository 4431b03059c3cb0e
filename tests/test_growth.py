"""Finding someone's next work must not take longer the more they have done. SQLite's steps stand in for time."""

from django.db import connection

from annotations.reads import order as reading
from evaluations.grading import order as grading
from evaluations.grading.models import Sheet
from tests import factories
from tests.grading.scenes import item_to_grade
from tests.grading.steps import grade_next

MORE = 100


def steps_of(work):
    steps = []
    work()  # SQLite takes further steps over a statement that is new to it.
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    try:
        assert work()
    finally:
        connection.connection.set_progress_handler(None, 1)
    return len(steps)


def test_a_readers_search_passes_over_the_cases_that_only_they_have_read(study, cast):
    cases = [factories.case(study, f"case-{n}") for n in range(MORE + 1)]
    before = steps_of(lambda: reading.next_turn(cast.reader).case_id)

    study.reading_entries.exclude(case=cases[0]).update(needs="another_read", read_by=cast.reader)

    assert steps_of(lambda: reading.next_turn(cast.reader).case_id) < before + MORE


def test_a_graders_search_passes_over_their_earlier_sheets(study, cast):
    item_to_grade(study, "AF.", key="done", points=["AF"])
    grade_next(cast.grader)
    item = item_to_grade(study, "AF.", "Flutter.", key="next", points=["AF"])

    def search():
        return grading.next_turn(cast.grader, settling=False) and grading.offers(cast.grader, item.pk, settling=False)

    before = steps_of(search)
    done = Sheet.objects.values("member_id", "item_id", "field_id", "reference_id", "columns", "state").get()
    Sheet.objects.bulk_create(Sheet(**done) for _ in range(MORE))

    assert steps_of(search) < before + MORE
