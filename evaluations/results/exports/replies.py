"""The tables of what models said or proposed, and of its grading. docs/reference/tables.md describes their columns."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from django.db.models import F, Max, QuerySet, Sum, prefetch_related_objects

from annotations.reads.models import ListedPoint
from annotations.studies.design import find_tasks
from annotations.studies.models import Study, Task
from annotations.tables.cells import trim
from annotations.tables.names import fold
from evaluations.clinicians.models import Authorship
from evaluations.drafting.models import DraftedPoint
from evaluations.grading import drift
from evaluations.grading.judge.models import Judge
from evaluations.grading.models import Grade, RepeatGrade, Verdict
from evaluations.grading.sample import sampled_items
from evaluations.llm.messages import Finish
from evaluations.results.exports.cells import (
    Chunks,
    by_item,
    case_chunks,
    field_columns,
    json_cell,
    labels_cell,
    value_cells,
)
from evaluations.results.exports.records import ITEM_COLUMNS, Contents, Row
from evaluations.results.scoring.scope import Splits
from evaluations.runs.conditions.images import printed_rates
from evaluations.runs.models import Call, Response
from evaluations.runs.models.manual import Correction

_NAME_COLUMNS = ("model", "condition", "repeat")
_OVER_TURNS = {
    "model_version": Max("model_version"),
    "answered_at": Max("finished_at"),
    "input_tokens": Sum("input_tokens"),
    "output_tokens": Sum("output_tokens"),
    "call_cost": Sum("cost"),
    "call_seconds": Sum("seconds"),
}
_RATE_COLUMNS = ("printed_rate", "measured_rate")
_RESOLVED = "resolved_fields"
INFERRED = "inferred_fields"
FINISH_REASON = "finish_reason"
CALL_COLUMNS = (_RESOLVED, *_OVER_TURNS, *_RATE_COLUMNS)
"""What is known only of a reply that was asked for or resolved here. An import passes over these."""
CLINICIAN_COLUMNS = ("group", "person", "assisted", "seconds", "adviser", "adviser_condition")
"""In a study with groups. Where a field has taken one of these names, the column's begins with `CLINICIAN_PREFIX`."""
CLINICIAN_PREFIX = "clinician_"
_REPEAT_COLUMNS = [
    *(*ITEM_COLUMNS, "model", "condition", "repeat", "field", "grader", "first_grader", "graded_at", "first_graded_at"),
    *("key_point", "verdict", "first_verdict", "quote", "recall", "first_recall", "mark", "first_mark", "marks"),
    *("harm", "first_harm", "harm_severity", "error_tags", "preference_rank", "blind", "model_recognised", "comment"),
]
_OF_PROPOSALS = {
    "field": "request__field__slug",
    "expert": "request__member__name",
    "model": "request__call__model__name",
    "drafted_as": "text",
    "passage": "passage",
    "category": "category",
    "decision": "decision",
}


def responses(study: Study, chunks: Chunks | None = None, split: Splits = Splits.TEST) -> Contents:
    tasks, counting, rates = (
        find_tasks(study, ()),
        Response.objects.counting(study, split.left_out),
        printed_rates(study),
    )
    fields = field_columns(tasks)
    text = "raw_text" if "text" in fields else "text"
    of_calls = [
        column
        for column in (*CALL_COLUMNS, INFERRED, FINISH_REASON)
        if fold(column) not in fields and (rates or column not in _RATE_COLUMNS)
    ]
    of_people = [CLINICIAN_PREFIX * (fold(each) in fields) + each for each in CLINICIAN_COLUMNS] * study.groups.exists()

    def fetch(ids: list[int]) -> Iterator[tuple[int, tuple[Response, Row]]]:
        found = counting.filter(item__case__in=ids)
        authors = _authors(found) if of_people else {}
        answered = Call.objects.filter(response__in=found, state=Call.State.DONE)
        totals = {pk: sums for pk, *sums in answered.values_list("response").annotate(*_OVER_TURNS.values())}
        finishes: dict[int, str] = {}
        for pk, finish in answered.order_by("turn").values_list("response", "finish"):
            # A dialogue counts as cut off if any of its turns was, as graders are told.
            if finishes.get(pk) != Finish.CUT_OFF:
                finishes[pk] = finish
        resolved = defaultdict(list)
        corrections = Correction.objects.standing().filter(response__item__case__in=ids)
        for pk, slug in corrections.order_by("field__position", "field").values_list("response", "field__slug"):
            resolved[pk].append(slug)
        for response in sorted(found.prefetch_related("run__model"), key=_response_name):
            known: dict[str, object] = dict(zip(_OVER_TURNS, totals.get(response.pk, ()), strict=False))
            known[_RESOLVED] = ";".join(resolved.get(response.pk, ()))
            known[FINISH_REASON] = finishes.get(response.pk, response.finish)
            known[INFERRED] = ";".join(response.inferred)
            if rate := next((rates[image] for image in response.images if image in rates), None):
                known |= zip(_RATE_COLUMNS, (rate.printed, rate.measured), strict=True)
            known |= zip(of_people, authors.get(response.pk, ()), strict=False)
            yield response.item_id, (response, {column: known.get(column) for column in (*of_calls, *of_people)})

    rows = (
        {
            **value_cells(item, response.values, fields),
            **names,
            **call_cells,
            **dict(zip(_NAME_COLUMNS, _response_name(response), strict=True)),
            "status": response.status,
            text: trim(response.text),
            "missing_fields": ";".join(response.missing),
            "probabilities": json_cell(response.probabilities),
        }
        for names, item, (response, call_cells) in by_item(chunks or case_chunks(study), tasks, fetch)
    )
    said = ["status", *fields.values(), text, "missing_fields", "probabilities"]
    return [*ITEM_COLUMNS, *_NAME_COLUMNS, *said, *of_calls, *of_people], rows


def _authors(found: QuerySet[Response]) -> dict[int, tuple[object, ...]]:
    """The cells of `CLINICIAN_COLUMNS`. The adviser is named only where the reply that was shown is among these."""
    authorships = Authorship.objects.filter(response__in=found).select_related("clinician__group", "clinician__member")
    advisers = found.filter(followers__isnull=False).values_list("pk", "run__model__name", "run__condition")
    shown: dict[int | None, list[str]] = {pk: names for pk, *names in advisers}
    return {
        each.pk: (
            each.clinician.group.name,
            str(each.clinician),
            each.assisted,
            each.seconds,
            *shown.get(each.advice_id, ()),
        )
        for each in authorships.annotate(assisted=F("response__run__arm__assisted"))
    }


def grades(study: Study, chunks: Chunks | None = None, split: Splits = Splits.TEST) -> Contents:
    tasks, counting = find_tasks(study, ()), Response.objects.counting(study, split.left_out)
    marks, judges = mark_columns(tasks), Judge.objects.in_order(study, split == Splits.DEVELOPMENT)
    judge_of_run: dict[int | None, str] = dict(judges.filter(runs__isnull=False).values_list("runs", "name"))
    counting_judge = judges.first()

    def grader(grade: Grade) -> str:
        return grade.grader.name if grade.grader else judge_of_run[grade.judge_run_id]

    def fetch(ids: list[int]) -> Iterator[tuple[int, Row]]:
        standing = Grade.objects.standing().filter(response__in=counting.filter(item__case__in=ids))
        # A judge that is started during the export is left for the next one.
        standing = standing.exclude(judge_run__in=study.runs.exclude(pk__in=list(judge_of_run)))
        counted = set(standing.filter(counting_judge.its_grades).values_list("pk", flat=True)) if counting_judge else ()
        given = Verdict.objects.filter(grade__in=standing).values_list("grade", "key_point", "value", "quote")
        verdicts = {(grade, point): {"verdict": value, "quote": trim(quote)} for grade, point, value, quote in given}
        listed = ListedPoint.objects.filter(reference__is_current=True, reference__item__case__in=ids)
        points = defaultdict(list)
        for item, point, text in listed.values_list("reference__item", "key_point", "key_point__text"):
            points[item].append((point, trim(text)))
        found = standing.select_related("response__run__model", "field", "grader").defer("response__text")
        for grade in sorted(found, key=lambda g: (_response_name(g.response), g.field_id, grader(g), g.source)):
            item, cells = grade.response.item_id, _grade_cells(grade, marks) | {"grader": grader(grade)}
            if grade.source == Grade.Source.JUDGE:
                cells["judge_counts"] = grade.pk in counted
            marked = [
                {"key_point": text, **verdicts[grade.pk, point]}
                for point, text in points[item]
                if (grade.pk, point) in verdicts
            ]
            for verdict in marked or [{}]:
                yield item, cells | verdict

    columns = [
        *(*ITEM_COLUMNS, *_NAME_COLUMNS, "field", "grader", "source", "key_point", "verdict", "quote", *marks.values()),
        *("harm", "harm_severity", "error_tags", "preference_rank", "blind", "judge_counts", "comment"),
        "model_recognised",
        "harm_optional",
        "error_tags_asked",
    ]
    return columns, ({**row, **names} for names, _, row in by_item(chunks or case_chunks(study), tasks, fetch))


def mark_columns(tasks: Sequence[Task]) -> dict[str, str]:
    graded = [task for task in tasks if any(field.is_text for field in task.field_list)]
    return {fold(criterion.slug): criterion.slug for task in graded for criterion in task.rubric.criteria}


def _response_name(response: Response) -> tuple[str, str, int]:
    return response.run.model.name, response.run.condition, response.repeat


def _grade_cells(grade: Grade, marks: Mapping[str, str]) -> dict[str, object]:
    return {
        **{marks[fold(slug)]: mark for slug, mark in grade.marks.items()},
        **_assessment_cells(grade, grade),
        "source": grade.source,
        "harm_optional": grade.harm_optional,
        "error_tags_asked": grade.tags_asked,
    }


def _assessment_cells(given: Grade | RepeatGrade, first: Grade) -> dict[str, object]:
    """What a grade and a repeat of it both have."""
    return {
        **dict(zip(_NAME_COLUMNS, _response_name(first.response), strict=True)),
        "field": first.field.slug,
        "harm": given.harm,
        "harm_severity": given.severity,
        "error_tags": labels_cell(given.tags) if given.tags else "",
        "preference_rank": given.rank,
        "blind": given.blind,
        "model_recognised": given.recognised,
        "comment": trim(given.comment),
    }


def has_repeats(study: Study) -> bool:
    return drift.repeats_of(study).exists()


def repeat_grades(study: Study) -> Contents:
    def fetch(ids: list[int]) -> Iterator[tuple[int, Row]]:
        found = drift.compare(drift.repeats_of(study).filter(sheet__item__case__in=ids))
        prefetch_related_objects([each.repeat.original for each in found], "grader", "response__run__model")
        for each in found:
            cells = _repeat_cells(each)
            verdicts: list[dict[str, object]] = [
                {"key_point": trim(p.text), "verdict": p.again, "first_verdict": p.first, "quote": trim(p.quote)}
                for p in each.points
            ]
            for verdict in verdicts or [{}]:
                yield each.repeat.sheet.item_id, cells | verdict

    return _REPEAT_COLUMNS, _rows(study, fetch)


def _repeat_cells(comparison: drift.RepeatComparison) -> dict[str, object]:
    repeat, first = comparison.repeat, comparison.repeat.original
    return {
        **_assessment_cells(repeat, first),
        "grader": repeat.grader.name,
        "first_grader": first.grader and first.grader.name,
        "graded_at": repeat.submitted_at,
        "first_graded_at": first.submitted_at,
        **dict(zip(("first_recall", "recall"), comparison.recall or (), strict=False)),
        **dict(zip(("first_mark", "mark"), comparison.mark or (), strict=False)),
        "marks": json_cell(repeat.marks),
        "first_harm": first.harm,
    }


def has_sample(study: Study) -> bool:
    return study.waves.exists()


def sample(study: Study) -> Contents:
    numbers = {pk: n for n, pk in enumerate(study.waves.order_by("pk").values_list("pk", flat=True), 1)}

    def fetch(ids: list[int]) -> Iterator[tuple[int, Row]]:
        drawn = sampled_items(study).filter(case__in=ids, sampled__wave__in=list(numbers))
        for item, wave, place in drawn.values_list("pk", "sampled__wave", "sampled__place"):
            yield item, {"wave": numbers[wave], "place": place}

    return [*ITEM_COLUMNS, "wave", "place"], _rows(study, fetch)


def has_drafted_points(study: Study) -> bool:
    return DraftedPoint.objects.filter(request__member__study=study).exists()


def drafted_points(study: Study) -> Contents:
    def fetch(ids: list[int]) -> Iterator[tuple[int, Row]]:
        listed = ListedPoint.objects.filter(reference__item__case__in=ids, reference__is_current=True)
        kept: dict[tuple[int, str], list[str]] = {}
        wordings = listed.exclude(drafted_as="").values_list("reference__item", "drafted_as", "key_point__text")
        for item, drafted_as, text in wordings:
            kept.setdefault((item, drafted_as), []).append(text)
        proposed = DraftedPoint.objects.filter(request__item__case__in=ids)
        for item, *cells in proposed.values_list("request__item", *_OF_PROPOSALS.values()):
            row = dict(zip(_OF_PROPOSALS, cells, strict=True))
            accepted = row["decision"] == DraftedPoint.Decision.ACCEPTED
            yield item, row | {"in_reference": "\n".join(kept.get((item, row["drafted_as"]), ())) if accepted else ""}

    return [*ITEM_COLUMNS, *_OF_PROPOSALS, "in_reference"], _rows(study, fetch)


def _rows(study: Study, fetch: Callable[[list[int]], Iterator[tuple[int, Row]]]) -> Iterator[Row]:
    return ({**row, **names} for names, _, row in by_item(case_chunks(study), find_tasks(study, ()), fetch))
