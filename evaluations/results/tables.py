"""The score tables as they are exported: their columns, and one mapping per row. None is a blank cell."""

from collections.abc import Callable, Iterable, Mapping

from annotations.studies.definitions import Kind
from annotations.studies.models import Study
from evaluations.grading.models.judging import Judge
from evaluations.results.agreement import compute_agreement
from evaluations.results.comparisons import compute_comparisons
from evaluations.results.derived import derived_now
from evaluations.results.evidence import Status
from evaluations.results.leaderboard import leaderboards
from evaluations.results.raters.judging import validate
from evaluations.results.raters.readers import score_readers
from evaluations.results.scope import Scope
from evaluations.results.scores import ITEM_WEIGHTED, SCORE, Key, compute_scores
from evaluations.stats.intervals import Interval

Table = tuple[list[str], Iterable[Mapping[str, object]]]

_LIMITS = ["ci_low", "ci_high"]


def scores(study: Study, scope: Scope) -> Table:
    statuses = sorted(Status, key=lambda status: status == Status.NO_REFERENCE)
    columns = [*Key._fields, "value", *_LIMITS, "ci_method", "run", "n_patients", "n_cases", "n_responses"]
    columns += [*(f"n_{status.name.lower()}" for status in statuses), "n_positive", "undefined_draws", "note"]
    rows = [
        (
            *map(str, score.key),
            score.value,
            *_limits(score.interval),
            score.interval.method if score.interval else "",
            ";".join(map(str, score.runs)),
            score.counts.patients,
            score.counts.cases,
            score.counts.responses,
            *(score.counts.statuses[status] for status in statuses),
            score.positives,
            score.undefined_draws,
            score.note,
        )
        for score in derived_now(study, scope, compute_scores)
    ]
    return _table(columns, rows)


def leaderboard(study: Study, scope: Scope) -> Table:
    found = derived_now(study, scope, compute_scores)
    scored = {score.key.task for score in found}
    tasks = [task for task in study.tasks.all() if task.slug in scored]
    dimensions = [name for name in dict.fromkeys(task.dimension for task in tasks) if name]
    columns = ["rank", "model", "condition", "source", SCORE, *_LIMITS, ITEM_WEIGHTED]
    columns += [*(f"dimension:{name}" for name in dimensions), *(f"task:{task.slug}" for task in tasks)]
    columns += ["n_cases", "n_outstanding"]
    rows = []
    for source, standings in leaderboards(found).items():
        for standing in standings:
            overall = standing.overall
            others = [standing.item_weighted, *map(standing.dimensions.get, dimensions)]
            others += [standing.tasks.get(task.slug) for task in tasks]
            rows.append(
                (
                    standing.rank,
                    *standing.entrant,
                    source.value,
                    overall and overall.value,
                    *_limits(overall.interval if overall else None),
                    *(score and score.value for score in others),
                    overall and overall.counts.cases,
                    overall and overall.counts.outstanding,
                )
            )
    return _table(columns, rows)


def comparisons(study: Study, scope: Scope) -> Table:
    """Always by patient: no protocol has a pooled form of these."""
    columns = ["model_a", "model_b", "condition_a", "condition_b", "task", "field", "metric", "source"]
    columns += ["difference", *_LIMITS, "p", "p_holm", "n_cases", "interim"]
    rows = [
        (
            *(each.first.model, each.second.model, each.first.condition, each.second.condition),
            *(each.task, each.field, each.metric, each.source.value),
            *(each.difference, *_limits(each.interval), each.p, each.p_holm, each.cases, each.interim),
        )
        for each in derived_now(study, scope, compute_comparisons)
    ]
    return _table(columns, rows)


def agreement(study: Study, scope: Scope) -> Table:
    """Always by patient, like comparisons."""
    columns = ["task", "field", "label", "rater_a", "rater_b", "metric", "value", *_LIMITS, "n_cases"]
    columns += ["n_subjects", "note"]
    rows = [
        (
            *(each.field.task.slug, each.field.slug, each.label, *each.raters, each.metric),
            *(each.value, *_limits(each.interval), each.cases, each.subjects, each.note),
        )
        for each in derived_now(study, scope, compute_agreement)
    ]
    return _table(columns, rows)


def judge_agreement(study: Study, scope: Scope) -> Table:
    """Over all tasks and then, if several have text, task by task."""
    columns = ["judge", "task", "side", "grader", "model", "condition", "metric", "value", *_LIMITS]
    columns += ["n_cases", "n_responses", "note"]
    judge = Judge.objects.in_order(study).first()
    slugs = list(study.tasks.filter(fields__kind=Kind.TEXT).distinct().values_list("slug", flat=True))
    rows = [
        (
            *(judge.name if judge else "", task, check.side, check.grader, *(check.entrant or ("", "")), metric),
            *(found.value, *_limits(found.interval), check.cases, check.responses, found.note),
        )
        for task in ["", *(slugs if len(slugs) > 1 else ())]
        for check in derived_now(study, scope, validate, task)
        for metric, found in check.figures.items()
    ]
    return _table(columns, rows)


def reader_scores(study: Study, scope: Scope) -> Table:
    columns = ["reader", "model", "condition", "task", "field", "label", "metric", "value", *_LIMITS]
    columns += ["n_cases", "n_helped", "note"]
    rows = [
        (
            *(("", *each.entrant) if each.entrant.condition else (each.entrant.model, "", "")),
            *(each.field.task.slug, each.field.slug, each.label, each.metric, each.value, *_limits(each.interval)),
            *(each.cases, each.helped if not each.entrant.condition else None, each.note),
        )
        for each in derived_now(study, scope, score_readers)
    ]
    return _table(columns, rows)


def _limits(interval: Interval | None) -> tuple[float | None, float | None]:
    return (interval.low, interval.high) if interval else (None, None)


def _table(columns: list[str], rows: Iterable[Iterable[object]]) -> Table:
    return columns, [dict(zip(columns, row, strict=True)) for row in rows]


SCORE_TABLES: dict[str, Callable[[Study, Scope], Table]] = {
    "scores": scores,
    "comparisons": comparisons,
    "agreement": agreement,
    "judge-agreement": judge_agreement,
    "reader-scores": reader_scores,
    "leaderboard": leaderboard,
}
