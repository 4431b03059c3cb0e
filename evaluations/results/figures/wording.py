"""Scores as a figure draws and writes them, and the notes without which they would mislead."""

import re
from collections import defaultdict
from collections.abc import Iterable

from evaluations.results.figures.charts import Axis, Value
from evaluations.results.figures.material import Material, Scores, Wanted
from evaluations.results.glossary import PERCENT, POINTS, Scale, Term, term
from evaluations.results.measures import Source
from evaluations.results.scores import ITEM_WEIGHTED, SCORE, Score
from evaluations.stats.intervals import FEW_PATIENTS, Interval, Intervals

UNDEFINED = "Undefined"
INCOMPLETE = "Incomplete, so interim: some responses are missing or not graded yet."
_ON_INTERVALS = re.compile(r"No interval[^.]*\.")
_MOST_NAMED = 6


def term_of(material: Material, scores: Scores) -> Term:
    key = next(iter(scores.values())).key
    task = material.tasks.get(key.task)
    if task is None:
        if key.metric == ITEM_WEIGHTED:
            return Term("Overall score by item", POINTS, "The tasks’ scores, weighted by their scored items.")
        return Term("Overall score", POINTS, "The mean of the tasks’ primary metrics, each out of 100.")
    if key.metric == SCORE:
        primary = term(task.primary_metric, task)
        return Term(primary.name, POINTS, f"{primary.meaning} It is the task’s primary metric, given out of 100.")
    return term(key.metric, task)


def axis_of(metric: Term) -> Axis:
    return Axis(
        title=f"{metric.name} (0 to 100)" if metric.scale == POINTS else metric.name,
        span=(0, metric.scale.top) if metric.scale.top else (),
        unit="percent" if metric.scale == PERCENT else "",
    )


def value_of(number: float | None, interval: Interval | None) -> Value | None:
    limits = (interval.low, interval.high) if interval else None
    return None if number is None else Value(number=number, interval=limits)


def written(value: Value, scale: Scale) -> str:
    if value.interval is None:
        return scale.write(value.number)
    low, high = (scale.write(limit).removesuffix("%") for limit in value.interval)
    return f"{scale.write(value.number)} ({low} to {high})"


def why_undefined(score: Score | None) -> str:
    reason = score.note if score else "Nothing is scored."
    return reason if reason.startswith(UNDEFINED) else f"{UNDEFINED}. {reason}".strip()


def interval_method(material: Material) -> str:
    if material.scope.intervals == Intervals.POOLED:
        return "95% intervals, pooled over responses where the metric allows it"
    return "95% intervals, clustered by patient"


def caveats(material: Material, scores: Iterable[Score], intervals: bool = True) -> list[str]:
    """For the scores that are drawn: their own notes, what is outstanding, and what their intervals lack."""
    drawn = [score for score in scores if score.value is not None]
    everyone = {material.name(score.key.entrant) for score in drawn}
    several = len({score.key.task for score in drawn}) > 1
    remarks: dict[str, list[str]] = defaultdict(list)
    for score in drawn:
        task, name = material.tasks.get(score.key.task), material.name(score.key.entrant)
        note = score.note if intervals else _ON_INTERVALS.sub("", score.note).strip()
        if note:
            remarks[f"{task.name}: {note}" if several and task and not _ON_INTERVALS.match(note) else note].append(name)
        if score.counts.outstanding:
            remarks[INCOMPLETE].append(name)
    notes = [
        note if set(names) == everyone else f"{note.removesuffix('.')} ({listed(names)})."
        for note, names in remarks.items()
    ]
    bounded = [score for score in drawn if score.interval and intervals]
    if any(_fewest_patients(material, score) < FEW_PATIENTS for score in bounded):
        notes.append(f"With fewer than {FEW_PATIENTS} patients in a task, intervals may be too narrow.")
    if any(score.key.source == Source.JUDGE for score in bounded):
        notes.append("The intervals do not include the judge’s bias.")
    return notes


def _fewest_patients(material: Material, score: Score) -> int:
    if score.key.task:
        return score.counts.patients
    whole = Wanted("", source=score.key.source, model=score.key.model, condition=score.key.condition)
    parts = [part for _, one in material.each_task(whole) for part in material.headline(one).values()]
    return min((part.counts.patients for part in parts), default=0)


def sample_size(scores: Iterable[Score]) -> str:
    counts = [score.counts for score in scores if score.value is not None]
    cases, patients = (_range([getattr(each, name) for each in counts]) for name in ("cases", "patients"))
    return f"{cases} case{'s' * (cases != '1')} of {patients} patient{'s' * (patients != '1')}"


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + f" and {more} more" if more > 1 else ", ".join(distinct)


def _range(counts: list[int]) -> str:
    low, high = min(counts, default=0), max(counts, default=0)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
