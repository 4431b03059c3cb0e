"""The one long table of scores. The dashboard and the exports are views of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annotations.studies.models import Field
from evaluations.results.coverage import Counts, Coverage, across_fields, count, distinct
from evaluations.results.evidence import Entrant, Evidence, Status
from evaluations.results.measures import Source, omissions
from evaluations.results.plans import Plan, Primary, panels, plan_tasks
from evaluations.stats.estimates import Estimate, average
from evaluations.stats.intervals import TOO_FEW_PATIENTS, Interval, Intervals
from evaluations.stats.resampling import bootstrap_weights
from evaluations.stats.samples import Floats

SCORE = "score"
ITEM_WEIGHTED = "score_item_weighted"
FALLBACK = "No label has enough support, so this is the mean over all labels."
_IN_THE_FIELDS_UNIT = ("mae", "run_mae_sd")


class Key(NamedTuple):
    """A blank label, field, task or dimension is the mean over them."""

    model: str
    condition: str
    dimension: str
    task: str
    field: str
    label: str
    metric: str
    source: Source

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.model, self.condition)


@dataclass(frozen=True)
class Score:
    key: Key
    value: float | None
    interval: Interval | None
    runs: list[int]
    counts: Counts
    positives: int | None
    """For one label, the cases whose reference has it."""
    undefined_draws: int | None
    note: str


@dataclass(frozen=True)
class _Result:
    """A score that still has its draws, so that it can enter a mean."""

    estimate: Estimate
    coverage: list[Coverage]
    note: str = ""
    positives: int | None = None


def compute_scores(evidence: Evidence, intervals: Intervals) -> list[Score]:
    """Model by model: the overall score, the dimensions, and then each task from its score down to its labels."""
    weights = bootstrap_weights(evidence.questions.strata if evidence.tasks else [])
    scores: list[Score] = []
    task_scores: dict[Primary, dict[Entrant, _Result]] = defaultdict(dict)
    for plan in plan_tasks(evidence):
        task = plan.replies.task
        for entrant in plan.replies.runs:
            results = _task_results(plan, entrant, weights)
            for primary in plan.primaries:
                task_scores[primary][entrant] = results["", "", SCORE, primary.source]
            scores += [
                _finish(Key(entrant.model, entrant.condition, task.dimension, task.slug, *key), result, intervals)
                for key, result in results.items()
            ]
    wider = [_finish(key, result, intervals) for key, result in _wider_results(task_scores)]
    return sorted(wider + scores, key=lambda score: score.key.entrant)


def _task_results(plan: Plan, entrant: Entrant, weights: Floats) -> dict[tuple[str, str, str, Source], _Result]:
    """By field, label, metric and source."""
    replies, rows = plan.replies, plan.replies.rows_of[entrant]
    of_fields = {}
    parts: dict[tuple[str, Source], dict[Field, _Result]] = defaultdict(dict)
    for measure in plan.measures:
        sample = measure.sample[rows]
        if not (measure.always or sample.counted.any()):
            continue
        names = measure.labels.names if measure.labels and measure.needs_reference else []
        true = sample.counted & (sample.truth == 1)
        positives = {name: distinct(replies.case[rows[true[:, n]]]) for n, name in enumerate(names)}
        for figure in measure.figures(sample, weights):
            coverage = Coverage(replies, entrant, measure.status[rows], figure.used)
            result = _Result(figure.estimate, [coverage], figure.note, positives.get(figure.label))
            of_fields[measure.field.slug, figure.label, figure.metric, measure.source] = result
            if not figure.label:
                parts[figure.metric, measure.source][measure.field] = result

    means = {
        ("", "", metric, source): _mean_of_fields(fields)
        for (metric, source), fields in parts.items()
        if metric not in _IN_THE_FIELDS_UNIT or len({field.unit for field in fields}) == 1
    }
    task_scores = {}
    for primary in plan.primaries:
        mean = means["", "", primary.metric, primary.source]
        falls_back = primary.falls_back and mean.estimate.value is not None
        note = f"{FALLBACK} {mean.note}".strip() if falls_back else mean.note
        task_scores["", "", SCORE, primary.source] = _Result(mean.estimate.times(primary.factor), mean.coverage, note)
    return task_scores | means | of_fields


def _mean_of_fields(fields: dict[Field, _Result]) -> _Result:
    results = list(fields.values())
    estimates = {field.slug: result.estimate for field, result in fields.items()}
    coverage = across_fields([result.coverage[0] for result in results])
    note = results[0].note if len(results) == 1 else omissions(estimates)
    return _Result(average(list(estimates.values())), [coverage], note)


def _wider_results(task_scores: dict[Primary, dict[Entrant, _Result]]) -> Iterator[tuple[Key, _Result]]:
    """Means over the tasks for which any model has a score, in the study and in each dimension."""
    scored = [
        primary
        for primary, results in task_scores.items()
        if any(result.estimate.value is not None for result in results.values())
    ]
    entrants = sorted({entrant for results in task_scores.values() for entrant in results})
    for dimension in dict.fromkeys(["", *(primary.task.dimension for primary in task_scores)]):
        within = [primary for primary in task_scores if dimension in ("", primary.task.dimension)]
        for source, members in panels([primary for primary in within if primary in scored]).items():
            unscored = {primary.task.slug for primary in within} - {primary.task.slug for primary in members}
            for entrant in entrants:
                parts = {primary.task.slug: task_scores[primary].get(entrant) for primary in members}
                for metric, result in _means_of_tasks(parts, sorted(unscored)):
                    yield Key(*entrant, dimension, "", "", "", metric, source), result


def _means_of_tasks(tasks: dict[str, _Result | None], unscored: Sequence[str]) -> Iterator[tuple[str, _Result]]:
    results = [result for result in tasks.values() if result]
    coverage = [result.coverage[0] for result in results]
    if lacking := [slug for slug, result in tasks.items() if result is None or result.estimate.value is None]:
        blank = _Result(average([]), coverage, f"No score for: {', '.join(lacking)}.")
        yield from ((SCORE, blank), (ITEM_WEIGHTED, blank))
        return
    estimates = [result.estimate for result in results]
    note = f"Leaves out tasks that no model has a score for: {', '.join(unscored)}." if unscored else ""
    yield SCORE, _Result(average(estimates), coverage, note)
    yield ITEM_WEIGHTED, _Result(average(estimates, [count([part]).items for part in coverage]), coverage, note)


def _finish(key: Key, result: _Result, intervals: Intervals) -> Score:
    estimate, counts = result.estimate, count(result.coverage)
    # A mean of tasks is no surer than the least of them, whose few patients the draws would make look steady.
    patients = min((distinct(part.replies.patient[part.rows]) for part in result.coverage), default=0)
    interval = estimate.interval(intervals, patients)
    is_drawn = interval is not None and intervals not in estimate.closed_forms
    return Score(
        key=key,
        value=estimate.value,
        interval=interval,
        runs=sorted({part.replies.runs[part.entrant] for part in result.coverage}),
        counts=counts,
        positives=result.positives,
        undefined_draws=int(estimate.undefined.sum()) if is_drawn else None,
        note=_explain(estimate, interval, counts, result.note),
    )


def _explain(estimate: Estimate, interval: Interval | None, counts: Counts, note: str) -> str:
    if estimate.value is not None:
        return note if interval else f"{note} No interval below {TOO_FEW_PATIENTS} patients in a task.".strip()
    if counts.responses or not any(counts.statuses.values()):
        return note or "Undefined: no case enters its denominator, or the answers do not vary."
    if counts.statuses[Status.UNGRADED]:
        return "Not graded yet."
    if counts.statuses[Status.NOT_CHOSEN]:
        return "Left out of grading."
    if counts.statuses[Status.NO_REFERENCE] == sum(counts.statuses.values()):
        return "No reference to score against."
    return note or "Nothing to count."
