"""The report's tables of scores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil

from annotations.studies.models import Field, Study, Task
from evaluations.results.curves import confusions
from evaluations.results.derived import derived_now
from evaluations.results.evidence import ATTEMPTS, NON_ANSWERS, Entrant, Status
from evaluations.results.glossary import PERCENT, POINTS, Scale, in_words, source_name, term
from evaluations.results.latest import Results
from evaluations.results.leaderboard import leaderboards
from evaluations.results.measures import ALL_LABELS, MAJORITY_VOTE, Source
from evaluations.results.report.document import Block, Heading, prose, table
from evaluations.results.report.phrases import estimate, name_of, p_value
from evaluations.results.report.sealing import Seals
from evaluations.results.scope import Scope
from evaluations.results.scores import SCORE, Score

INTERVALS_NOTE = "95% intervals are under the estimates."
_MOST_MODELS_ACROSS = 6
_OF_A_LABEL = ("sensitivity", "specificity", "ppv", "npv")
_COUNTS = "Patients, cases, responses"


def written(score: Score | None, scale: Scale = POINTS) -> str:
    return estimate(score.value, score.interval, scale) if score else ""


def overall_scores(results: Results) -> Iterator[Block]:
    dimensions = [name for name in dict.fromkeys(task.dimension for task in results.tasks) if name]
    dimensions, several = dimensions if len(dimensions) > 1 else [], len(results.tasks) > 1
    for source, standings in leaderboards(results.scores).items():
        rows = (
            [
                name_of(each.entrant),
                str(each.rank or ""),
                written(each.overall),
                written(each.item_weighted) * several,
                *(written(each.dimensions.get(name)) for name in dimensions),
                _counts(each.overall) if each.overall else "",
            ]
            for each in standings
        )
        columns = ["Model", "Rank", "Overall", "Item-weighted", *dimensions, _COUNTS]
        note = f"Out of 100. {INTERVALS_NOTE} Ranks are within a condition, and do not say that a difference is real."
        yield from table(f"Overall scores: {source_name(source).lower()}", columns, rows, note=note)


def differences(results: Results) -> Iterator[Block]:
    by_source = defaultdict(list)
    for each in results.comparisons:
        if not (each.task or each.field):
            difference = estimate(each.difference, each.interval, Scale("+z.1f"))
            cells = [difference, p_value(each.p), p_value(each.p_holm), f"{each.cases:,}", "yes" * each.interim]
            by_source[each.source].append([name_of(each.first), name_of(each.second), *cells])
    for source, rows in by_source.items():
        columns = ["A", "B", "A − B", "p", "p (Holm)", "Cases", "Interim"]
        note = "On the items that both have. The comparisons table also gives each task’s."
        yield from table(f"Differences in overall score: {source_name(source).lower()}", columns, rows, 2, note)


def task_scores(results: Results, seals: Seals) -> Iterator[Block]:
    by_field: dict[tuple[str, str], list[Score]] = defaultdict(list)
    for score in results.scores:
        if not score.key.label:
            by_field[score.key.task, score.key.field].append(score)
    for task in results.tasks:
        own = [score for score in by_field[task.slug, ""] if score.key.metric == SCORE]
        yield Heading(text=task.name)
        if not own:
            yield prose("It has no score yet.")
        graded = {score.key.source for score in own} != {Source.REFERENCE}
        rows = (
            [
                name_of(score.key.entrant),
                source_name(score.key.source) * graded,
                in_words(score.counts.statuses, NON_ANSWERS) or "none",
                in_words(score.counts.statuses, (status for status in Status if status not in ATTEMPTS)) or "none",
                written(score),
                _counts(score),
            ]
            for score in sorted(own, key=lambda score: list(Source).index(score.key.source))
        )
        columns = ["Model", "Source", "Non-answers", "Left out", "Score", _COUNTS]
        yield from table(f"{task.name}: score", columns, rows, 4, f"{term(SCORE, task).meaning} {_notes(own, seals)}")
        for field in task.field_list:
            yield from _metrics(task, field, by_field[task.slug, field.slug], seals)


def _metrics(task: Task, field: Field, scores: Sequence[Score], seals: Seals) -> Iterator[Block]:
    """Metrics by models. One that no model has is left out, and so is an all-label mean that adds nothing."""
    found: dict[tuple[Source, str], dict[Entrant, Score]] = defaultdict(dict)
    for score in scores:
        found[score.key.source, score.key.metric][score.key.entrant] = score
    values = {key: [score.value for score in row.values()] for key, row in found.items()}
    shown = {
        (source, metric): found[source, metric]
        for (source, metric), row in values.items()
        if MAJORITY_VOTE not in metric
        and any(value is not None for value in row)
        and not (metric.endswith(ALL_LABELS) and row == values.get((source, metric.removesuffix(ALL_LABELS))))
    }
    entrants = sorted({entrant for row in shown.values() for entrant in row})
    parts = ceil(len(entrants) / _MOST_MODELS_ACROSS)
    for part in range(parts):
        some, rows = entrants[part * len(entrants) // parts : (part + 1) * len(entrants) // parts], []
        for (source, metric), row in shown.items():
            named = term(metric, task)
            name = named.name if source == Source.REFERENCE else f"{named.name}\n{source_name(source)}"
            rows.append([name, *(written(row.get(entrant), named.scale) for entrant in some)])
        notes = _notes([row[entrant] for row in shown.values() for entrant in some if entrant in row], seals)
        title = f"{task.name}: {field.name}{f' ({field.unit})' if field.unit else ''}{', continued' if part else ''}"
        yield from table(title, ["Metric", *map(name_of, some)], rows, note=notes)


def definitions(results: Results) -> list[Block]:
    tasks = {task.slug: task for task in results.tasks}
    used = dict.fromkeys((s.key.metric, s.key.task) for s in results.scores if s.key.field and s.value is not None)
    terms = (
        term(metric, tasks[task]) for metric, task in used if MAJORITY_VOTE not in metric and ALL_LABELS not in metric
    )
    return table("Metrics", ["Metric", "Meaning"], sorted({(each.name, each.meaning) for each in terms}), 2)


def two_by_two(study: Study, scope: Scope, results: Results) -> Iterator[Block]:
    """For the task's own labels that some reference has. Options that items bring are not diagnoses."""
    found = {(s.key.task, s.key.field, s.key.label, s.key.metric, s.key.entrant): s for s in results.scores}
    for task in results.tasks:
        for field in (field for field in task.field_list if field.options):
            matrices = derived_now(study, scope, confusions, task.slug, field.slug)
            rows = [
                [
                    option.title,
                    name_of(each.entrant),
                    *(f"{n:,}" for n in counts),
                    *(
                        written(found.get((task.slug, field.slug, option.value, m, each.entrant)), PERCENT)
                        for m in _OF_A_LABEL
                    ),
                ]
                for option in field.options
                for each in matrices
                if (counts := each.labels.get(option.value)) and counts[0] + counts[2]
            ]
            columns = ["Label", "Model", "TP", "FP", "FN", "TN", *(term(metric, task).name for metric in _OF_A_LABEL)]
            note = (
                "Each label against the rest. Counts are of responses, so every repeat counts, and a non-answer gives "
                "no label. Labels that no reference has are left out."
            )
            yield from table(f"{task.name}: {field.name}", columns, rows, 2, note)


def _counts(score: Score) -> str:
    return f"{score.counts.patients:,} / {score.counts.cases:,} / {score.counts.responses:,}"


def _notes(scores: Sequence[Score], seals: Seals) -> str:
    return " ".join(dict.fromkeys(seals.note(score.note) for score in scores if score.note))
