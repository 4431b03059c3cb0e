"""The stored queues against a rebuild, and against the rules as the manual gives them, after any series of steps."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from functools import partial
from io import StringIO
from itertools import combinations
from random import Random
from threading import Barrier, BrokenBarrierError

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotations.cases import curation
from annotations.cases.changes import gathered, items_changed
from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.reads import adjudication, assignment, authoring
from annotations.reads.amendment import amend
from annotations.reads.models import ReadingEntry, Reference
from annotations.studies.design import settings_of
from annotations.studies.models import Role
from ecgreview.changes import rebuild
from ecgreview.design.settings import change_settings
from ecgreview.erasure import erase_case
from ecgreview.installation import fill_missing_queues
from evaluations.grading import sheets
from evaluations.grading.grades import Assessment
from evaluations.grading.models import GradingEntry, Quota, SampledItem
from evaluations.grading.reader_reports import enter_reports
from evaluations.grading.reviews import send_for_review
from evaluations.grading.sample import draw_sample, last_wave, undo_wave
from evaluations.grading.selection import choose_repeats
from evaluations.runs import pasting
from evaluations.runs.lifecycle import cancel_run, pick_run
from evaluations.runs.models import Model, Response
from evaluations.runs.starting import start_run
from tests import factories

pytestmark = pytest.mark.postgres

POINTS = ("AF", "Fast", "Narrow", "No STEMI")


class World:
    """Each public method is one of the product's steps, taken on whatever chance picks."""

    def __init__(self, chance):
        self.chance, self.study = chance, factories.study(double_grade_share=1)
        self.cast = factories.cast(self.study)
        self.graders = [self.cast.grader, factories.member(self.study, "Other Grader", Role.GRADER)]
        self.task = self.study.tasks.get(slug="report")
        self.model = Model.objects.create(name="website", kind=Model.Kind.MANUAL)
        graded, read_twice, read_once = (
            factories.case(self.study, f"case-{n}", context="Palpitations.", random_order=chance.randrange(2**31 - 1))
            for n in range(3)
        )
        factories.read(self.cast.reader, read_twice), factories.read(self.cast.other_reader, read_twice)
        factories.read(self.cast.reader, read_once)
        factories.response(factories.item(read_once, "report"), "early", "AF.")
        factories.reference(item := factories.item(graded, "report"), *POINTS, report="Fast AF.")
        for n_missed in range(3):
            response = factories.response(item, f"differs-on-{n_missed}", f"Rhythm {n_missed}.")
            for grader, missed in zip(self.graders, (0, n_missed), strict=True):
                factories.grade(response, grader, *["missed"] * missed, *["covered"] * (4 - missed), holistic=70)
        factories.response(item, "early", "AF.")
        self.start_a_run()

    def _any(self, rows):
        rows = list(rows.order_by("pk"))
        if not rows:
            raise Refusal("There is none.")
        return self.chance.choice(rows)

    def _report(self):
        return factories.answer(*self.chance.sample(POINTS, self.chance.randint(1, 4)), report="Fast AF.")

    def _answers(self, items):
        closed = factories.answer(heart_rate=70.0, rhythm=self.chance.choice(["regular", "irregular"]), findings=[])
        return {item.pk: self._report() if item.task == self.task else closed for item in items}

    def read(self):
        if opened := assignment.next_assignment(self.chance.choice([self.cast.reader, self.cast.other_reader])):
            assignment.submit_reads(opened, self._answers(opened.case.items.all()))

    def revise_a_read(self):
        earlier = self._any(self.cast.reader.assignments.filter(state="submitted"))
        assignment.reopen(earlier, self.chance.choice([self.cast.reader, self.cast.senior]).user, "Look again.")

    def write_a_case(self):
        written = authoring.start_manuscript(self.cast.reader, self.task)
        authoring.submit_manuscript(written, authoring.Wording("Syncope.", "Why?"), self._report())

    def adjudicate(self):
        if opened := adjudication.next_adjudication(self.cast.senior):
            if self.chance.random() < 0.2:
                return adjudication.return_to_author(opened, "Look again.")
            adjudication.adjudicate(opened, self._answers(opened.items.all()), "So it is.")
        return None

    def amend(self):
        present = self._any(Reference.objects.current().filter(item__task=self.task))
        amend(self.cast.lead, present.item, present.version, self._report(), "Better.")

    def start_a_run(self):
        start_run(self.study, self.model, [self.task], None, repeats=2)

    def paste(self):
        run, text = self.study.runs.filter(model=self.model).latest("pk"), self.chance.choice(["AF.", "VT.", "SR.", ""])
        if (earlier := pasting.standing_pastes(run).first()) and self.chance.random() < 0.2:
            opened = pasting.reopen_paste(earlier, self.cast.lead)
        else:
            opened = pasting.next_paste(self.cast.lead, run)
        if opened:
            pasting.submit_paste(opened, pasting.Pasted(text, pasting.Finish.COMPLETE, "1", date(2026, 1, 1)))

    def pick_or_cancel_a_run(self):
        self.chance.choice([pick_run, cancel_run])(self._any(self.study.runs.filter(model=self.model)), None)

    def choose_repeats(self):
        choose_repeats(self.study, {self._any(self.study.runs.all()): self.chance.choice([0, 1, None])}, None)

    def draw_or_undo_a_sample(self):
        if (wave := last_wave(self.study)) and self.chance.random() < 0.5:
            return undo_wave(wave, None)
        return draw_sample(self.study, wave.per_task + 1 if wave else 1, None)

    def review_harm(self):
        judged = self._any(Response.objects.filter(values__has_key="report").exclude(grades__source="judge"))
        judged.grades.create(field=self.task.field_list[0], source="judge", harm=True)
        send_for_review(self.study, None)

    def enter_reports(self):
        enter_reports(self.cast.reader, None)

    def grade(self):
        self._submit(sheets.next_sheet(self.chance.choice(self.graders)))

    def settle_grades(self):
        self._submit(sheets.next_settling(self.cast.senior))

    def _submit(self, sheet):
        if sheet:
            verdicts = {point.pk: self.chance.choice(["covered", "covered", "missed"]) for point in sheet.key_points}
            sheets.submit_grades(sheet, [Assessment(verdicts, {"holistic": 70}, False)] * len(sheet.columns))

    def exclude_or_include(self):
        case = self._any(self.study.cases.all())
        curation.include(self.study, [case.pk], None) or curation.exclude(self.study, [case.pk], "Noise.", None)

    def erase(self):
        erase_case(self._any(self.study.cases.all()), None)

    def change_a_setting(self):
        offered = {
            "workflow": ["independent", "review", "single"],
            "reads_per_case": [1, 2, 3],
            "multi_read_share": [0, 0.5, 1],
            "double_grade_share": [0, 0.5, 1],
            "grade_threshold": [0, 30, 100],
        }
        name, present = self.chance.choice(list(offered)), settings_of(self.study)
        changed = present.model_dump() | {name: self.chance.choice(offered[name])}
        change_settings(self.study, type(present).model_validate(changed), None)


COMMON = [World.read, World.paste, World.grade] * 4 + [World.adjudicate, World.amend, World.settle_grades]
STEPS = [step for name, step in vars(World).items() if not name.startswith("_")] + COMMON


def is_included(item):
    return not item.case.exclusion and item.case.split not in ("train", "validation")


def reading_need(study, item):
    twice = study.workflow == "independent" and item.case.random_order < study.multi_read_share * (2**31 - 1)
    due, made = study.reads_per_case if twice and item.accepted else 1, item.reads.submitted().count()
    if not is_included(item) or item.references.exists():
        return "nothing"
    if made >= due:
        return "senior"
    return ("another_read" if made else "first_read") if item.accepted else "nothing"


def grading_need(study, response):
    """Every grade here has the same mark and no harm, so graders differ in key points alone."""
    reference = response.item.references.current().first()
    points = {point.pk for point in reference.key_points} if reference else set()
    grades = [
        (each.source, dict(each.verdicts.values_list("key_point", "value")))
        for each in response.grades.standing().by_people()
    ]
    complete = [(source, verdicts) for source, verdicts in grades if points <= verdicts.keys()]
    if any(source == "adjudicated" for source, _ in complete):
        return "nothing"
    draw = response.item.case.random_order * 48271 % (2**31 - 1)
    if len(complete) < (2 if draw < study.double_grade_share * (2**31 - 1) else 1):
        return "grade" if reference else "reference"
    for one, other in combinations([verdicts for source, verdicts in grades if source == "human"], 2):
        shared = points & one.keys() & other.keys()
        if 100 * sum(one[point] != other[point] for point in shared) > study.grade_threshold * len(shared):
            return "senior"
    return "senior" if any(source == "adjudicated" for source, _ in grades) else "nothing"


def stored():
    grading = GradingEntry.objects.exclude(needs="left_out").order_by("response").values()
    return list(ReadingEntry.objects.order_by("item").values()), [row | {"id": None} for row in grading]


def check(study):
    """Returns the needs that occur."""
    reading, grading = stored()
    items, quotas = Item.objects.select_related("case"), dict(Quota.objects.values_list("run", "repeats"))
    drawn = set(SampledItem.objects.values_list("item", flat=True))
    assert {row["item_id"]: row["needs"] for row in reading} == {item.pk: reading_need(study, item) for item in items}
    assert {row["response_id"]: row["needs"] for row in grading} == {
        each.pk: grading_need(study, each)
        for each in Response.objects.counting(study).select_related("item__case")
        if "report" in each.values and each.repeat <= quotas.get(each.run_id, each.repeat)
        if not drawn or each.item_id in drawn or each.harm_reviews.exists()
    }
    with transaction.atomic():
        ReadingEntry.objects.all().delete(), GradingEntry.objects.all().delete()
        rebuild(study)
        assert stored() == (reading, grading)
        transaction.set_rollback(True)
    return {("reading", row["needs"]) for row in reading} | {("grading", row["needs"]) for row in grading}


def test_the_stored_queues_agree_with_the_rules_and_with_a_rebuild_after_every_step(db):
    met = set()

    @settings(max_examples=4, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, 2**32))
    def live(seed):
        with transaction.atomic():
            world = World(Random(seed))
            met.update(check(world.study))
            for step in world.chance.choices(STEPS, k=40):
                with suppress(Refusal), transaction.atomic():
                    step(world)
                met.update(check(world.study))
            transaction.set_rollback(True)

    live()
    assert met >= {("reading", need) for need in ReadingEntry.Need} | {
        ("grading", need) for need in ("reference", "grade", "senior", "nothing")
    }


def test_a_thousand_changes_can_be_gathered(study):
    item = factories.item(factories.case(study), "report")
    with gathered():
        factories.reference(item, "AF")
        for _ in range(1100):
            items_changed(study, [item])
        assert ReadingEntry.objects.get(item=item).needs == "first_read"
    assert ReadingEntry.objects.get(item=item).needs == "nothing"


def together(*steps):
    """Take the steps at one moment, each on a connection of its own."""
    start = Barrier(len(steps))

    def take(step):
        try:
            start.wait()
            return step()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(steps)) as pool:
        return list(pool.map(take, steps))


def test_a_reply_and_a_reference_that_arrive_together_make_work_for_a_grader(transactional_db):
    study = factories.study()
    item = factories.item(factories.case(study), "report")
    factories.response(factories.item(factories.case(study, "earlier"), "report"), "m", "")
    written = Barrier(2)

    def slowly(step):
        """Neither commits before the other has written, unless a lock makes the other wait."""
        with transaction.atomic():
            step()
            with suppress(BrokenBarrierError):
                written.wait(1)

    together(
        lambda: slowly(lambda: factories.response(item, "m", "AF.")),
        lambda: slowly(lambda: factories.reference(item, "AF")),
    )
    assert GradingEntry.objects.get().needs == "grade"


def test_tabs_that_ask_for_work_together_get_the_same_screen(transactional_db):
    study = factories.study()
    both = factories.member(study, "Both", Role.READER, Role.GRADER)
    for n in range(6):
        factories.reference(item := factories.item(factories.case(study, f"case-{n}"), "report"), "AF")
        factories.response(item, "m", "AF.")
    for ask in (assignment.next_assignment, sheets.next_sheet):
        [screen] = set(together(*[partial(ask, both)] * 4))
        assert screen.is_open


@pytest.fixture
def lost(study, cast):
    """The queues of a study with work for a reader and a grader, which have since been emptied."""
    item = factories.item(factories.case(study), "report")
    factories.reference(item, "AF"), factories.response(item, "m", "AF.")
    before = stored()
    assert all(before)
    ReadingEntry.objects.all().delete(), GradingEntry.objects.all().delete()
    return before


def test_a_command_rebuilds_the_queues(lost):
    call_command("rebuildqueues", stdout=StringIO())
    assert stored() == lost


def test_queues_are_filled_where_a_study_has_none(lost):
    fill_missing_queues()
    assert stored() == lost
