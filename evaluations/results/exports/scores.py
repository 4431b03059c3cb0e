"""The tables of scores as they are exported: their columns, and one mapping per row. None is a blank cell."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, fields

from annotations.studies.definitions import Kind
from annotations.studies.models import Study
from evaluations.grading.judge.models import Judge
from evaluations.results.derived import derived_now
from evaluations.results.descriptions import most_missed
from evaluations.results.encoder_board import AREAS, MEANS, EncoderBoard, entries_by_field
from evaluations.results.glossary import on_few_labels
from evaluations.results.planning.analysis import Analysis, analyse
from evaluations.results.scoring.agreement import compute_agreement, score_readers
from evaluations.results.scoring.assistance import compute_assistance
from evaluations.results.scoring.clinicians import SECONDS, still_answering, workloads
from evaluations.results.scoring.comparisons import compute_comparisons, compute_results
from evaluations.results.scoring.evidence import Status
from evaluations.results.scoring.graders import ALL_MODELS, compute_graders
from evaluations.results.scoring.judging import validate
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.outdated import find_outdated, why_outdated
from evaluations.results.scoring.patients import Characteristic, describe_patients
from evaluations.results.scoring.prevalence import Finding, reference_findings
from evaluations.results.scoring.ranking import leaderboards
from evaluations.results.scoring.scope import EVERYTHING, Scope, split_note
from evaluations.results.scoring.scores import ITEM_WEIGHTED, ONE_PERSON, SCORE, Key, compute_scores
from evaluations.stats.intervals import Interval

Table = tuple[list[str], Iterable[Mapping[str, object]]]

_LIMITS = ["ci_low", "ci_high"]
_BY_PEOPLE = (Source.HUMAN, Source.COMBINED)
_PLACE = ["model", "condition", "training_percent", "task", "field"]


def scores(study: Study, scope: Scope) -> Table:
    statuses = sorted(Status, key=lambda status: status == Status.NO_REFERENCE)
    columns = [*Key._fields, "value", *_LIMITS, "ci_method", "run", "n_patients", "n_cases", "n_responses"]
    columns += [
        *(f"n_{status.name.lower()}" for status in statuses),
        "n_positive",
        "undefined_draws",
        "note",
        "n_inferred",
    ]
    outdated, analysis, has_groups = find_outdated(study), _analysis(study, scope), study.groups.exists()
    columns += ["n_clinicians"] * has_groups
    rows = [
        (
            *map(str, score.key),
            score.value,
            *_limits(score.interval),
            score.interval.method if score.interval else str(score.withheld or ""),
            ";".join(map(str, score.runs)),
            score.counts.patients,
            score.counts.cases,
            score.counts.responses,
            *(score.counts.statuses[status] for status in statuses),
            score.positives,
            score.undefined_draws,
            f"{why_outdated(outdated, score.key.entrant, score.key.task)} {score.note}".strip(),
            score.counts.inferred,
            *[score.counts.clinicians or None] * has_groups,
        )
        for score in (*(analysis.scores if analysis else ()), *derived_now(study, scope, compute_scores))
    ]
    return _table(columns, rows)


def leaderboard(study: Study, scope: Scope) -> Table:
    results = derived_now(study, scope, compute_results)
    scored = {score.key.task for score in results.scores}
    tasks = [task for task in study.tasks.all() if task.slug in scored]
    dimensions = [name for name in dict.fromkeys(task.dimension for task in tasks) if name]
    columns = ["rank", "model", "condition", "source", SCORE, *_LIMITS, ITEM_WEIGHTED]
    columns += [*(f"dimension:{name}" for name in dimensions), *(f"task:{task.slug}" for task in tasks)]
    columns += ["n_cases", "n_outstanding", "shared_score", "n_shared_items", "note"]
    has_groups = study.groups.exists()
    columns += ["n_clinicians", SECONDS] * has_groups
    rows, remarks = [], [*on_few_labels(results), split_note(study, scope)]
    for source, standings in leaderboards(results.scores, results.placings).items():
        of_source = [results.basis.sentence(source), results.basis.left_out] * (source in _BY_PEOPLE)
        for standing in standings:
            overall = standing.overall
            shared = (standing.shared or overall) if standing.rank else None
            work = results.workload(standing.entrant)
            others = [standing.item_weighted, *map(standing.dimensions.get, dimensions)]
            alone = [ONE_PERSON] * bool(work and work.clinicians == 1)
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
                    shared and shared.value,
                    shared and shared.counts.items,
                    " ".join(filter(None, [standing.reason, *of_source, *remarks, *alone])),
                    *[work and work.clinicians, work and work.mean_seconds] * has_groups,
                )
            )
    return _table(columns, rows)


def comparisons(study: Study, scope: Scope) -> Table:
    """Always by patient: no protocol has a pooled form of these."""
    columns = ["model_a", "model_b", "condition_a", "condition_b", "task", "field", "metric", "source"]
    columns += ["difference", *_LIMITS, "p", "p_holm", "n_cases", "interim", "different_graders", "conclusion"]
    has_groups, answering = study.groups.exists(), still_answering(study)
    columns += ["out_of_date", *["one_clinician"] * has_groups]
    found, analysis = derived_now(study, scope, compute_comparisons), _analysis(study, scope)
    if analysis:
        columns += ["analysis", "margin"]
        listed = {frozenset((each.first, each.second)) for each in found if each.planned}
        others = [e for e in analysis.comparisons if e.margin or frozenset((e.first, e.second)) not in listed]
        found = sorted(found + others, key=lambda each: not each.planned)
    rows = [
        (
            *(each.first.model, each.second.model, each.first.condition, each.second.condition),
            *(each.task, each.field, each.metric, each.source.value),
            *(each.difference, *_limits(each.interval), each.p, each.p_holm, each.cases),
            each.interim or not answering.keys().isdisjoint((each.first.model, each.second.model)),
            each.different_graders,
            each.verdict.value,
            each.out_of_date,
            *[each.one_person] * has_groups,
            *(("planned" if each.planned else "exploratory", each.margin) if analysis else ()),
        )
        for each in found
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
    judge = Judge.objects.in_order(study, scope.is_development).first()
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


def graders(study: Study, scope: Scope) -> Table:
    found = [each for each in derived_now(study, scope, compute_graders) if each.entrant != ALL_MODELS]
    metrics = list(dict.fromkeys(metric for each in found for metric in each.means))
    columns = ["grader", "model", "condition", "task", "source", "n_grades", *metrics]
    columns += ["n_shared", "recall_difference", "mark_difference"]
    rows = [
        (
            *(each.grader, *each.entrant, each.task, each.source, each.grades, *map(each.means.get, metrics)),
            *(each.shared, each.recall_difference, each.mark_difference),
        )
        for each in found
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


def groups(study: Study, scope: Scope) -> Table:
    columns = ["group", "assisted", "model", "condition", "task", "n_clinicians", "n_cases", "fewest_cases"]
    columns += ["most_cases", SECONDS, *_LIMITS, "median_seconds"]
    rows = [
        (
            *(each.side.group, each.side.assisted, *each.entrant, each.task, each.clinicians, each.cases),
            *(*each.cases_each, each.mean_seconds, *_limits(each.interval), each.median_seconds),
        )
        for each in derived_now(study, scope, workloads)
    ]
    return _table(columns, rows)


def assistance(study: Study, scope: Scope) -> Table:
    columns = ["group", "design", "task", "metric", "source", "value", *_LIMITS, "p"]
    columns += [name for arm in ("unaided", "assisted") for name in (arm, f"{arm}_ci_low", f"{arm}_ci_high")]
    columns += ["n_changed", "n_answers", "n_cases", "n_clinicians", "note"]
    rows = [
        (
            *(each.group, each.design, each.task, each.metric, each.source.value),
            *(each.effect.value, *_limits(each.effect.interval), each.p),
            *(cell for arm in (each.unaided, each.assisted) for cell in (arm.value, *_limits(arm.interval))),
            *(each.changed, each.answers, each.cases, each.clinicians, each.note),
        )
        for each in derived_now(study, scope, compute_assistance)
    ]
    return _table(columns, rows)


def patients(study: Study, scope: Scope) -> Table:
    found = derived_now(study, scope, describe_patients)
    return _table([each.name for each in fields(Characteristic)], map(astuple, found))


def findings(study: Study, scope: Scope) -> Table:
    found = derived_now(study, scope, reference_findings)
    return _table([each.name for each in fields(Finding)], map(astuple, found))


def missed_key_points(study: Study, scope: Scope) -> Table:
    columns = ["task", "field", "key_point", "critical", "source", "n_cases", "n_replies", "n_missed", "percent"]
    columns += ["n_contradicted", "n_non_answers"]
    rows = [
        (
            *(each.point.field.task.slug, each.point.field.slug, each.point.text, each.critical, each.source.value),
            *(each.cases, each.replies, each.missed, each.percent, each.contradicted, each.unanswered),
        )
        for each in most_missed(study, scope)
    ]
    return _table(columns, rows)


def _analysis(study: Study, scope: Scope) -> Analysis | None:
    return derived_now(study, scope, analyse) if study.protocol_versions.in_force() else None


def _limits(interval: Interval | None) -> tuple[float | None, float | None]:
    return (interval.low, interval.high) if interval else (None, None)


def _table(columns: list[str], rows: Iterable[Iterable[object]]) -> Table:
    return columns, [dict(zip(columns, row, strict=True)) for row in rows]


def areas(study: Study, scope: Scope = EVERYTHING) -> Table:
    """A blank label is a mean over labels. `against_random` is about the task's score, and stands on those rows."""
    columns = [*_PLACE, "label", "metric", "value", "ci_low", "ci_high", "prevalence", "n_positive", "n_cases"]
    columns += ["n_patients", "n_draws", "against_random", "note", "out_of_date"]
    rows = []
    for field, entries in entries_by_field(study).items():
        board = EncoderBoard(field, entries, results := derived_now(study, scope, compute_results))
        support = {option.value: board.support(option.value) for option in field.options if not option.retired}
        wanted = [("", metric) for metric in MEANS] + [(label, metric) for label in support for metric in AREAS]
        for entry in entries:
            floors = [pair for pair in board.pairs if pair.first is entry and pair.against_floor]
            verdicts = "; ".join(f"{pair.second.entrant.model}: {pair.verdict}" for pair in floors)
            for label, metric in wanted:
                score = board.score(entry, metric, label)
                positives, cases = support.get(label, (None, score.counts.cases if score else 0))
                row = (
                    *(*entry.entrant, entry.percent, field.task.slug, field.slug, label, metric),
                    *(score and score.value, *_limits(score.interval if score else None)),
                    *(positives / cases if positives is not None and cases else None, positives, cases),
                    score and score.counts.patients,
                    sum(label not in fit.undefined for fit in entry.fits),
                    "" if label else verdicts,
                    entry.why_undefined(label) or (score and score.note),
                    why_outdated(results.outdated, entry.entrant, field.task.slug),
                )
                rows.append(row)
    return _table(columns, rows)


def fits(study: Study, scope: Scope = EVERYTHING) -> Table:
    """What validation chose, with a row for each draw and label. No scope changes that. A blank threshold is 0.5."""
    columns = [*_PLACE, "repeat", "seed", "n_training", "n_validation", "c", "label", "predicted", "threshold"]
    columns, outdated = [*columns, "out_of_date"], find_outdated(study)
    rows = [
        (
            *(*entry.entrant, entry.percent, field.task.slug, field.slug, fit.repeat),
            fit.probe.seed + fit.repeat - 1 if entry.percent not in (None, 100) else None,
            *(fit.training_cases, fit.validation_cases, fit.c),
            *(option.value, option.value not in fit.undefined, fit.thresholds.get(option.value)),
            why_outdated(outdated, entry.entrant, field.task.slug),
        )
        for field, entries in entries_by_field(study).items()
        for entry in entries
        for fit in entry.fits
        for option in field.options
        if not option.retired
    ]
    return _table(columns, rows)


SCORE_TABLES: dict[str, Callable[[Study, Scope], Table]] = {
    "scores": scores,
    "comparisons": comparisons,
    "agreement": agreement,
    "judge-agreement": judge_agreement,
    "graders": graders,
    "reader-scores": reader_scores,
    "leaderboard": leaderboard,
    "groups": groups,
    "assistance": assistance,
    "patients": patients,
    "reference-findings": findings,
    "missed-key-points": missed_key_points,
    "encoders": areas,
    "encoder-fits": fits,
}
