"""A field in detail: which metrics are shown together, its labels, and its confusion matrices."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Task
from evaluations.results.glossary import source_name
from evaluations.results.grids import Cell, Grid, ResultColumn, ResultRow, shade_of
from evaluations.results.lookup import ScoreAddress, any_value
from evaluations.results.pages.board import Board
from evaluations.results.scoring.curves import NO_ANSWER, Confusion, confusions
from evaluations.results.scoring.evidence import Entrant
from evaluations.results.scoring.measures import ALL_LABELS, MAJORITY_VOTE, Source
from evaluations.results.scoring.scores import Key

_RATES = ("sensitivity", "specificity", "ppv", "npv", "balanced_accuracy", "f1")
OF_LABELS = (*_RATES, "auroc", "auprc", "prevalence", *(rate + MAJORITY_VOTE for rate in _RATES))
_GROUPS = {
    "Accuracy": (
        *("accuracy", "majority_baseline", "accuracy_answered", "accuracy_worst_case", "accuracy_best_case"),
        *("within_tolerance", "answer_rate"),
    ),
    "Error": ("mae", "run_mae_sd", "bias", "lower_limit", "upper_limit"),
    "Mean over labels": _RATES,
    "Every label together": ("f1" + ALL_LABELS, "weighted_f1", "hamming_loss", "jaccard"),
    "Probabilities": ("auroc", "auroc" + ALL_LABELS, "auprc", "auprc" + ALL_LABELS, "prevalence"),
    "By majority vote over repeats": tuple(metric + MAJORITY_VOTE for metric in ("accuracy", *_RATES)),
    "Consistency over repeats": ("raw_agreement", "fleiss_kappa", "gwet_ac1", "icc", "within_case_sd"),
    "A misleading header": ("copied_rate",),
}
_OF_TEXTS = (
    "gap",
    "rubric_score",
    "critical_miss_rate",
    "contradiction_rate",
    "harm_rate",
    "severe_harm_rate",
    "rating",
)
ANSWER_RATES = "Answers"
_MOST_OPTIONS_IN_A_MATRIX = 12


@dataclass(frozen=True)
class MetricGroup:
    title: str
    place: ScoreAddress
    metrics: list[str]


def main_grades(task: Task) -> tuple[str, ...]:
    return "key_point_recall", task.rubric.metric, "composite"


def groups_of(board: Board, task: Task, field: Field) -> list[MetricGroup]:
    """The metrics that the field has, under their headings. Each source of grades has its own."""
    wanted = [(source_name(s), s, (*main_grades(task), *_OF_TEXTS)) for s in board.sources if s != Source.REFERENCE]
    groups, shown = [], set()
    for title, source, metrics in [*wanted, *((title, Source.REFERENCE, names) for title, names in _GROUPS.items())]:
        place = ScoreAddress(task.slug, field.slug, source=source)
        names = [board.with_a_value(place._replace(metric=metric)) for metric in metrics]
        names = [name for name in dict.fromkeys(names) if board.at(place._replace(metric=name))]
        if names := [name for name in names if (name, source) not in shown]:
            shown |= {(name, source) for name in names}
            groups.append(MetricGroup(ANSWER_RATES if names == ["answer_rate"] else title, place, names))
    return groups


def label_metrics(board: Board, task: Task, field: Field) -> list[str]:
    found = {place.metric for place in board.found if place[:2] == (task.slug, field.slug) and place.label}
    return [metric for metric in OF_LABELS if metric in found]


def label_rows(board: Board, task: Task, field: Field, entrants: Sequence[Entrant]) -> dict[str, ResultRow]:
    """A heading for each label that is in a reference or in one of these models' answers, the commonest first."""
    titles, rows = _titles(field), []
    for place, scores in board.found.items():
        if place.label and (place.task, place.field, place.metric) == (task.slug, field.slug, "f1"):
            own = [scores[entrant] for entrant in entrants if entrant in scores]
            if any_value(own):
                fullest = max(own, key=lambda score: score.positives or 0)
                caption = f"In {fullest.positives or 0:,} of {fullest.counts.cases:,} cases"
                tag = "Too few cases" if "support" in fullest.note else ""
                row = ResultRow(titles.get(place.label, place.label), [], tag=tag, caption=caption)
                rows.append((-(fullest.positives or 0), place.label, row))
    return {label: row for _, label, row in sorted(rows, key=lambda each: each[0])}


def confusions_of(board: Board, task: Task, field: Field) -> dict[Entrant, Confusion]:
    found = board.frame.get(confusions, task.slug, field.slug) if field.has_options else None
    return {confusion.entrant: confusion for confusion in found or ()}


def matrices(board: Board, task: Task, field: Field, entrants: Sequence[Entrant]) -> list[Grid]:
    """Rows are the reference and columns the answer. All have the same ones, so that they can be compared by eye."""
    found = confusions_of(board, task, field) if field.kind == Kind.CHOICE else {}
    shown = [found[entrant] for entrant in entrants if entrant in found]
    pairs = {pair for confusion in shown for pair in confusion.cells}
    used = {option for pair in pairs for option in pair}
    options = [option for option in shown[0].options if option in used] if shown else []
    options += sorted(used - {*options, NO_ANSWER})
    if len(options) > _MOST_OPTIONS_IN_A_MATRIX:
        return []
    titles, answers = _titles(field) | {NO_ANSWER: "No answer"}, options + [NO_ANSWER] * (NO_ANSWER in used)
    columns = [ResultColumn(titles.get(answer, answer)) for answer in answers]
    grids = []
    for confusion in shown:
        key = Key(*confusion.entrant, task.dimension, task.slug, field.slug, "", "accuracy", Source.REFERENCE)
        rows = [
            ResultRow(titles.get(truth, truth), _counts(board, key, confusion, truth, answers))
            for truth in options
            if any(truth == reference for reference, _ in pairs)
        ]
        grids.append(Grid("Reference", columns, rows, confusion.entrant.title))
    return grids


def _counts(board: Board, key: Key, confusion: Confusion, truth: str, answers: list[str]) -> list[Cell]:
    counts = [confusion.cells.get((truth, answer), 0) for answer in answers]
    return [
        Cell(
            f"{n:,}",
            f"{n / sum(counts):.0%}",
            hint="Right" if answer == truth else "Wrong",
            url=board.frame.behind(key, truth=truth, said=answer),
            shade=shade_of(n / sum(counts)),
        )
        if n
        else Cell("0", hint="Right" if answer == truth else "Wrong")
        for answer, n in zip(answers, counts, strict=True)
    ]


def _titles(field: Field) -> dict[str, str]:
    return {option.value: option.title for option in field.options}
