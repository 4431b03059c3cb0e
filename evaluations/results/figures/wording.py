"""Scores as a figure draws and writes them, and the notes without which they would mislead."""

from collections import defaultdict
from collections.abc import Iterable

from evaluations.results.figures.charts import Axis, Value
from evaluations.results.figures.material import Material, Scores
from evaluations.results.glossary import PERCENT, POINTS, Scale, Term, term
from evaluations.results.scores import ITEM_WEIGHTED, SCORE, Score
from evaluations.stats.intervals import FEW_PATIENTS, Interval, Intervals

UNDEFINED = "Undefined"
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
        return Term(f"Score ({primary.name})", POINTS, f"The task’s primary metric, out of 100. {primary.meaning}")
    return term(key.metric, task)


def axis_of(metric: Term, unit: str = "") -> Axis:
    return Axis(
        title=f"{metric.name} ({unit})" if unit else metric.name,
        span=(0, metric.scale.top) if metric.scale.top else (),
        unit="percent" if metric.scale == PERCENT else "",
    )


def value_of(number: float | None, interval: Interval | None) -> Value | None:
    return None if number is None else Value(number=number, interval=interval and (interval.low, interval.high))


def written(value: Value, scale: Scale) -> str:
    if value.interval is None:
        return scale.write(value.number)
    low, high = (scale.write(limit).removesuffix("%") for limit in value.interval)
    return f"{scale.write(value.number)} ({low} to {high})"


def why_undefined(score: Score | None) -> str:
    reason = score.note if score else "Not asked."
    return reason if reason.startswith(UNDEFINED) else f"{UNDEFINED}. {reason}".strip()


def interval_method(material: Material) -> str:
    if material.scope.intervals == Intervals.POOLED:
        return "95% intervals, pooled over responses where the metric allows it"
    return "95% intervals, clustered by patient"


def caveats(material: Material, scores: Iterable[Score]) -> list[str]:
    """For the scores that are drawn: their own notes, few patients, and what is still outstanding."""
    drawn = [score for score in scores if score.value is not None]
    everyone = {score.key.entrant for score in drawn}
    several = len({score.key.task for score in drawn}) > 1
    remarks: dict[str, list[str]] = defaultdict(list)
    for score in drawn:
        task = material.tasks.get(score.key.task)
        where = f"{task.name}: " if several and task else ""
        if score.note:
            remarks[where + score.note].append(material.name(score.key.entrant))
        if score.counts.outstanding:
            remarks["Incomplete: some responses are missing or not graded yet."].append(
                material.name(score.key.entrant)
            )
    notes = [
        note if len(set(names)) == len(everyone) else f"{note.removesuffix('.')} ({listed(names)})."
        for note, names in remarks.items()
    ]
    if any(score.interval and score.counts.patients < FEW_PATIENTS for score in drawn):
        notes.append(f"With fewer than {FEW_PATIENTS} patients, intervals may be too narrow.")
    return notes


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
