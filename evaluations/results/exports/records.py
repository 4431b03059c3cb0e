"""The tables that list a study's records. docs/tables.md describes their columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

from django.db.models import Max

from annotations.cases.models import Case, CaseAttachment, Item
from annotations.reads.answers import Point
from annotations.reads.models import ListedPoint, Read, Reference
from annotations.reads.models.reading import unticked
from annotations.studies.design import find_tasks
from annotations.studies.models import Study, Task
from annotations.tables.cells import as_text, trim
from annotations.tables.names import fold
from evaluations.grading.models import Grade, Verdict
from evaluations.results.exports.cells import field_columns, json_cell, points_cell, value_cells
from evaluations.results.exports.order import by_item, case_chunks, items_by_case
from evaluations.runs.models import Response

Row = Mapping[str, object]
Contents = tuple[list[str], Iterable[Row]]

ITEM_COLUMNS = ["case_id", "task", "item_id"]
RESPONSE_COLUMNS = [*ITEM_COLUMNS, "model", "condition", "repeat"]
_CASE_COLUMNS = [
    *("case_id", "patient_id", "context", "task", "item_id", "question", "verbatim", "item_context"),
    *("options", "turns", "exclusion", "attachments"),
]
_ANSWER_COLUMNS = ["key_points", "unknown_labels", "label_certainty"]
_ENTRIES_PER_CHUNK = 2000


def cases(study: Study) -> Contents:
    tasks, metadata = find_tasks(study, ()), _metadata_columns(study)

    def rows() -> Iterator[Row]:
        for ids in case_chunks(study):
            hashes = defaultdict(list)
            for case_id, sha256 in CaseAttachment.objects.filter(case__in=ids).values_list("case", "attachment"):
                hashes[case_id].append(sha256)
            found, items = (
                Case.objects.in_bulk(ids),
                items_by_case(Item.objects.filter(case__in=ids, accepted=True), tasks),
            )
            for case in (found[pk] for pk in ids if pk in found):
                cells = {column: trim(as_text(case.metadata.get(key))) for key, column in metadata.items()} | {
                    "case_id": case.key,
                    "patient_id": case.patient,
                    "context": trim(case.context),
                    "exclusion": trim(case.exclusion),
                    "attachments": ";".join(hashes[case.pk]),
                }
                if not items[case.pk]:
                    yield cells
                for item in items[case.pk]:
                    yield cells | {
                        "task": item.task.slug,
                        "item_id": item.key,
                        "question": trim(item.question),
                        "verbatim": item.verbatim,
                        "item_context": trim(item.context),
                        "options": json_cell(item.options),
                        "turns": json_cell(list(map(trim, item.turns))),
                    }

    return [*_CASE_COLUMNS, *metadata.values()], rows()


def references(study: Study) -> Contents:
    tasks = find_tasks(study, ())
    fields = field_columns(tasks)

    def fetch(ids: list[int]) -> Iterator[tuple[int, Reference]]:
        return ((each.item_id, each) for each in Reference.objects.current().filter(item__case__in=ids).with_points())

    rows = (
        {
            **value_cells(item, reference.values, fields),
            **names,
            "key_points": points_cell(item.task, reference.answer.points),
            "unknown_labels": json_cell({slug: labels for slug, labels in reference.unknown.items() if labels}),
            "label_certainty": json_cell(reference.certainty),
            "source": reference.source,
        }
        for names, item, reference in by_item(study, tasks, fetch)
    )
    return [*ITEM_COLUMNS, *fields.values(), *_ANSWER_COLUMNS, "source"], rows


def reads(study: Study) -> Contents:
    tasks = find_tasks(study, ())
    fields = field_columns(tasks)

    as_stored = ("instructions_version", "active_seconds", "blind")

    def fetch(ids: list[int]) -> Iterator[tuple[int, Mapping[str, Any]]]:
        # Plain values, because this is the longest table and a `Read` for each row is slow to build.
        found = Read.objects.submitted().filter(item__case__in=ids)
        listed = found.values("reader__name", "item", "values", "points", "unknown", "certainty", "comment", *as_stored)
        return ((read["item"], read) for read in sorted(listed, key=itemgetter("reader__name")))

    rows = (
        {
            **value_cells(item, read["values"], fields),
            **names,
            "reader": read["reader__name"],
            "key_points": points_cell(item.task, list(map(Point.model_validate, read["points"]))),
            "unknown_labels": json_cell(unticked(read["unknown"], read["values"])),
            "label_certainty": json_cell(read["certainty"]),
            "reader_comment": trim(read["comment"]),
            **{column: read[column] for column in as_stored},
        }
        for names, item, read in by_item(study, tasks, fetch)
    )
    return [*ITEM_COLUMNS, "reader", *fields.values(), *_ANSWER_COLUMNS, "reader_comment", *as_stored], rows


def responses(study: Study) -> Contents:
    tasks, counting = find_tasks(study, ()), Response.objects.counting(study)
    fields = field_columns(tasks)
    text = "raw_text" if "text" in fields else "text"

    def fetch(ids: list[int]) -> Iterator[tuple[int, Response]]:
        found = counting.filter(item__case__in=ids).prefetch_related("run__model")
        return ((response.item_id, response) for response in sorted(found, key=_response_name))

    rows = (
        {
            **value_cells(item, response.values, fields),
            **names,
            **dict(zip(("model", "condition", "repeat"), _response_name(response), strict=True)),
            "status": response.status,
            text: trim(response.text),
            "missing_fields": ";".join(response.missing),
            "probabilities": json_cell(response.probabilities),
        }
        for names, item, response in by_item(study, tasks, fetch)
    )
    return [*RESPONSE_COLUMNS, "status", *fields.values(), text, "missing_fields", "probabilities"], rows


def grades(study: Study) -> Contents:
    tasks, counting = find_tasks(study, ()), Response.objects.counting(study)
    marks = _mark_columns(tasks)

    def fetch(ids: list[int]) -> Iterator[tuple[int, Row]]:
        standing = Grade.objects.standing().filter(response__in=counting.filter(item__case__in=ids))
        given = Verdict.objects.filter(grade__in=standing).values_list("grade", "key_point", "value")
        verdicts = {(grade, point): value for grade, point, value in given}
        listed = ListedPoint.objects.filter(reference__is_current=True, reference__item__case__in=ids)
        points = defaultdict(list)
        for item, point, text in listed.values_list("reference__item", "key_point", "key_point__text"):
            points[item].append((point, trim(text)))
        found = standing.select_related("response__run__model", "field", "grader").defer("response__text")
        for grade in sorted(found, key=lambda g: (_response_name(g.response), g.field_id, g.grader.name, g.source)):
            item = grade.response.item_id
            marked = [
                (text, verdicts[grade.pk, point]) for point, text in points[item] if (grade.pk, point) in verdicts
            ]
            for text, verdict in marked or [("", "")]:
                yield item, _grade_cells(grade, marks) | {"key_point": text, "verdict": verdict}

    columns = [*RESPONSE_COLUMNS, "field", "grader", "source", "key_point", "verdict", *marks.values()]
    return [*columns, "harm", "blind", "comment"], ({**row, **names} for names, _, row in by_item(study, tasks, fetch))


def audit(study: Study) -> Contents:
    names = dict(study.members.values_list("user", "name"))
    entries = study.audit_entries.select_related("actor").order_by("pk")

    def rows() -> Iterator[Row]:
        done, last = 0, entries.aggregate(last=Max("pk"))["last"] or 0
        while chunk := list(entries.filter(pk__gt=done, pk__lte=last)[:_ENTRIES_PER_CHUNK]):
            for entry in chunk:
                yield {
                    "at": entry.at,
                    "actor": entry.actor and names.get(entry.actor.pk, entry.actor.name),
                    "action": entry.action,
                    "target": entry.target,
                    "details": json_cell(entry.details),
                }
            done = chunk[-1].pk

    return ["at", "actor", "action", "target", "details"], rows()


def _metadata_columns(study: Study) -> dict[str, str]:
    """The column of each metadata key: the key itself, with a prefix if that name is taken."""
    keys = {key for metadata in study.cases.values_list("metadata", flat=True).iterator() for key in metadata}
    taken = {fold(column) for column in (*_CASE_COLUMNS, "file", "simulated")}
    columns = {}
    for key in sorted(keys):
        column = key
        while fold(column) in taken:
            column = f"metadata_{column}"
        taken.add(fold(column))
        columns[key] = column
    return columns


def _mark_columns(tasks: Sequence[Task]) -> dict[str, str]:
    graded = [task for task in tasks if any(field.is_text for field in task.field_list)]
    return {fold(criterion.slug): criterion.slug for task in graded for criterion in task.rubric.criteria}


def _response_name(response: Response) -> tuple[str, str, int]:
    return response.run.model.name, response.run.condition, response.repeat


def _grade_cells(grade: Grade, marks: Mapping[str, str]) -> dict[str, object]:
    return {
        **{marks[fold(slug)]: mark for slug, mark in grade.marks.items()},
        **dict(zip(("model", "condition", "repeat"), _response_name(grade.response), strict=True)),
        "field": grade.field.slug,
        "grader": grade.grader.name,
        "source": grade.source,
        "harm": grade.harm,
        "blind": grade.blind,
        "comment": trim(grade.comment),
    }
