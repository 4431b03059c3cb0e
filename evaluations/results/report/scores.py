"""The report's tables of scores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from math import ceil

from annotations.studies.models import Study, Task
from evaluations.results.derived import derived_now
from evaluations.results.glossary import (
    PERCENT,
    POINTS,
    SIGNED,
    Scale,
    Term,
    in_words,
    on_few_labels,
    p_value,
    source_name,
    term,
    title_of,
)
from evaluations.results.lookup import ScoreAddress, ScoreIndex, Scores, any_value, grouped
from evaluations.results.report.document import Block, Footnotes, Heading, estimate, in_main_text, name_of, prose, table
from evaluations.results.report.sealing import Seals
from evaluations.results.scoring.comparisons import Comparison, Results
from evaluations.results.scoring.curves import confusions
from evaluations.results.scoring.evidence import ATTEMPTS, NON_ANSWERS, Status
from evaluations.results.scoring.graded import CATEGORY_RECALL, ERROR_RATE
from evaluations.results.scoring.graders import ALL_MODELS, DIFFERENT_GRADERS, Graded
from evaluations.results.scoring.measures import ALL_LABELS, MAJORITY_VOTE, Source
from evaluations.results.scoring.ranking import ON_SHARED_ITEMS, leaderboards
from evaluations.results.scoring.scope import Scope
from evaluations.results.scoring.scores import SCORE, Score

_BY_LABEL = {CATEGORY_RECALL: "Key-point recall", ERROR_RATE: "Error rate"}
_MOST_ACROSS = 7
_OF_A_LABEL = ("sensitivity", "specificity", "ppv", "npv")
_COUNTS = "Patients\n/ cases / responses"
_Row = tuple[str, Sequence[tuple[Score | None, Scale]]]


def written(score: Score | None, scale: Scale = POINTS) -> str:
    return estimate(score.value, score.interval, scale) if score else ""


class Cells(Footnotes):
    def __init__(self, seals: Seals) -> None:
        super().__init__()
        self.seals = seals

    def of(self, score: Score | None, scale: Scale = POINTS) -> str:
        return self.add(written(score, scale), self.seals.note(score.note)) if score else ""


def wide_table(
    title: str, headings: Sequence[str], rows: Sequence[_Row], seals: Seals, note: str = ""
) -> Iterator[Block]:
    """It is continued in further tables where it has too many columns for the page."""
    corner, *across = headings
    parts = ceil(len(across) / _MOST_ACROSS)
    for part in range(parts):
        some, cells = slice(part * len(across) // parts, (part + 1) * len(across) // parts), Cells(seals)
        shown = [[name, *(cells.of(*each) for each in row[some])] for name, row in rows]
        yield from table(title + ", continued" * bool(part), [corner, *across[some]], shown, note=cells.after(note))


def overall_scores(results: Results, seals: Seals, main: Source) -> Iterator[Block]:
    dimensions = [name for name in dict.fromkeys(task.dimension for task in results.tasks) if name]
    dimensions, several = dimensions if len(dimensions) > 1 else [], len(results.tasks) > 1
    for source, standings in leaderboards(results.scores, results.placings).items():
        cells = Cells(seals)
        rows = [
            [
                name_of(each.entrant) + "\nclinicians" * bool(results.workload(each.entrant)),
                str(each.rank or cells.add("none", seals.note(each.reason))),
                cells.of(each.shared),
                cells.of(each.overall),
                cells.of(each.item_weighted if several else None),
                *(cells.of(each.dimensions.get(name)) for name in dimensions),
                _counts(each.overall) if each.overall else "",
            ]
            for each in standings
        ]
        columns = ["Model", "Rank", "On shared items", "Overall", "Item-weighted", *dimensions, _COUNTS]
        note = "Out of 100, with 95% intervals. Ranks are within a condition, and are no test of a difference."
        note = " ".join([note, *[ON_SHARED_ITEMS] * any(each.shared for each in standings), *on_few_labels(results)])
        if any_value(each.overall for each in standings):
            made = table(f"Overall scores: {source_name(source).lower()}", columns, rows, note=cells.after(note))
            yield from in_main_text(made) if source == main else made


def verdict_cell(pair: Comparison) -> str:
    """For a table that calls the first of the pair A."""
    return pair.verdict_in_words.replace("First", "A") + "\none clinician" * pair.one_person


def differences(results: Results) -> Iterator[Block]:
    by_source = defaultdict(list)
    for each in results.comparisons:
        if not (each.task or each.field):
            difference = estimate(each.difference, each.interval, SIGNED)
            cells = [difference, p_value(each.p, ""), p_value(each.p_holm, ""), f"{each.cases:,}", "yes" * each.interim]
            cells.append(verdict_cell(each))
            cells.append("different" * each.different_graders)
            by_source[each.source].append([name_of(each.first), name_of(each.second), *cells])
    for source, rows in by_source.items():
        columns = ["A", "B", "A − B", "p", "p (Holm)", "Cases", "Interim", "Verdict", "Graders"]
        note = "On the items that both have. The comparisons table also gives each task’s."
        note += f" {DIFFERENT_GRADERS}" * any(row[-1] for row in rows)
        yield from table(f"Differences in overall score: {source_name(source).lower()}", columns, rows, 2, note)


def graders(results: Results, found: Sequence[Graded]) -> Iterator[Block]:
    """People are numbered, since a report leaves the study."""
    people = [each for each in found if each.source == Source.HUMAN and each.entrant != ALL_MODELS]
    numbers = {name: n for n, name in enumerate(sorted({each.grader for each in people}), 1)}
    if len(numbers) > 1:
        yield Heading(text="Who graded which model")
        for task in results.tasks:
            terms = {metric: term(metric, task) for metric in ("key_point_recall", task.rubric.metric)}
            rows = [
                [
                    *(f"Grader {numbers[each.grader]}", name_of(each.entrant), f"{each.grades:,}"),
                    *("" if (mean := each.means[metric]) is None else POINTS.write(mean) for metric in terms),
                ]
                for each in people
                if each.task == task.slug
            ]
            columns = ["Grader", "Model", "Grades", *(each.name for each in terms.values())]
            yield from table(f"{task.name}: the means of each grader’s grades", columns, rows, 2)


def task_scores(results: Results, seals: Seals) -> Iterator[Block]:
    shown = (score for score in results.scores if not score.key.label or score.key.metric in _BY_LABEL)
    by_field = grouped(shown, lambda score: (score.key.task, score.key.field, score.key.source))
    for task in results.tasks:
        blocks: list[Block] = []
        for source in Source:
            by = "" if source == Source.REFERENCE else f", {source_name(source).lower()}"
            own = [score for score in by_field[task.slug, "", source] if score.key.metric == SCORE]
            # Until people have graded enough, a combined score has nothing that its two parts do not say.
            if source != Source.COMBINED or any_value(own):
                blocks += _score(f"{task.name}: score{by}", task, own, Cells(seals))
            for field in task.field_list:
                name = "metrics" if len(task.field_list) == 1 else field.name
                title = f"{task.name}: {name}{f' ({field.unit})' if field.unit else ''}{by}"
                blocks += _metrics(title, task, by_field[task.slug, field.slug, source], seals)
        yield from [Heading(text=task.name), *(blocks or [prose("It has no score yet.")])]


def _score(title: str, task: Task, scores: Sequence[Score], cells: Cells) -> list[Block]:
    rows = [
        [
            name_of(score.key.entrant),
            in_words(score.counts.statuses, NON_ANSWERS) or "none",
            in_words(score.counts.statuses, (status for status in Status if status not in ATTEMPTS)) or "none",
            cells.of(score),
            _counts(score),
        ]
        for score in scores
    ]
    columns = ["Model", "Non-answers", "Left out", "Score", _COUNTS]
    return table(title, columns, rows, 3, cells.after(term(SCORE, task).meaning))


def _metrics(title: str, task: Task, scores: Sequence[Score], seals: Seals) -> Iterator[Block]:
    """Metrics by models. One that no model has is left out, and so is an all-label mean that adds nothing."""
    found: dict[str, Scores] = defaultdict(dict)
    labelled: dict[tuple[str, str], Scores] = defaultdict(dict)
    for score in scores:
        key = score.key
        (labelled[key.metric, key.label] if key.label else found[key.metric])[key.entrant] = score
    values = {metric: [score.value for score in row.values()] for metric, row in found.items()}
    shown = {
        metric: found[metric]
        for metric, row in values.items()
        if MAJORITY_VOTE not in metric
        and metric.removesuffix(ALL_LABELS) not in _OF_A_LABEL
        and any(value is not None for value in row)
        and not (metric.endswith(ALL_LABELS) and row == values.get(metric.removesuffix(ALL_LABELS)))
    }
    if shown.keys() <= {"answer_rate"}:  # The task's own table has the non-answers.
        return
    named = [(term(metric, task), row) for metric, row in shown.items()]
    named += [
        (Term(f"{_BY_LABEL[metric]}: {label}", term(metric, task).scale), row)
        for (metric, label), row in labelled.items()
        if any_value(row.values())
    ]
    entrants = sorted({entrant for row in shown.values() for entrant in row})
    rows = [(each.name, [(row.get(entrant), each.scale) for entrant in entrants]) for each, row in named]
    yield from wide_table(title, ["Metric", *map(name_of, entrants)], rows, seals)


def definitions(results: Results) -> list[Block]:
    tasks = {task.slug: task for task in results.tasks}
    used = dict.fromkeys((s.key.metric, s.key.task) for s in results.scores if s.key.field and s.value is not None)
    terms = (
        term(metric, tasks[task]) for metric, task in used if MAJORITY_VOTE not in metric and ALL_LABELS not in metric
    )
    return table("Metrics", ["Metric", "Meaning"], sorted({(each.name, each.meaning) for each in terms}), 2)


def two_by_two(study: Study, scope: Scope, results: Results) -> Iterator[Block]:
    """For the task's own labels that some reference has. Options that items bring are not diagnoses."""
    index = ScoreIndex(results.scores)
    for task in results.tasks:
        for field in (field for field in task.field_list if field.options):
            matrices, rows = derived_now(study, scope, confusions, task.slug, field.slug), []
            for option, each in product(field.options, matrices):
                if (counts := each.labels.get(option.value)) and counts[0] + counts[2]:
                    places = (ScoreAddress(task.slug, field.slug, option.value, metric) for metric in _OF_A_LABEL)
                    rates = (written(index.at(place).get(each.entrant), PERCENT) for place in places)
                    rows.append([option.title, name_of(each.entrant), *(f"{n:,}" for n in counts), *rates])
            people = " Each clinician’s answer counts too." * bool(results.workloads)
            columns = ["Label", "Model", "TP", "FP", "FN", "TN", *(term(metric, task).name for metric in _OF_A_LABEL)]
            note = (
                "Each label against the rest. Counts are of responses, so every repeat counts, and a non-answer gives "
                "no label. Labels that no reference has are left out."
            )
            yield from table(f"{title_of(field)}, by label", columns, rows, 2, note + people)


def _counts(score: Score) -> str:
    return f"{score.counts.patients:,} / {score.counts.cases:,} / {score.counts.responses:,}"
