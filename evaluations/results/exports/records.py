"""The tables of cases, of what people said about them, and of the audit log. See docs/reference/tables.md."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import starmap
from operator import itemgetter
from typing import Any

from django.db.models import Max, QuerySet, TextField
from django.db.models.functions import Cast
from pydantic_core import from_json

from annotations.cases.models import Case, CaseAttachment, Item
from annotations.reads.models import Read, Reference, unticked
from annotations.studies.design import find_tasks
from annotations.studies.models import AuditEntry, Study, Task
from annotations.tables.cells import as_text, trim
from annotations.tables.names import fold
from evaluations.results.exports.cells import (
    Chunks,
    ItemRow,
    by_item,
    case_chunks,
    field_columns,
    json_cell,
    natural,
    points_cell,
    value_cells,
)

Row = Mapping[str, object]
Contents = tuple[list[str], Iterable[Row]]

ITEM_COLUMNS = ["case_id", "task", "item_id"]
_CASE_COLUMNS = [
    *("case_id", "patient_id", "context", "task", "item_id", "question", "verbatim", "item_context"),
    *("options", "turns", "exclusion", "attachments"),
]
_ANSWER_COLUMNS = ["key_points", "unknown_labels", "label_certainty"]
_ENTRIES_PER_CHUNK = 2000


def cases(study: Study) -> Contents:
    tasks, metadata = find_tasks(study, ()), metadata_columns(study)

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


def references(study: Study, chunks: Chunks | None = None) -> Contents:
    tasks = find_tasks(study, ())
    fields = field_columns(tasks)

    def fetch(ids: list[int]) -> Iterator[tuple[int, Reference]]:
        return ((each.item_id, each) for each in Reference.objects.current().filter(item__case__in=ids).with_points())

    rows = (
        {
            **value_cells(item, reference.values, fields),
            **names,
            "key_points": points_cell(item.task, map(vars, reference.answer.points)),
            "unknown_labels": json_cell({slug: labels for slug, labels in reference.unknown.items() if labels}),
            "label_certainty": json_cell(reference.certainty),
            "source": reference.source,
            "blind": reference.blind is not False,
        }
        for names, item, reference in by_item(chunks or case_chunks(study), tasks, fetch)
    )
    return [*ITEM_COLUMNS, *fields.values(), *_ANSWER_COLUMNS, "source", "blind"], rows


def reads(study: Study, chunks: Chunks | None = None) -> Contents:
    tasks = find_tasks(study, ())
    fields = field_columns(tasks)

    as_stored = ("instructions_version", "active_seconds", "blind")
    as_json = {f"{name}_json": Cast(name, TextField()) for name in ("values", "points", "unknown", "certainty")}

    def fetch(ids: list[int]) -> Iterator[tuple[int, Mapping[str, Any]]]:
        # This is the longest table, and Django is slow both to build a `Read` and to decode JSON.
        found = Read.objects.submitted().filter(item__case__in=ids)
        listed = found.values("reader__name", "item", "comment", *as_stored, **as_json)
        return ((read["item"], read) for read in sorted(listed, key=itemgetter("reader__name")))

    def row(names: Row, item: ItemRow, read: Mapping[str, Any]) -> Row:
        values, points, unknown, certainty = (from_json(read[column]) for column in as_json)
        return {
            **value_cells(item, values, fields),
            **names,
            "reader": read["reader__name"],
            "key_points": points_cell(item.task, points),
            "unknown_labels": json_cell(unknown and unticked(unknown, values)),
            "label_certainty": json_cell(certainty),
            "reader_comment": trim(read["comment"]),
            **{column: read[column] for column in as_stored},
        }

    rows = starmap(row, by_item(chunks or case_chunks(study), tasks, fetch))
    return [*ITEM_COLUMNS, "reader", *fields.values(), *_ANSWER_COLUMNS, "reader_comment", *as_stored], rows


def audit(study: Study) -> Contents:
    return audit_rows(study.audit_entries.all(), dict(study.members.values_list("user", "name")))


def audit_rows(entries: QuerySet[AuditEntry], names: Mapping[int, str]) -> Contents:
    """Oldest first. An actor who is not among `names` goes by their account's name."""
    last = entries.aggregate(last=Max("pk"))["last"] or 0  # Now, so that the export's own entry is not in it.
    entries = entries.select_related("actor").order_by("pk")

    def rows() -> Iterator[Row]:
        done = 0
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


def metadata_columns(study: Study) -> dict[str, str]:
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


def items_by_case(items: Iterable[Item], tasks: Sequence[Task]) -> defaultdict[int, list[Item]]:
    """Each case's items in order. Those of a task that was added since the export began are left out."""
    tasks_by_id, by_case = {task.pk: task for task in tasks}, defaultdict[int, list[Item]](list)
    for item in sorted(items, key=lambda item: (item.task_id, natural(item.key))):
        if item.task_id in tasks_by_id:
            item.task = tasks_by_id[item.task_id]
            by_case[item.case_id].append(item)
    return by_case
