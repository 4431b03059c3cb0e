"""A page's scores, arranged for looking up, and the cells and rows that are made of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from annotations.studies.models import Field, Task
from evaluations.results import grids
from evaluations.results.glossary import (
    POINTS,
    SOURCE_CAVEATS,
    VOTING,
    Scale,
    Term,
    effect_scale,
    on_few_labels,
    source_name,
    term,
    with_names,
)
from evaluations.results.grids import Bar, Cell, Grid, ResultColumn, ResultRow, figure
from evaluations.results.lookup import ScoreAddress, ScoreIndex, Scores, any_value
from evaluations.results.pages.frame import Frame, Link
from evaluations.results.scoring.clinicians import Workload
from evaluations.results.scoring.comparisons import Comparison
from evaluations.results.scoring.evidence import Entrant
from evaluations.results.scoring.measures import ALL_LABELS, MAJORITY_VOTE, Source
from evaluations.results.scoring.scores import FALLBACK, SCORE, Score
from evaluations.runs.models import CLEAN, Model


@dataclass(frozen=True)
class DifferenceRow:
    test: Comparison
    first: ResultRow
    second: ResultRow
    cell: Cell
    is_interim: bool


class Board(ScoreIndex):
    def __init__(self, frame: Frame) -> None:
        results, self.frame = frame.results, frame
        self.tasks: list[Task] = results.tasks if results else []
        self.comparisons: list[Comparison] = results.comparisons if results else []
        parts: dict[str, Sequence[Task | Field]] = {task.slug: task.field_list for task in self.tasks}
        parts[""] = self.tasks
        scores = (
            replace(each, note=with_names(each.note, parts[each.key.task])) if ": " in each.note else each
            for each in (results.scores if results else ())
        )
        placings = (
            replace(each, reason=with_names(each.reason, parts[each.key.task])) if each.reason else each
            for each in (results.placings if results else ())
        )
        super().__init__(scores, placings)

    def headline(self, task: str = "", dimension: str = "", metric: str = SCORE) -> Scores:
        """A task's score or a wider mean: with the page's grades, or else of closed fields alone."""
        return self.graded(ScoreAddress(task, metric=metric, dimension=dimension), self.frame.source)

    @cached_property
    def everyone(self) -> list[Entrant]:
        """Condition by condition, by rank. One without an overall score is placed by the tasks that it has."""
        overall = self.headline()
        ranks = {entrant: placing.rank for entrant, placing in self.placings(overall).items()}
        of_tasks: dict[Entrant, float] = defaultdict(float)
        for task in self.tasks:
            for entrant, score in self.headline(task.slug).items():
                of_tasks[entrant] += score.value or 0

        def standing(entrant: Entrant) -> tuple[int, float, bool, float, str]:
            value = overall[entrant].value if entrant in overall else None
            worth = of_tasks[entrant] if value is None else value
            condition = self.frame.conditions.index(entrant.condition)
            return condition, ranks.get(entrant) or inf, value is None, -worth, entrant.model

        return sorted({score.key.entrant for score in self.frame.headlines}, key=standing)

    @cached_property
    def entrants(self) -> list[Entrant]:
        return list(filter(self.frame.filters.shows, self.everyone))

    @cached_property
    def dimensions(self) -> list[str]:
        return [name for name in dict.fromkeys(task.dimension for task in self.tasks) if name]

    @cached_property
    def baselines(self) -> set[str]:
        return set(Model.objects.filter(kind=Model.Kind.BASELINE).values_list("name", flat=True))

    @property
    def sources(self) -> list[Source]:
        """Those to show where there is room for all."""
        chosen = self.frame.filters.source
        return [Source.REFERENCE, chosen] if chosen else list(Source)

    def has_a_score(self, task: str) -> bool:
        return any_value(self.headline(task).values())

    def grades_in(self, scores: Scores) -> str:
        """Whose grades these scores rest on. Blank if on nobody's."""
        source = next((score.key.source for score in scores.values()), Source.REFERENCE)
        return "" if source == Source.REFERENCE else source_name(source)

    def cell(self, score: Score | None, scale: Scale = POINTS) -> Cell:
        return grids.cell(score, scale, self.frame.behind(score.key) if score else "")

    def heat(self, score: Score | None, scale: Scale = POINTS) -> Cell:
        return grids.shaded(self.cell(score, scale), score, scale)

    def model_url(self, entrant: Entrant, task: str = "") -> str:
        return self.frame.url("results:model", model=entrant.model, under=entrant.condition, task=task)

    def row(self, entrant: Entrant, cells: list[Cell], basis: Score | None = None, task: str = "") -> ResultRow:
        """A model's row, with the counts of `basis`."""
        tag = "" if entrant.condition == CLEAN else entrant.condition
        row = ResultRow(
            entrant.model, cells, self.model_url(entrant, task), tag, baseline=entrant.model in self.baselines
        )
        return self.counted(replace(row, workload=self.workload(entrant, task) or self.workload(entrant)), basis)

    def workload(self, entrant: Entrant, task: str = "") -> Workload | None:
        """None for a model."""
        return self.frame.results.workload(entrant, task) if self.frame.results else None

    def counted(self, row: ResultRow, basis: Score | None) -> ResultRow:
        if basis is None:
            return row
        return replace(row, counts=basis.counts, statuses_url=f"{self.frame.behind(basis.key)}&outcome=")

    def task_column(self, task: Task) -> ResultColumn:
        metric, results = term(task.primary_metric, task).name, self.frame.results
        if results and (counts := results.label_counts.get(task.slug)):
            metric += f", {counts[0]} of {counts[1]} labels"
        return ResultColumn(task.name, url=self.frame.url("results:task", task.slug), caption=metric)

    def with_a_value(self, place: ScoreAddress) -> str:
        """The metric, or its mean over all labels if only that has a value."""
        for metric in (place.metric, place.metric + ALL_LABELS):
            if any_value(self.at(place._replace(metric=metric)).values()):
                return metric
        return place.metric

    def by_metric(self, task: Task, place: ScoreAddress, metrics: Sequence[str], title: str = "") -> list[Grid]:
        """Models by those of the metrics that apply: one grid, or none."""
        columns = [(plain_term(m, task), scores) for m in metrics if (scores := self.at(place._replace(metric=m)))]
        rows, shown = [], []
        for entrant in self.entrants:
            if own := [scores[entrant] for _, scores in columns if entrant in scores]:
                cells = [self.cell(scores.get(entrant), each.scale) for each, scores in columns]
                basis = self.at(place._replace(metric=SCORE)).get(entrant) or max(own, key=lambda s: s.counts.responses)
                rows.append(self.row(entrant, cells, basis, task.slug))
                shown += own
        return [Grid("Model", [each for each, _ in columns], rows, title, remarks_on(shown))] if rows else []

    def on_few_labels(self) -> list[str]:
        return on_few_labels(self.frame.results) if self.frame.results else []

    def falling_back(self) -> list[Task]:
        return [
            task
            for task in self.tasks
            if any(score.note.startswith(FALLBACK) for score in self.headline(task.slug).values())
        ]

    def comparisons_of(self, task: str = "") -> list[Comparison]:
        """Of the headline score, which is the one that the board shows."""
        sources = {score.key.source for score in self.headline(task).values()}
        return [each for each in self.comparisons if (each.task, each.field) == (task, "") and each.source in sources]

    def between_models(self, comparisons: Iterable[Comparison]) -> list[Comparison]:
        """Those of the conditions shown, in the order of `entrants`."""
        place = {entrant: n for n, entrant in enumerate(self.entrants)}
        pairs = [
            each.led_by(min(each.first, each.second, key=place.__getitem__))
            for each in comparisons
            if each.first.condition == each.second.condition and each.first in place and each.second in place
        ]
        return sorted(pairs, key=lambda each: (place[each.first], place[each.second]))

    def difference_rows(self, comparisons: list[Comparison], scale: Scale = POINTS) -> list[DifferenceRow]:
        """Their bars share one scale, with no difference in its middle."""
        reach = max((abs(place) for each in comparisons for place in _places(each)), default=0) or 1
        return [
            DifferenceRow(
                each,
                self.row(each.first, [], task=each.task),
                self.row(each.second, [], task=each.task),
                self._difference_cell(each, effect_scale(scale), reach),
                each.interim or not self.frame.answering.keys().isdisjoint((each.first.model, each.second.model)),
            )
            for each in comparisons
        ]

    def _difference_cell(self, comparison: Comparison, scale: Scale, reach: float) -> Cell:
        if comparison.difference is None:
            return Cell(
                hint="They have no scored item in common." if not comparison.cases else "Undefined on their items."
            )
        key = self.headline(comparison.task)[comparison.first].key
        if comparison.field:
            key = key._replace(field=comparison.field, metric=comparison.metric, source=comparison.source)
        url = self.frame.behind(key, versus=comparison.second.model, versus_under=comparison.second.condition)
        plain = figure(comparison.difference, comparison.interval, scale, f"Cases: {comparison.cases:,}.", url)
        return replace(plain, bar=Bar(*(f"{0.5 + place / reach / 2:.1%}" for place in _places(comparison))))

    def pick_task(self, usable: Callable[[str], bool], overall: bool = True) -> tuple[Task | None, list[Link]]:
        """The task in the address, or else the first that is `usable`, and the links to the others.

        With `overall`, the mean of the tasks is one of the choices, and is None.
        """
        choices: dict[str, Task | None] = {"-": None} if overall and len(self.tasks) > 1 else {}
        choices |= {task.slug: task for task in self.tasks}
        wanted = self.frame.request.GET.get("task", "")
        if wanted not in choices:
            wanted = next((slug for slug in choices if usable(slug.strip("-"))), next(iter(choices), ""))
        links = [
            Link(task.name if task else "Overall", self.frame.here(task=slug), slug == wanted)
            for slug, task in choices.items()
        ]
        return choices.get(wanted), links


def plain_term(metric: str, task: Task) -> Term:
    """For a table whose remark says that it is of the majority vote."""
    return term(metric.replace(MAJORITY_VOTE, ""), task)


def remarks_on(scores: Sequence[Score]) -> str:
    """Each sentence of their notes once, with its models unless it holds for all. An undefined cell has its own."""
    defined = [score for score in scores if score.value is not None]
    models: dict[str, dict[str, None]] = defaultdict(dict)
    for score in defined:
        for sentence in grids.sentences(score.note.removeprefix(FALLBACK)):
            models[sentence][score.key.entrant.title] = None
    everyone = len({score.key.entrant for score in defined})
    remarks = [VOTING] if any(MAJORITY_VOTE in score.key.metric for score in scores) else []
    remarks += dict.fromkeys(SOURCE_CAVEATS[s.key.source] for s in defined if s.key.source in SOURCE_CAVEATS)
    for sentence, names in models.items():
        remarks.append(sentence if len(names) == everyone else f"{sentence.removesuffix('.')} ({', '.join(names)}).")
    return " ".join(remarks)


def _places(comparison: Comparison) -> tuple[float, ...]:
    if (value := comparison.difference) is None:
        return ()
    return (value, comparison.interval.low, comparison.interval.high) if comparison.interval else (value,) * 3
