"""The figures that follow models across dimensions, tasks or fields, under one condition."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean, median

from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Task
from evaluations.results.figures.charts import Axis, Dot, Strip, StripRow, Strips, Value
from evaluations.results.figures.material import (
    FigureOutline,
    Material,
    Wanted,
    axis_of,
    listed,
    sample_size,
    value_of,
    why_undefined,
    written,
)
from evaluations.results.figures.panels import LeftOut
from evaluations.results.glossary import POINTS, Scale, many
from evaluations.results.lookup import Scores
from evaluations.results.scoring.evidence import Entrant
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.scores import Score
from evaluations.runs.models import CLEAN

_SCORE = Axis(title="Score (0 to 100)", span=(0, 100))
_NONE = "n/a"
_OF_FIELDS: dict[str, tuple[str, ...]] = {
    Kind.CHOICE: ("accuracy",),
    Kind.LABELS: ("f1",),
    Kind.NUMBER: ("within_tolerance", "mae"),
}
"""The first of these that a field has stands for its accuracy."""


class _Ranked:
    """Keeps the scores that ranks rest on, as the leaderboard does, and says who has none."""

    def __init__(self, material: Material, wanted: Wanted) -> None:
        self.material = material
        self.wanted = material.one_condition(material.one_source(wanted._replace(task="", field="", label="")))
        self.drawn: list[Score] = []
        self.left_out = LeftOut()
        self._shared = False

    def name(self, entrant: Entrant) -> str:
        return self.material.name(entrant, self.wanted.condition)

    def take(self, scores: Scores, place: str) -> Scores:
        kept = {}
        for entrant, placing in self.material.placings(scores).items():
            if placing.rank:
                kept[entrant] = placing.shared or scores[entrant]
                self._shared |= bool(placing.shared)
            elif scores[entrant].value is not None:
                self.left_out.add(self.name(entrant), f"Not ranked. {placing.reason}", place)
            else:
                reason = why_undefined(scores[entrant]) if placing.key.task else "A task’s score is missing."
                self.left_out.add(self.name(entrant), reason, place)
        self.drawn += kept.values()
        return kept

    def by_task(self) -> dict[Task, Scores]:
        """Only the tasks in which some model has a rank."""
        found = {task: self.material.headline(one) for task, one in self.material.each_task(self.wanted)}
        everyone = self.in_order(entrant for scores in found.values() for entrant in scores)
        for task, scores in found.items():
            if not scores:
                self.left_out.add(task.name, "No model has a score there yet.")
            for entrant in everyone:
                if scores and entrant not in scores:
                    self.left_out.add(self.name(entrant), "Nothing is scored there.", task.name)
        return {task: kept for task, scores in found.items() if (kept := self.take(scores, task.name))}

    def in_order(self, entrants: Iterable[Entrant]) -> list[Entrant]:
        """As on the leaderboard."""
        present, overall = set(entrants), self.material.by_rank(self.material.headline(self.wanted))
        return [entrant for entrant in dict.fromkeys([*overall, *sorted(present)]) if entrant in present]

    def outline(
        self, title: str, caption: str, panels: list[Strip], notes: list[str], intervals: bool
    ) -> FigureOutline:
        notes = notes + ["Scores and ranks are on the items that all ranked models share."] * self._shared
        notes += self.left_out.notes + self.material.caveats(self.drawn, intervals)
        subject = _subject(self.material, self.wanted, self.drawn)
        return FigureOutline(title, subject, caption, Strips(panels=panels, notes=notes))


def dimensions(material: Material, wanted: Wanted) -> FigureOutline | None:
    ranked, found = _Ranked(material, wanted), {}
    for dimension in dict.fromkeys(task.dimension for task in material.tasks.values() if task.dimension):
        scores = material.of_dimension(ranked.wanted, dimension)
        if kept := ranked.take(scores, dimension):
            found[dimension] = kept
    if len(found) < 2:
        return None
    entrants = ranked.in_order(entrant for kept in found.values() for entrant in kept)
    tasks = material.each_task(ranked.wanted._replace(model="", condition=""))
    scored = Counter(task.dimension for task, one in tasks if material.headline(one))
    panels = [
        Strip(
            title=dimension,
            axis=Axis(title=f"Score over {many(scored[dimension], 'task')}", span=_SCORE.span),
            rows=[_row(material, entrant, kept.get(entrant), POINTS) for entrant in entrants],
        )
        for dimension, kept in found.items()
    ]
    caption = (
        "The mean of the scores of each dimension’s tasks, out of 100. Models are in the order of the leaderboard."
    )
    return ranked.outline("Scores by dimension", caption, panels, [f"Bars are {material.interval_method}."], True)


def task_ranges(material: Material, wanted: Wanted) -> FigureOutline | None:
    ranked, rows = _Ranked(material, wanted), []
    tasks = ranked.by_task()
    entrants = ranked.in_order(entrant for scores in tasks.values() for entrant in scores)
    for task, scores in tasks.items():
        values = {e: value for e in entrants if e in scores and (value := scores[e].value) is not None}
        dots = [Dot(name=ranked.name(e), mark=material.mark(e), number=value) for e, value in values.items()]
        own = [value for entrant, value in values.items() if material.is_model(entrant)]
        mean = Value(number=fmean(own), interval=(min(own), max(own)) if len(own) > 1 else None) if own else None
        text = written(mean, POINTS) if mean else _NONE
        rows.append(StripRow(name=task.name, text=text, value=mean, dots=dots, counts={"models": len(own)}))
    if len(rows) < 2 or not any(row.value and row.value.interval for row in rows):
        return None
    rows.sort(key=lambda row: (row.value is None, -row.value.number if row.value else 0))
    notes = ["The upright stroke is the mean and the band is the range, which is not a confidence interval."]
    if others := [ranked.name(entrant) for entrant in entrants if not material.is_model(entrant)]:
        notes.append(f"Drawn, but left out of the means and ranges: {listed(others)}.")
    if len({row.counts["models"] for row in rows}) > 1:
        notes.append("The means are over different models, so take care in comparing tasks.")
    caption = (
        "Each task’s mean score across the models, with the lowest and the highest, from the highest mean down. "
        "Tasks differ in metric and in difficulty."
    )
    panel = Strip(title="", axis=_SCORE, rows=rows, interval="range", heading="Mean (range)")
    return ranked.outline("Mean and range of each task across models", caption, [panel], notes, False)


def ranks(material: Material, wanted: Wanted) -> FigureOutline | None:
    ranked = _Ranked(material, wanted._replace(model=""))
    tasks = {
        task: {entrant: placing.rank for entrant, placing in material.placings(scores).items() if placing.rank}
        for task, scores in ranked.by_task().items()
    }
    contests = [places for places in tasks.values() if len(places) > 1]
    if len(contests) < 2:
        return None
    tied = [places for places in contests if list(places.values()).count(1) > 1]
    led, spread = [], []
    for entrant in filter(wanted.shows, ranked.in_order(entrant for places in contests for entrant in places)):
        own = [places[entrant] for places in contests if entrant in places]
        row = StripRow(name=ranked.name(entrant), text="", mark=material.mark(entrant), counts={"tasks": len(own)})
        jointly = sum(places.get(entrant) == 1 for places in tied)
        text = f"{own.count(1)} of {len(own)}" + f" ({jointly} tied)" * bool(jointly)
        counts = row.counts | {"tied": jointly}
        led.append(row.model_copy(update={"value": Value(number=own.count(1)), "text": text, "counts": counts}))
        middle = Value(number=median(own), interval=(min(own), max(own)))
        spread.append(row.model_copy(update={"value": middle, "text": written(middle, Scale("g"))}))
    if not led:
        return None
    count = Axis(title="Tasks ranked first", span=(0, len(contests)), whole=True)
    rank = Axis(title="Rank (1 is best)", span=(1, max(map(len, contests))), whole=True)
    panels = [
        Strip(title="Tasks led", axis=count, rows=led, bars=True),
        Strip(title="Median rank and range", axis=rank, rows=spread, interval="range"),
    ]
    notes = ["A rank is no test: a model can lead a task by less than the noise."]
    notes += ["Equal scores share the better rank, so a tied task counts for each of its leaders."] * bool(tied)
    if alone := [task.name for task, places in tasks.items() if len(places) == 1]:
        notes.append(f"Left out, because only one model is ranked there: {listed(alone)}.")
    caption = "How many tasks each model leads, of those in which it is ranked, and its median, best and worst rank."
    return ranked.outline("Tasks led and spread of ranks", caption, panels, notes, False)


def fields(material: Material, wanted: Wanted) -> FigureOutline | None:
    if not (task := material.tasks.get(wanted.task)):
        return None
    wanted = material.one_condition(wanted._replace(field="", label=""))._replace(source=Source.REFERENCE)
    found = {field: scores for field in task.field_list if (scores := _accuracy(material, wanted, field))}
    if len(found) < 2:
        return None
    present = {entrant for scores in found.values() for entrant in scores}
    entrants = list(dict.fromkeys([*material.by_rank(material.headline(wanted)), *sorted(present)]))
    panels, left_out = [], LeftOut()
    for field, scores in found.items():
        metric, rows = material.term_of(scores), []
        floors = (
            material.find(wanted._replace(field=field.slug), "majority_baseline") if field.kind == Kind.CHOICE else {}
        )
        for entrant in entrants:
            floor = floors[entrant].value if entrant in floors else None
            rows.append(row := _row(material, entrant, scores.get(entrant), metric.scale, floor))
            if row.value is None:
                left_out.add(row.name, why_undefined(scores.get(entrant)), field.name)
        unit = f" ({field.unit})" if field.unit else ""
        axis = axis_of(metric) if metric.scale.top else Axis(title=f"{metric.name}{unit}, lower is better", span=(0,))
        panels.append(Strip(title=field.name, axis=axis, rows=rows))
    drawn = [score for scores in found.values() for score in scores.values()]
    notes = [f"Bars are {material.interval_method}; {sample_size(drawn)}."]
    others = (material.term_of(scores) for field, scores in found.items() if field.kind != Kind.CHOICE)
    notes += dict.fromkeys(f"{metric.name}: {metric.meaning}" for metric in others)
    if any(row.baseline is not None for panel in panels for row in panel.rows):
        notes.append("The upright stroke is the majority baseline: always giving the most common answer.")
    if any(len({score.counts.items for score in scores.values()}) > 1 for scores in found.values()):
        notes.append("Each model is scored on the items that it has, which are not the same for all.")
    plot = Strips(panels=panels, notes=notes + left_out.notes + material.caveats(drawn))
    caption = "How often each model is right in each field. Overlapping intervals are not a test of a difference."
    return FigureOutline("Accuracy by field", _subject(material, wanted, drawn), caption, plot)


def _accuracy(material: Material, wanted: Wanted, field: Field) -> Scores:
    found = (material.find(wanted._replace(field=field.slug), metric) for metric in _OF_FIELDS.get(field.kind, ()))
    return next(filter(None, found), {})


def _row(
    material: Material, entrant: Entrant, score: Score | None, scale: Scale, baseline: float | None = None
) -> StripRow:
    name, mark = material.name(entrant, entrant.condition), material.mark(entrant)
    if not (score and (value := value_of(score.value, score.interval))):
        return StripRow(name=name, mark=mark, text=_NONE)
    counts = {"cases": score.counts.cases, "patients": score.counts.patients}
    return StripRow(name=name, mark=mark, value=value, text=scale.write(value.number), baseline=baseline, counts=counts)


def _subject(material: Material, wanted: Wanted, drawn: list[Score]) -> list[str]:
    """It names even the clean condition, if there are others that the figure leaves out."""
    everyone = (material.headline(one) for _, one in material.each_task(wanted._replace(condition="")))
    has_others = wanted.condition == CLEAN and any(e.condition != CLEAN for scores in everyone for e in scores)
    return material.subject(wanted, drawn) + [f"Condition: {CLEAN}"] * has_others
