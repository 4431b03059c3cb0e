"""The exported tables: whole as CSV, or filtered and a page at a time as JSON. The rows come from the same code."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, groupby, islice
from numbers import Integral, Real
from typing import Any

from django.http import Http404
from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Study
from annotations.tables.cells import as_text
from annotations.tables.writer import csv_chunks
from annotations.tables.xlsx import Worksheet
from ecgreview.api.endpoint import StudyEndpoint, operation
from ecgreview.api.inputs import Input, Paged, Revealing, Sized, any_of
from evaluations.results.exports import records, replies
from evaluations.results.exports.cells import CASES_PER_CHUNK, Chunks, chunks_of, natural
from evaluations.results.exports.records import Contents, Row
from evaluations.results.exports.tables import CSV, EXPORTS, attachment, marked
from evaluations.results.scoring.scope import EVERYTHING, Scope, Splits, Subgroup
from evaluations.stats.intervals import Intervals

_MOST_SUBGROUPS = 10


class Scoped(Revealing):
    where = serializers.ListField(
        child=serializers.RegexField("^[^=]+="),
        required=False,
        max_length=_MOST_SUBGROUPS,
        help_text="Score only the cases that have this metadata, such as `sex=F`.",
    )
    band = serializers.ListField(
        child=serializers.RegexField("^[^=]+="),
        required=False,
        max_length=_MOST_SUBGROUPS,
        help_text="Or a number in this band, such as `age=40..60`, `age=..40` or `age=60..`.",
    )
    blind = serializers.BooleanField(default=False, help_text="Leave out reads and grades that were not blind.")
    intervals = serializers.ChoiceField([each.value for each in Intervals], default=Intervals.CLUSTERED.value)
    split = serializers.ChoiceField(
        [each.value for each in Splits],
        default=Splits.TEST.value,
        help_text="Which cases of a split study are scored. Development is training and validation.",
    )

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        pairs = [(kind, *text.split("=", 1)) for kind in ("where", "band") for text in given.pop(kind, ())]
        subgroups = {Subgroup.parse(f"{kind}.{key}", text) for kind, key, text in pairs}
        scope = Scope(
            tuple(sorted(subgroups)), given.pop("blind"), Intervals(given.pop("intervals")), Splits(given.pop("split"))
        )
        return given | {"scope": scope}


class Cursored(Sized, Revealing):
    cursor = serializers.RegexField(
        r"^[0-9]{1,18}-[0-9]{1,9}$", required=False, help_text="From the `next` of the page before."
    )
    case_id = any_of("Only these cases are revealed to you. Without it, all of the study's are.")


class WithText(Cursored):
    with_text = serializers.BooleanField(default=False, help_text="Add the column that holds the raw reply.")


@extend_schema_serializer(many=False)
class Rows(serializers.Serializer[Any]):
    next = serializers.CharField(allow_null=True, help_text="The address of the next page.")
    columns = serializers.ListField(child=serializers.CharField())
    results = serializers.ListField(
        child=serializers.DictField(allow_null=True), help_text="Rows, by column. A blank cell is null."
    )


class CountedRows(Rows):
    count = serializers.IntegerField(help_text="On all pages together.")


@extend_schema(parameters=[OpenApiParameter("table", str, "path", enum=list(EXPORTS))])
class Download(StudyEndpoint):
    @operation("download_table", OpenApiTypes.STR, query=Scoped, media_types=("text/csv",), tag="Results")
    def get(self, table: str) -> HttpResponseBase:
        """Download a whole table as CSV.

        It is the file that the Export page gives. The table `dictionary` says what every column means.
        """
        if table not in EXPORTS:
            raise Http404
        export, scope = EXPORTS[table], self.query["scope"]
        if export.list_rows and scope != (Scope(split=scope.split) if export.by_split else EVERYTHING):
            filters = "subgroups, blind or intervals" if export.by_split else "subgroups, blind, intervals or split"
            raise serializers.ValidationError(f"The table {table} comes whole, without {filters}.")
        self.reveal(self.study.cases.all(), export.reveals)
        self.reveal_small_groups(scope)
        sheet = export.sheet(self.study, scope)
        audit.record(self.study, self.user, "table.exported", self.study, table=table, **self.by_token)
        return attachment(self._counted(table, sheet), export.file_name(self.study, scope), CSV)

    def _counted(self, table: str, sheet: Worksheet) -> Iterator[bytes]:
        """The rows are read as they are sent, so their number is known only at the end, or when the caller leaves."""
        counter, whole = count(), False
        try:
            yield from csv_chunks(sheet.columns, (row for row, _ in zip(sheet.rows, counter, strict=False)), False)
            whole = True
        finally:
            sent = {"table": table, "rows": next(counter), "whole": whole}
            audit.record(self.study, self.user, "table.sent", self.study, **sent, **self.by_token)


def _results_view(table: str, *filters: str) -> type[StudyEndpoint]:
    def get(view: StudyEndpoint) -> Response:
        view.reveal_small_groups(view.query["scope"])
        sheet = EXPORTS[table].sheet(view.study, view.query["scope"])
        page = view.page(list(filter(_matcher(view, filters), sheet.rows)), lambda rows: _as_json(sheet.columns, rows))
        page.data["columns"] = sheet.columns
        view.log_export(table, len(page.data["results"]))
        return page

    return _view(table, get, CountedRows, "Results", _query(filters, Paged, Scoped))


def _records_view(
    table: str, list_rows: Callable[[Study, Chunks], Contents], *filters: str, query: type[Cursored] = Cursored
) -> type[StudyEndpoint]:
    """These are too long to count, or to read up to a numbered page. A cursor is a case, and a row of that case."""

    def get(view: StudyEndpoint) -> Response:
        cases, size = view.study.cases.all(), view.query["page_size"]
        if "case_id" in view.query:
            cases = cases.filter(key__in=view.query["case_id"])
        keys = dict(cases.values_list("pk", "key"))
        view.reveal(cases, EXPORTS[table].reveals)
        first, passed = map(int, view.query.get("cursor", "0-0").split("-"))
        if "cursor" in view.query and first not in keys:
            raise Refusal("This cursor's case is not here any more. Start again from the first page.")
        start = natural(keys.get(first, ""))
        onward = [(pk, key) for pk, key in keys.items() if natural(key) >= start]
        chunks = chunks_of(onward, min(size + 1, CASES_PER_CHUNK))
        sheet = marked(view.study, Worksheet(table, *list_rows(view.study, chunks)))
        matches, ids = _matcher(view, filters), {key: pk for pk, key in onward}
        due = (
            (f"{case}-{n}", row)
            for case, n, row in _numbered(sheet.rows, ids)
            if (case != first or n >= passed) and matches(row)
        )
        found = list(islice(due, size + 1))
        left_out = None if view.query.get("with_text", True) else "raw_text" if "raw_text" in sheet.columns else "text"
        view.log_export(table, len(found[:size]))
        columns, rows = [name for name in sheet.columns if name != left_out], [row for _, row in found[:size]]
        address = view.request.build_absolute_uri()
        following = replace_query_param(address, "cursor", found[size][0]) if len(found) > size else None
        return Response({"next": following, "columns": columns, "results": _as_json(columns, rows)})

    return _view(table, get, Rows, "Answers", _query(filters, query))


def _view(table: str, get: Any, reply: type[Rows], tag: str, query: type[Input]) -> type[StudyEndpoint]:
    get.__doc__ = f"List the rows of {table}.\n\n{EXPORTS[table].holds}"
    method = operation(f"list_{table}", reply, query=query, tag=tag)(get)
    return type(table.title(), (StudyEndpoint,), {"get": method})


def _query(filters: Sequence[str], *bases: type[Input]) -> type[Input]:
    return type("TableQuery", bases, {column: any_of() for column in filters})


def _matcher(view: StudyEndpoint, filters: Sequence[str]) -> Callable[[Row], bool]:
    wanted = {column: view.query[column] for column in filters if column in view.query}
    return lambda row: all(as_text(row.get(column)) in values for column, values in wanted.items())


def _numbered(rows: Iterable[Row], ids: Mapping[str, int]) -> Iterator[tuple[int, int, Row]]:
    """Each row after its case's id and its place among that case's rows."""
    for key, of_case in groupby(rows, lambda row: str(row["case_id"])):
        yield from ((ids[key], n, row) for n, row in enumerate(of_case))


def _as_json(columns: Sequence[str], rows: Iterable[Row]) -> list[dict[str, object]]:
    return [{column: _cell(row.get(column)) for column in columns} for row in rows]


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    return as_text(value) or None


_OF_RESPONSE = ("task", "item_id", "model", "condition", "repeat")
VIEWS = {
    "references": _records_view("references", records.references, "task", "item_id", "source", "blind"),
    "reads": _records_view("reads", records.reads, "task", "item_id", "reader", "blind"),
    "responses": _records_view("responses", replies.responses, *_OF_RESPONSE, "status", query=WithText),
    "grades": _records_view("grades", replies.grades, *_OF_RESPONSE, "field", "grader", "source", "verdict", "blind"),
    "scores": _results_view("scores", "model", "condition", "dimension", "task", "field", "label", "metric", "source"),
    "leaderboard": _results_view("leaderboard", "model", "condition", "source"),
    "comparisons": _results_view(
        "comparisons", "model_a", "model_b", "condition_a", "condition_b", "task", "field", "metric", "source"
    ),
    "graders": _results_view("graders", "grader", "model", "condition", "task", "source"),
    "agreement": _results_view("agreement", "task", "field", "label", "rater_a", "rater_b", "metric"),
}
