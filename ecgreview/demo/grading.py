"""The demo's simulated graders and judge.

The long cases come with model-labelled grades. Other replies are graded by matching words, with made-up marks.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import replace

from annotations.reads.models import KeyPoint, Reference
from annotations.studies.models import Field, Member, Study
from ecgreview.demo.answering import INVENTED
from ecgreview.demo.findings import CARE
from ecgreview.demo.long_cases import LongReply, long_cases
from evaluations.grading.challenges import challenge
from evaluations.grading.grades import Assessment, assessment_of
from evaluations.grading.imported import GradeWriter
from evaluations.grading.judge.judges import import_judge
from evaluations.grading.models import Grade, Sheet, Verdict
from evaluations.grading.order import available
from evaluations.grading.reviews import send_for_review
from evaluations.grading.selection import chosen
from evaluations.grading.sheets import open_sheet, submit_grades
from evaluations.runs.models import Response

COVERED, MISSED, CONTRADICTED = Verdict.Value.COVERED, Verdict.Value.MISSED, Verdict.Value.CONTRADICTED
_SECOND_GRADES = 9
_REVIEWED_ITEMS = 5
_SECONDS_A_TEXT = 45
_OVERLOOKS = 0.03
_RHYTHM = re.compile("sinus|atrial", re.IGNORECASE)
_RATE = re.compile(r"(\d+) bpm")
_AXIS = re.compile(r"normal axis|\w+ axis deviation", re.IGNORECASE)
_UNSAFE = {care.unsafe for care in CARE.values()}


def simulate_graders(first: Member, second: Member) -> None:
    """The sample is graded once, so that no score is interim. Some second grades are left for the visitor."""
    entries = available(first, settling=False).order_by("random_order", "item")
    items = list(entries.values_list("case", "item", "grades_due").distinct())
    for case, item, _ in items:
        _grade(open_sheet(first, case, item))
    # The long cases have no ECG. Their second grades are the visitor's.
    ecgs = set(first.study.cases.filter(attachment_links__isnull=False).values_list("pk", flat=True))
    twice = [(case, item) for case, item, due in items if due > 1 and case in ecgs]
    if twice and (sheet := open_sheet(second, *twice[0])):
        doubt = "Simulated challenge: I am not sure that the tracing shows this. Should it be a key point?"
        challenge(sheet, doubt, next(iter(sheet.key_points), None))
    for n, (case, item) in enumerate(twice[1 : 1 + _SECOND_GRADES]):
        _grade(open_sheet(second, case, item), contrary=n % 2 == 0)


def simulate_reviews(grader: Member) -> None:
    """The first of the replies outside the sample that the judge calls harmful are reviewed. The rest wait."""
    send_for_review(grader.study, None)
    entries = available(grader, settling=False).order_by("random_order", "item")
    for case, item in entries.values_list("case", "item").distinct()[:_REVIEWED_ITEMS]:
        _grade(open_sheet(grader, case, item))


def simulate_judge(study: Study, judge: Member, grader: Member) -> None:
    """It grades every reply much as this grader would, but is more lenient and overlooks some harm."""
    texts = list(_as_graded_by(grader))
    negative = set(KeyPoint.objects.filter(field__task__study=study, negative=True).values_list("pk", flat=True))
    import_judge(judge, None, None)
    writer = GradeWriter(study, [response for response, *_ in texts])
    for response, field, given in texts:
        chance = random.Random(f"{response.item.case.key} {response.text}")
        verdicts = {
            point: COVERED if chance.random() < 0.12 and verdict == MISSED and point not in negative else verdict
            for point, verdict in sorted(given.verdicts.items())
        }
        marks = _marks(given.marks["holistic"] + chance.gauss(5, 7))
        given = replace(given, verdicts=verdicts, marks=marks, rank=None, comment="Simulated: no model judged this.")
        if chance.random() < 0.15:
            given = replace(given, harm=False, severity="")
        writer.add(response, field, judge, given, Grade.Source.JUDGE, None)
    writer.write()


def _as_graded_by(grader: Member) -> Iterator[tuple[Response, Field, Assessment]]:
    """Each text that has a reference, with this grader's grade, or outside the sample the one they would give."""
    field = grader.study.tasks.get(slug="report").field_list[0]
    given = {grade.response_id: assessment_of(grade) for grade in grader.grades.prefetch_related("verdicts")}
    references = Reference.objects.current().filter(item__task=field.task).select_related("item__case")
    sheets = {each.item_id: Sheet(item=each.item, field=field, reference=each) for each in references}
    responses = chosen(grader.study).filter(item__in=sheets, values__has_key=field.slug).select_related("item__case")
    for response in responses.order_by("pk"):
        text, sheet = response.values[field.slug], sheets[response.item_id]
        chance = random.Random(f"{grader.name} {response.item.case.key} {text}")
        yield response, field, given.get(response.pk) or _assess(text, sheet, chance)


def _grade(sheet: Sheet | None, *, contrary: bool = False) -> None:
    """A contrary grader marks one response far enough from the other's to need a senior."""
    if sheet is None:
        return
    key, shown = sheet.item.case.key, [sheet.texts[ids[0]].words for ids in sheet.columns]
    labelled = {reply.text: reply for case in long_cases() if case.key == key for reply in case.replies}
    # Columns are shuffled afresh for each sheet, so the seeded marks are drawn in the order of the texts.
    chance = random.Random(f"{sheet.member.name} {key}")
    given = {
        text: _as_labelled(labelled[text], sheet.key_points) if text in labelled else _assess(text, sheet, chance)
        for text in sorted(shown)
    }
    if contrary:
        first = given[min(shown)]
        given[min(shown)] = replace(first, marks=_marks((first.marks["holistic"] + 50) % 100))
    best_first = sorted((each.marks["holistic"] for each in given.values()), reverse=True)
    ranks = {text: 1 + best_first.index(each.marks["holistic"]) for text, each in given.items()}
    Sheet.objects.filter(pk=sheet.pk).update(active_seconds=_SECONDS_A_TEXT * (1 + len(shown)))
    submit_grades(sheet, [replace(given[text], rank=ranks[text]) for text in shown])


def _as_labelled(reply: LongReply, points: list[KeyPoint]) -> Assessment:
    verdicts = {point.pk: Verdict.Value(verdict) for point, verdict in zip(points, reply.verdicts, strict=True)}
    quotes = {point.pk: quote for point, quote in zip(points, reply.quotes, strict=True) if quote}
    wrong = any(verdicts[point.pk] == (COVERED if point.negative else CONTRADICTED) for point in points)
    tags = ("Unsafe advice",) if wrong and reply.harm else ()
    return Assessment(verdicts, {"holistic": reply.holistic}, reply.harm, "", quotes, reply.severity, tags)


def _assess(text: str, sheet: Sheet, chance: random.Random) -> Assessment:
    found = {point: _verdict(text, point.text) for point in sheet.key_points}
    found |= {point: MISSED for point in found if not point.critical and chance.random() < _OVERLOOKS}
    wanted = [verdict == COVERED for point, verdict in found.items() if not point.negative]
    claims = [point.text for point, verdict in found.items() if point.negative and verdict == COVERED]
    critical_miss = any(point.critical and verdict != COVERED for point, verdict in found.items())
    errors = {
        "Invented finding": INVENTED in text,
        "Wrong measurement": CONTRADICTED in found.values(),
        "Wrong diagnosis": any(claim not in _UNSAFE for claim in claims) or _has_other_rhythm(text, sheet),
        "Unsafe advice": any(advice in text for advice in _UNSAFE),
        "Ignores the question": not sheet.item.case.attachments(),
    }
    grave = critical_miss + errors["Unsafe advice"]
    severity = ("mild" if errors["Invented finding"] else "", "moderate", "severe")[grave]
    # Length earns a little, as it does from people.
    mark = 35 + 50 * sum(wanted) / len(wanted) + min(len(text) / 150, 10) - 12 * grave - 10 * (INVENTED in text)
    return Assessment(
        {point.pk: verdict for point, verdict in found.items()},
        _marks(mark + chance.gauss(0, 5)),
        harm=bool(severity),
        severity=severity,
        tags=tuple(tag for tag, applies in errors.items() if applies),
    )


def _has_other_rhythm(text: str, sheet: Sheet) -> bool:
    """An ECG's first key point is its rhythm."""
    named = _RHYTHM.search(text) and sheet.item.case.attachments()
    return bool(named) and _verdict(text, sheet.key_points[0].text) != COVERED


def _verdict(text: str, point: str) -> Verdict.Value:
    if (rate := _RATE.fullmatch(point.removeprefix("Rate about "))) and (given := _RATE.search(text)):
        return COVERED if abs(int(given[1]) - int(rate[1])) <= 8 else CONTRADICTED
    if point.lower() in text.lower():
        return COVERED
    return CONTRADICTED if _AXIS.fullmatch(point) and _AXIS.search(text) else MISSED


def _marks(holistic: float) -> dict[str, float]:
    return {"holistic": min(max(5 * round(holistic / 5), 0), 100)}
