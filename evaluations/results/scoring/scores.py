"""The one long table of scores. The pages and the exports are views of it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from annotations.studies.models import Field
from evaluations.results.scoring.combined import cached_scoring
from evaluations.results.scoring.evidence import OUTSTANDING, Entrant, Evidence, Replies, Status
from evaluations.results.scoring.measures import Source, distinct, omissions, tally
from evaluations.results.scoring.plans import ScoringPlan, panels, plan_task
from evaluations.stats.estimates import Estimate, average
from evaluations.stats.intervals import Interval, Intervals, Withheld
from evaluations.stats.samples import Bools, Floats, Ints

SCORE = "score"
ITEM_WEIGHTED = "score_item_weighted"
FALLBACK = "No label has enough support, so this is the mean over all labels."
ONE_PERSON = "One clinician cannot speak for others, so the interval allows only for cases."
_IN_THE_FIELDS_UNIT = ("mae", "run_mae_sd", "within_case_sd")
_ONE_IN_A_TASK = "One of its tasks has only one clinician, who cannot speak for others."
_OF_ONE_FIELD = ("bias", "lower_limit", "upper_limit")
_STATUSES = list(Status)


@dataclass(frozen=True)
class Counts:
    patients: int
    cases: int
    items: int
    responses: int
    """These four count what entered the value."""
    statuses: dict[Status, int]
    """These count all of the model's replies, whether they entered it or not."""
    inferred: int = 0
    """The responses that entered the value with an answer read from prose, which no person has confirmed."""
    clinicians: int = 0
    """For a group, the people whose answers entered the value."""

    @property
    def outstanding(self) -> int:
        return sum(self.statuses[status] for status in OUTSTANDING)


@dataclass(frozen=True)
class Coverage:
    """One model's replies to one task. Every array has a row for each."""

    run: int
    patient: Ints
    case: Ints
    item: Ints
    person: Ints
    status: Ints
    used: Bools
    inferred: Bools

    @classmethod
    def of(cls, replies: Replies, entrant: Entrant) -> Self:
        rows = replies.rows_of[entrant]
        unknown = np.zeros(len(rows), np.intp), np.zeros(len(rows), bool), np.zeros(len(rows), bool)
        places = (each[rows] for each in (replies.patient, replies.case, replies.item, replies.person))
        patient, case, item, person = places
        return cls(replies.runs[entrant], patient, case, item, person, *unknown)

    @property
    def people(self) -> Ints:
        """For each answer of a group that entered the value, who gave it."""
        return self.person[self.used & (self.person > 0)]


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
    withheld: Withheld | None = None
    """Why it has a value and no interval."""


@dataclass(frozen=True)
class _Result:
    """A score that still has its draws, so that it can enter a mean."""

    estimate: Estimate
    coverage: list[Coverage]
    note: str = ""
    positives: int | None = None


@dataclass(frozen=True)
class _TaskScore:
    """A task's score from one source, for each model."""

    slug: str
    dimension: str
    source: Source
    results: dict[Entrant, _Result]


def compute_scores(evidence: Evidence) -> list[Score]:
    """Model by model: the overall score, the dimensions, and then each task from its score down to its labels."""
    tasks = [cached_scoring(replies, _score_task, evidence) for replies in evidence.tasks]
    means = _wider_results([primary for _, primaries in tasks for primary in primaries])
    wider = [_finish(key, result, evidence.scope.intervals) for key, result in means]
    return sorted(wider + [score for scores, _ in tasks for score in scores], key=lambda score: score.key.entrant)


def primary_scores(evidence: Evidence) -> list[Score]:
    """The tasks' scores and their means, as `compute_scores` has them, without the work on all the other metrics."""
    plans = {plan.replies: plan for plan in (cached_scoring(each, _primary_plan, evidence) for each in evidence.tasks)}
    found = compute_scores(replace(evidence, all_tasks=list(plans), plans=plans))
    return [score for score in found if score.key.metric == SCORE]


def weighted_scores(
    evidence: Evidence, weights: Mapping[tuple[str, Source], float], metric: str, source: Source
) -> list[Score]:
    """Each model's weighted mean of the scores of these tasks, each from its source, under the name `metric`."""
    of_tasks = (each for replies in evidence.tasks for each in cached_scoring(replies, _score_task, evidence)[1])
    results, slugs = {(each.slug, each.source): each.results for each in of_tasks}, {slug for slug, _ in weights}
    scores = []
    for entrant in sorted({each for replies in evidence.tasks if replies.task.slug in slugs for each in replies.runs}):
        parts = {slug: results.get((slug, own), {}).get(entrant) for slug, own in weights}
        _, mean = next(_means_of_tasks(parts, (), list(weights.values())))
        scores.append(_finish(Key(*entrant, "", "", "", "", metric, source), mean, Intervals.CLUSTERED))
    return scores


def _primary_plan(evidence: Evidence, replies: Replies) -> ScoringPlan:
    copy = replace(replies)  # It has none of the original's cached scores.
    primaries = [replace(each, replies=copy) for each in plan_task(evidence, replies).primaries]
    return ScoringPlan(copy, [measure for each in primaries for measure in each.measures], primaries)


def _score_task(evidence: Evidence, replies: Replies) -> tuple[list[Score], list[_TaskScore]]:
    plan, task, intervals = plan_task(evidence, replies), replies.task, evidence.scope.intervals
    primaries = [_TaskScore(task.slug, task.dimension, primary.source, {}) for primary in plan.primaries]
    scores = []
    for entrant in replies.runs:
        results = _task_results(plan, entrant, evidence.weights)
        for primary in primaries:
            if result := results.get(("", "", SCORE, primary.source)):
                primary.results[entrant] = replace(result, estimate=result.estimate.settled())
        for key, result in results.items():
            scores.append(
                _finish(Key(entrant.model, entrant.condition, task.dimension, task.slug, *key), result, intervals)
            )
    return scores, primaries


def _task_results(plan: ScoringPlan, entrant: Entrant, weights: Floats) -> dict[tuple[str, str, str, Source], _Result]:
    """By field, label, metric and source."""
    replies, rows = plan.replies, plan.replies.rows_of[entrant]
    of_fields, whole = {}, Coverage.of(replies, entrant)
    parts: dict[tuple[str, Source], dict[Field, _Result]] = defaultdict(dict)
    for measure in plan.measures:
        sample, status = measure.sample[rows], measure.status[rows]
        if not (measure.always or sample.counted.any()):
            continue
        names = measure.labels.names if measure.labels and measure.needs_reference else []
        true = sample.counted & (sample.truth == 1)
        positives = {name: distinct(replies.case[rows[true[:, n]]]) for n, name in enumerate(names)}
        inferred = replies.inferred(measure.field)[rows]
        for figure in measure.figures_of(replies.group_of(entrant), sample, weights):
            coverage = replace(whole, status=status, used=figure.used, inferred=inferred & figure.used)
            result = _Result(figure.estimate, [coverage], figure.note, positives.get(figure.label))
            of_fields[measure.field.slug, figure.label, figure.metric, measure.source] = result
            if not (figure.label or figure.metric in _OF_ONE_FIELD):
                parts[figure.metric, measure.source][measure.field] = result

    means = {
        ("", "", metric, source): _mean_of_fields(fields)
        for (metric, source), fields in parts.items()
        if metric not in _IN_THE_FIELDS_UNIT or len({field.unit for field in fields}) == 1
    }
    leading = {}
    for primary in plan.primaries:
        if not (mean := means.get(("", "", primary.metric, primary.source))):
            continue
        falls_back = primary.falls_back and mean.estimate.value is not None
        note = f"{FALLBACK} {mean.note}".strip() if falls_back else mean.note
        leading["", "", SCORE, primary.source] = _Result(mean.estimate.times(primary.factor), mean.coverage, note)
    return leading | means | of_fields


def _mean_of_fields(fields: dict[Field, _Result]) -> _Result:
    results = list(fields.values())
    estimates = {field.slug: result.estimate for field, result in fields.items()}
    coverage = across_fields([result.coverage[0] for result in results])
    note = results[0].note if len(results) == 1 else omissions(estimates)
    return _Result(average(list(estimates.values())), [coverage], note)


def _wider_results(tasks: list[_TaskScore]) -> Iterator[tuple[Key, _Result]]:
    """Means over the tasks for which any model has a score, in the study and in each dimension."""
    entrants = sorted({entrant for task in tasks for entrant in task.results})
    for dimension in dict.fromkeys(["", *(task.dimension for task in tasks)]):
        within = [task for task in tasks if dimension in ("", task.dimension)]
        scored = [task for task in within if any(each.estimate.value is not None for each in task.results.values())]
        for source, members in panels(scored).items():
            unscored = {task.slug for task in within} - {task.slug for task in members}
            for entrant in entrants:
                parts = {task.slug: task.results.get(entrant) for task in members}
                for metric, result in _means_of_tasks(parts, sorted(unscored)):
                    yield Key(*entrant, dimension, "", "", "", metric, source), result


def _means_of_tasks(
    tasks: dict[str, _Result | None], unscored: Sequence[str], weights: Sequence[float] = ()
) -> Iterator[tuple[str, _Result]]:
    results = [result for result in tasks.values() if result]
    coverage = [result.coverage[0] for result in results]
    if lacking := [slug for slug, result in tasks.items() if result is None or result.estimate.value is None]:
        blank = _Result(average([]), coverage, f"No score for: {', '.join(lacking)}.")
        yield from ((SCORE, blank), (ITEM_WEIGHTED, blank))
        return
    estimates = [result.estimate for result in results]
    note = f"Leaves out tasks that no model has a score for: {', '.join(unscored)}." if unscored else ""
    yield SCORE, _Result(average(estimates, weights), coverage, note)
    yield ITEM_WEIGHTED, _Result(average(estimates, [count([part]).items for part in coverage]), coverage, note)


def _finish(key: Key, result: _Result, intervals: Intervals) -> Score:
    estimate, counts = result.estimate, count(result.coverage)
    patients = min((distinct(part.patient[part.used]) for part in result.coverage), default=0)
    found = estimate.interval_or_reason(intervals, patients, counts.patients)
    interval, withheld = (None, found) if isinstance(found, Withheld) else (found, None)
    is_drawn = interval is not None and intervals not in estimate.closed_forms and not estimate.influence
    is_alone = estimate.value is not None and any(distinct(part.people) == 1 for part in result.coverage)
    note = result.note
    if is_alone:
        note = f"{note} {ONE_PERSON if counts.clinicians == 1 else _ONE_IN_A_TASK}".strip()
    return Score(
        key=key,
        value=estimate.value,
        interval=interval,
        runs=sorted({part.run for part in result.coverage}),
        counts=counts,
        positives=result.positives,
        undefined_draws=int(estimate.undefined.sum()) if is_drawn else None,
        note=_explain(estimate, withheld, counts, note),
        withheld=withheld,
    )


def _explain(estimate: Estimate, withheld: Withheld | None, counts: Counts, note: str) -> str:
    if estimate.value is not None:
        return f"{note} {withheld.reason}".strip() if withheld else note
    if counts.responses or not any(counts.statuses.values()):
        return note or "Undefined: no case enters its denominator, or the answers do not vary."
    if counts.statuses[Status.UNGRADED]:
        return "Not graded yet."
    if counts.statuses[Status.NOT_CHOSEN]:
        return "Left out of grading."
    if counts.statuses[Status.NO_REFERENCE] == sum(counts.statuses.values()):
        return "No reference to score against."
    return note or "Nothing to count."


def across_fields(parts: Sequence[Coverage]) -> Coverage:
    status, used = np.max([part.status for part in parts], axis=0), np.any([part.used for part in parts], axis=0)
    return replace(parts[0], status=status, used=used, inferred=np.any([part.inferred for part in parts], axis=0))


def count(tasks: Sequence[Coverage]) -> Counts:
    patients = distinct(*(part.patient[part.used] for part in tasks))
    cases = distinct(*(part.case[part.used] for part in tasks))
    items = distinct(*(part.item[part.used] for part in tasks))
    statuses = tally([part.status for part in tasks], len(_STATUSES))
    responses = sum(int(np.count_nonzero(part.used)) for part in tasks)
    inferred = sum(int(np.count_nonzero(part.inferred)) for part in tasks)
    by_status, people = dict(zip(_STATUSES, statuses.tolist(), strict=True)), distinct(*(part.people for part in tasks))
    return Counts(patients, cases, items, responses, by_status, inferred, people)
