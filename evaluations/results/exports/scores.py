"""The tables of scores as they are exported: their columns, and one mapping per row. None is a blank cell."""

from collections.abc import Callable, Iterable, Mapping

from annotations.studies.definitions import Kind
from annotations.studies.models import Study
from evaluations.grading.models import Judge
from evaluations.results.derived import derived_now
from evaluations.results.encoder_board import AREAS, MEANS, EncoderBoard, entries_by_field
from evaluations.results.scoring.agreement import compute_agreement, score_readers
from evaluations.results.scoring.comparisons import compute_comparisons, compute_results
from evaluations.results.scoring.evidence import Status
from evaluations.results.scoring.judging import validate
from evaluations.results.scoring.scope import EVERYTHING, Scope
from evaluations.results.scoring.scores import ITEM_WEIGHTED, SCORE, Key, compute_scores, leaderboards
from evaluations.stats.intervals import Interval

Table = tuple[list[str], Iterable[Mapping[str, object]]]

_LIMITS = ["ci_low", "ci_high"]
_PLACE = ["model", "condition", "training_percent", "task", "field"]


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


def areas(study: Study) -> Table:
    """A blank label is a mean over labels. `against_random` is about the task's score, and stands on those rows."""
    columns = [*_PLACE, "label", "metric", "value", "ci_low", "ci_high", "prevalence", "n_positive", "n_cases"]
    columns += ["n_patients", "n_draws", "against_random", "note"]
    rows = []
    for field, entries in entries_by_field(study).items():
        board = EncoderBoard(field, entries, derived_now(study, EVERYTHING, compute_results))
        support = {option.value: board.support(option.value) for option in field.options if not option.retired}
        wanted = [("", metric) for metric in MEANS] + [(label, metric) for label in support for metric in AREAS]
        for entry in entries:
            floors = [pair for pair in board.pairs if pair.first is entry and pair.against_floor]
            verdicts = "; ".join(f"{pair.second.entrant.model}: {pair.verdict}" for pair in floors)
            for label, metric in wanted:
                score = board.score(entry, metric, label)
                limits = score.interval if score else None
                positives, cases = support.get(label, (None, score.counts.cases if score else 0))
                cells = (
                    *(*entry.entrant, entry.percent, field.task.slug, field.slug, label, metric),
                    *(score and score.value, limits and limits.low, limits and limits.high),
                    *(positives / cases if positives is not None and cases else None, positives, cases),
                    score and score.counts.patients,
                    sum(label not in fit.undefined for fit in entry.fits),
                    "" if label else verdicts,
                    entry.why_undefined(label) or (score and score.note),
                )
                rows.append(dict(zip(columns, cells, strict=True)))
    return columns, rows


def fits(study: Study) -> Table:
    """What validation chose, with a row for each draw and label. A blank threshold is 0.5."""
    columns = [*_PLACE, "repeat", "seed", "n_training", "n_validation", "c", "label", "predicted", "threshold"]
    rows = [
        (
            *(*entry.entrant, entry.percent, field.task.slug, field.slug, fit.repeat),
            fit.probe.seed + fit.repeat - 1 if entry.percent not in (None, 100) else None,
            *(fit.training_cases, fit.validation_cases, fit.c),
            *(option.value, option.value not in fit.undefined, fit.thresholds.get(option.value)),
        )
        for field, entries in entries_by_field(study).items()
        for entry in entries
        for fit in entry.fits
        for option in field.options
        if not option.retired
    ]
    return columns, [dict(zip(columns, row, strict=True)) for row in rows]
