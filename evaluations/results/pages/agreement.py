"""The pages of agreement among readers and graders, and of readers against the reference."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from annotations.studies.definitions import Kind
from annotations.studies.models import Field
from evaluations.results.glossary import OF_PANELS, Term, many, term, title_of
from evaluations.results.grids import Cell, Grid, ResultRow, figure
from evaluations.results.lookup import grouped
from evaluations.results.pages.frame import Frame, ResultsRequest, results_page
from evaluations.results.scoring.agreement import (
    EVERYONE,
    METRICS,
    Agreement,
    ReaderScore,
    compute_agreement,
    score_readers,
)
from evaluations.results.scoring.evidence import Entrant
from evaluations.results.scoring.measures import ALL_LABELS

F = TypeVar("F", Agreement, ReaderScore)
_COMMONEST = 4


@results_page
def agreement(request: ResultsRequest) -> HttpResponse:
    frame = request.frame
    panels = [each for each in frame.get(compute_agreement) or () if each.raters == EVERYONE and not each.label]
    reader_scores = [each for each in frame.get(score_readers) or () if not each.label]
    against_reference = [
        (asked, _against_reference(frame, own)) for asked, own in grouped(reader_scores, lambda e: e.field).items()
    ]
    context = {
        "readers": _of_fields(frame, [each for each in panels if not each.field.is_text]),
        "graders": _of_fields(frame, [each for each in panels if each.field.is_text]),
        "against_reference": against_reference,
        "helped": any(each.helped for each in reader_scores),
        "terms": list(dict.fromkeys(column for _, table in against_reference for column in table.columns)),
    }
    return render(request, "results/raters/agreement.html", context)


@results_page
def field(request: ResultsRequest, field_id: int) -> HttpResponse:
    frame = request.frame
    shown = get_object_or_404(Field.objects.select_related("task"), task__study=request.study, pk=field_id)
    found = [each for each in frame.get(compute_agreement) or () if each.field == shown]
    reader_scores = [each for each in frame.get(score_readers) or () if each.field == shown and each.label]
    tables = [
        *(table for kind in grouped(found, _is_numeric).values() for table in _details(kind)),
        _by_label(
            "F1 against the reference, label by label",
            [each for each in reader_scores if each.metric == "f1" and _shows(frame, each.entrant)],
            lambda each: each.entrant.title if each.entrant.condition else f"{each.entrant.model} (reader)",
            term("f1", shown.task),
        ),
    ]
    context = {"field": shown, "title": title_of(shown), "tables": [table for table in tables if table.rows]}
    return render(request, "results/raters/field.html", context)


def _of_fields(frame: Frame, panels: list[Agreement]) -> list[Grid]:
    tables = []
    for numeric, kind in sorted(grouped(panels, _is_numeric).items()):
        columns, rows = _columns(kind), []
        for asked, own in grouped(kind, lambda each: each.field).items():
            part = (", marks" if numeric else ", key points") if asked.is_text else ""
            url = frame.url("raters:field", str(asked.pk))
            rows.append(replace(_row(title_of(asked) + part, own, columns), url=url))
        tables.append(Grid("Numbers" if numeric else "Choices", [OF_PANELS[metric] for metric in columns], rows))
    return tables


def _details(found: list[Agreement]) -> Iterator[Grid]:
    of = (" on marks" if _is_numeric(found[0]) else " on key points") if found[0].field.is_text else ""
    panel, pairs = ([each for each in found if (each.raters == EVERYONE) == whole] for whole in (True, False))
    for title, head, groups in (
        (f"The whole panel{of}", "", grouped(panel, lambda each: each.label or "Overall")),
        (f"Each pair{of}", "Pair", grouped((each for each in pairs if not each.label), _pair)),
    ):
        columns = _columns(each for own in groups.values() for each in own)
        rows = [_row(name, own, columns) for name, own in groups.items()]
        yield Grid(head or "Answers", [OF_PANELS[metric] for metric in columns], rows, title)
    kappas = [each for each in pairs if each.label and each.metric == "cohen_kappa"]
    yield _by_label("Cohen’s kappa of each pair, label by label", kappas, _pair, OF_PANELS["cohen_kappa"])


def _row(name: str, own: list[Agreement], columns: Sequence[str]) -> ResultRow:
    cells, fell_back = _cells(own, {metric: OF_PANELS[metric] for metric in columns})
    widest = max(own, key=lambda each: each.subjects)
    basis = many(widest.cases, "case")
    if widest.field.is_text:
        basis += f", {many(widest.subjects, 'response' if _is_numeric(widest) else 'key point')}"
    given = widest.given or {}
    if widest.label:
        detail = f"Ticked {many(given.get(widest.label, 0), 'time')}"
    elif widest.raters == EVERYONE:
        commonest = sorted(given, key=lambda option: (-given[option], option))
        detail = ", ".join(f"{option} {given[option]:,}" for option in commonest[:_COMMONEST])
        detail += ", …" * (len(commonest) > _COMMONEST)
    else:
        detail = ""
    return ResultRow(
        name, cells, caption=detail, basis=f"{basis}. {fell_back}" if fell_back else basis, cases=widest.cases
    )


def _cells(own: Sequence[Agreement | ReaderScore], columns: dict[str, Term]) -> tuple[list[Cell], str]:
    """Where no label has enough support, the mean over all labels stands in, and the remark says so."""
    found, cells, remark = {each.metric: each for each in own}, [], ""
    for metric, named in columns.items():
        shown, stand_in = found.get(metric), found.get(metric + ALL_LABELS)
        if shown and shown.value is None and stand_in and stand_in.value is not None:
            shown, remark = stand_in, "Means over all labels, since none has enough support."
        cells.append(_cell(shown, named))
    return cells, remark


def _cell(shown: Agreement | ReaderScore | None, named: Term) -> Cell:
    if shown is None:
        return Cell()
    hint = shown.note if shown.value is None else f"Cases: {shown.cases:,}. {shown.note}".strip()
    return figure(shown.value, shown.interval, named.scale, hint)


def _against_reference(frame: Frame, found: list[ReaderScore]) -> Grid:
    asked, present = found[0].field, {each.metric for each in found}
    if asked.kind == Kind.CHOICE:
        # Averaged over the options of one choice, the two say the same.
        present -= {"sensitivity", "specificity"}
    columns = {metric: term(metric, asked.task) for metric in METRICS if metric in present}
    rows = []
    for entrant, own in grouped(found, lambda each: each.entrant).items():
        if _shows(frame, entrant):
            (cells, remark), helped = _cells(own, columns), own[0].helped
            role = f"Reader; helped make the reference of {many(helped, 'case')}" if helped else "Reader"
            cases = max(each.cases for each in own)
            basis = f"{many(cases, 'case')}. {remark}".rstrip(". ")
            rows.append(
                ResultRow(
                    entrant.title, cells, caption="Model" if entrant.condition else role, basis=basis, cases=cases
                )
            )
    return Grid("Answered by", list(columns.values()), rows, title_of(asked))


def _by_label(title: str, found: Sequence[F], column_of: Callable[[F], str], named: Term) -> Grid:
    names = list(dict.fromkeys(map(column_of, found)))
    rows = []
    for label, own in grouped(found, lambda each: each.label).items():
        by_name = {column_of(each): each for each in own}
        rows.append(ResultRow(label, [_cell(by_name.get(name), named) for name in names]))
    return Grid("Label", [Term(name, named.scale) for name in names], rows, title)


def _columns(found: Iterable[Agreement]) -> list[str]:
    present = {each.metric for each in found}
    return [metric for metric in OF_PANELS if metric in present]


def _pair(each: Agreement) -> str:
    return " and ".join(each.raters)


def _is_numeric(each: Agreement) -> bool:
    return each.given is None


def _shows(frame: Frame, entrant: Entrant) -> bool:
    """Readers stay under every condition."""
    return not entrant.condition or frame.filters.shows(entrant)
