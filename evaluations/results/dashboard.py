"""What the dashboard shows: the leaderboard, and each task from its headline down to its labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from annotations.studies.models import Field, Study, Task
from evaluations.results.evidence import Entrant, load_evidence
from evaluations.results.glossary import POINTS, Term, term
from evaluations.results.grids import Grid, Row, cell
from evaluations.results.latest import latest_scores
from evaluations.results.leaderboard import Standing, leaderboards
from evaluations.results.measures import ALL_LABELS, Source
from evaluations.results.scores import FALLBACK, SCORE, Score
from evaluations.runs.models import Model
from evaluations.stats.intervals import FEW_PATIENTS

_MOST_TASK_COLUMNS = 5
_OF_CLOSED_TASKS = ("accuracy", "majority_baseline", "f1", "auroc", "within_tolerance")
_OF_FIELDS = {
    "": (
        *("accuracy", "majority_baseline", "f1", "f1" + ALL_LABELS, "weighted_f1", "hamming_loss", "auroc", "auprc"),
        *("within_tolerance", "mae", "answer_rate"),
    ),
    "Consistency over repeats": ("fleiss_kappa", "gwet_ac1", "icc", "run_mae_sd"),
}
_OF_TEXTS = ("rubric_score", "gap", "critical_miss_rate", "harm_rate")
_OF_LABELS = ("sensitivity", "specificity", "ppv", "npv", "balanced_accuracy", "f1", "auroc", "auprc")
_TITLES = {Source.JUDGE: "Graded by a judge model"}


@dataclass(frozen=True)
class Detail:
    field: Field
    grids: list[Grid]
    labels: list[Grid]


@dataclass(frozen=True)
class Section:
    task: Task
    primary: Term
    grids: list[Grid]
    details: list[Detail]
    falls_back: bool


@dataclass(frozen=True)
class Dashboard:
    leaderboards: list[Grid]
    sections: list[Section]
    baselines: set[str]
    few_patients: int | None
    """The fewest patients behind any task's score, if they are few."""
    incomplete: bool
    lacks_references: bool


def build_dashboard(study: Study) -> Dashboard:
    evidence = load_evidence(study)
    scores = latest_scores(study, evidence)
    tasks = [replies.task for replies in evidence.tasks]
    boards = leaderboards(scores)
    order = [standing.entrant for standing in next(iter(boards.values()), [])]
    of_tasks = [score for score in scores if score.key.task and score.key.metric == SCORE]
    fewest = min((score.counts.patients for score in of_tasks if score.value is not None), default=FEW_PATIENTS)
    return Dashboard(
        leaderboards=[_leaderboard(source, standings, tasks) for source, standings in boards.items()],
        sections=[_TaskScores(task, scores, order).section() for task in tasks],
        baselines=set(Model.objects.filter(kind=Model.Kind.BASELINE).values_list("name", flat=True)),
        few_patients=fewest if fewest < FEW_PATIENTS else None,
        incomplete=any(score.counts.outstanding for score in of_tasks),
        lacks_references=not any(question.truth or question.points for question in evidence.questions.by_item.values()),
    )


def _leaderboard(source: Source, standings: list[Standing], tasks: list[Task]) -> Grid:
    dimensions = [name for name in dict.fromkeys(task.dimension for task in tasks) if name]
    by_dimension = len(tasks) > _MOST_TASK_COLUMNS and bool(dimensions)
    names = dimensions if by_dimension else [task.name for task in tasks]
    columns = [
        Term("Overall", POINTS, "The mean of the tasks' primary metrics, each out of 100."),
        Term("By item", POINTS, "The same, with tasks weighted by their scored items."),
        *(Term(name, POINTS) for name in names),
    ]
    width = len(columns) if len(tasks) > 1 else 1  # With one task they all say the same.
    rows = []
    for each in standings:
        parts = map(each.dimensions.get, dimensions) if by_dimension else (each.tasks.get(task.slug) for task in tasks)
        cells = [cell(score, POINTS) for score in (each.overall, each.item_weighted, *parts)]
        counts, note = (each.overall.counts, each.overall.note) if each.overall else (None, "")
        rows.append(Row(each.entrant, cells[:width], counts, each.rank, "" if each.rank else note))
    notes = [each.overall.note for each in standings if each.rank and each.overall][:1]
    if fallen := [task.name for task in tasks if any(_falls_back(each.tasks.get(task.slug)) for each in standings)]:
        notes.append(f"Scored over all labels, because none has enough cases: {', '.join(fallen)}.")
    return Grid(_TITLES.get(source, ""), columns[:width], rows, " ".join(notes).strip())


def _falls_back(score: Score | None) -> bool:
    return score is not None and score.note.startswith(FALLBACK)


class _TaskScores:
    def __init__(self, task: Task, scores: Sequence[Score], order: list[Entrant]) -> None:
        self.task, self.order = task, order
        self.found: dict[tuple[str, str, str, Source], dict[Entrant, Score]] = defaultdict(dict)
        for score in scores:
            if (key := score.key).task == task.slug:
                self.found[key.field, key.label, key.metric, key.source][key.entrant] = score

    def section(self) -> Section:
        task = self.task
        graded = ("key_point_recall", task.rubric.metric, "composite")
        grids: list[Grid] = []
        for source in Source:
            usual = _OF_CLOSED_TASKS if source == Source.REFERENCE else graded
            metrics = dict.fromkeys([*usual, task.primary_metric])
            shown = [self._with_a_value(metric, source) for metric in metrics]
            grids += self._grid(_TITLES.get(source, ""), "", "", shown, source)
        task_scores = [score for source in Source for score in self.found["", "", SCORE, source].values()]
        details = [self._detail(field, graded) for field in task.field_list]
        return Section(task, term(task.primary_metric, task), grids, details, any(map(_falls_back, task_scores)))

    def _with_a_value(self, metric: str, source: Source) -> str:
        """The metric, or its mean over all labels if only that has a value."""
        for name in (metric, metric + ALL_LABELS):
            if any(score.value is not None for score in self.found["", "", name, source].values()):
                return name
        return metric

    def _detail(self, field: Field, graded: Sequence[str]) -> Detail:
        grids: list[Grid] = []
        for source in (Source.HUMAN, Source.JUDGE):
            grids += self._grid(_TITLES.get(source, ""), field.slug, "", [*graded, *_OF_TEXTS], source)
        for title, metrics in _OF_FIELDS.items():
            grids += self._grid(title, field.slug, "", metrics, Source.REFERENCE)
        titles = {option.value: option.title for option in field.options}
        labels = []
        for (slug, label, metric, _), by_entrant in list(self.found.items()):
            if slug == field.slug and metric == "f1" and any(score.positives for score in by_entrant.values()):
                fullest = max(by_entrant.values(), key=lambda score: score.positives or 0)
                note = f"In {fullest.positives:,} of {fullest.counts.cases:,} cases. {fullest.note}".strip()
                [grid] = self._grid(titles.get(label, label), slug, label, _OF_LABELS, Source.REFERENCE)
                labels.append(replace(grid, note=note))
        return Detail(field, grids, labels)

    def _grid(self, title: str, field: str, label: str, metrics: Sequence[str], source: Source) -> Iterator[Grid]:
        """Nothing, if none of these metrics applies."""
        columns = [
            (term(metric, self.task), by_entrant)
            for metric in metrics
            if (by_entrant := self.found.get((field, label, metric, source)))
        ]
        rows = []
        for entrant in self.order:
            if own := [by_entrant[entrant] for _, by_entrant in columns if entrant in by_entrant]:
                cells = [cell(by_entrant.get(entrant), column.scale) for column, by_entrant in columns]
                score = self.found[field, label, SCORE, source].get(entrant)
                note = score.note.removeprefix(FALLBACK) if score and score.value is not None else ""
                rows.append(Row(entrant, cells, (score or own[0]).counts, note=note.strip()))
        if rows:
            shared = rows[0].note if len({row.note for row in rows}) == 1 else ""
            rows = [replace(row, note="") for row in rows] if shared else rows
            yield Grid(title, [column for column, _ in columns], rows, shared)
