"""The figures that are shaded tables."""

from collections import defaultdict

from evaluations.results.figures.charts import Axis, GridRow, HeatCell, HeatMap
from evaluations.results.figures.material import (
    FigureOutline,
    Material,
    Wanted,
    best_first,
    label_title,
    listed,
    sample_size,
    why_undefined,
)
from evaluations.results.glossary import POINTS
from evaluations.results.scoring.curves import NO_ANSWER, Confusion, confusions
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.scores import Score
from evaluations.runs.models import CLEAN

_NONE = HeatCell(text="n/a", shade=None)
_MOST_OPTIONS, _MOST_LABELS = 20, 80
_OUTCOMES = ["Present, found (TP)", "Present, missed (FN)", "Absent, given (FP)", "Absent, not given (TN)"]


def heat_map(material: Material, wanted: Wanted) -> FigureOutline | None:
    whole = material.one_source(wanted._replace(task="", field="", label=""))
    overall = material.headline(whole)
    tasks = {task: material.headline(one) for task, one in material.each_task(whole)}
    if len(tasks) < 2 or not any(tasks.values()):
        return None
    columns = [("Overall", overall)] * bool(overall) + [(task.name, scores) for task, scores in tasks.items()]
    entrants = dict.fromkeys([*material.by_rank(overall), *sorted({e for scores in tasks.values() for e in scores})])
    rows = [
        GridRow(
            name=material.name(entrant, wanted.condition),
            mark=material.mark(entrant),
            cells=[_score_cell(scores.get(entrant)) for _, scores in columns],
        )
        for entrant in entrants
    ]
    reasons = defaultdict(list)
    for task, scores in tasks.items():
        for score in map(scores.get, entrants):
            if score is None or score.value is None:
                reasons[why_undefined(score) if scores else "No model has a score yet."].append(task.name)
    drawn = [score for _, scores in columns for score in scores.values()]
    notes = [f"n/a in {listed(names)}: {reason}" for reason, names in reasons.items()]
    if any(score.value is None for score in overall.values()):
        notes.append("A model that lacks a task’s score has no overall score.")
    notes += material.caveats(drawn, intervals=False)
    key = Axis(title="Score: each task’s primary metric", span=(0, 100))
    plot = HeatMap(columns=[name for name, _ in columns], rows=rows, key=key, notes=notes)
    caption = "Each task’s primary metric, out of 100, and their mean. Tasks differ in metric and in difficulty."
    return FigureOutline("Scores by model and task", material.subject(whole, drawn), caption, plot)


def confusion(material: Material, wanted: Wanted) -> FigureOutline | None:
    """Of the model asked for, or else of the most accurate."""
    wanted, field = wanted._replace(label="", source=Source.REFERENCE), material.field(wanted)
    scores = [score for score in best_first(material.find(wanted, "accuracy")).values() if score.value is not None]
    if not (field and field.has_options and scores):
        return None
    score = min(scores, key=lambda each: each.key.condition != CLEAN)

    def plot() -> HeatMap | None:
        found = material.get(confusions, wanted.task, wanted.field)
        counts = next((each for each in found if each.entrant == score.key.entrant), None)
        if counts is None or not counts.options:
            return None
        titles = {option: label_title(field, option) for option in counts.options}
        notes = [
            f"Counts are responses, so each repeat counts: {sample_size([score])}.",
            *material.caveats([score], intervals=False),
        ]
        is_square = counts.cells and len(titles) <= _MOST_OPTIONS
        return _of_choice(counts, titles, notes) if is_square else _of_labels(counts, titles, notes)

    subject = [material.name(score.key.entrant, wanted.condition), *material.subject(wanted)]
    return FigureOutline(
        "Confusion matrix", subject, "How often each reference answer met each of the model’s answers.", plot
    )


def _of_choice(counts: Confusion, titles: dict[str, str], notes: list[str]) -> HeatMap:
    options = list(dict.fromkeys([*titles, *(o for pair in sorted(counts.cells) for o in pair if o != NO_ANSWER)]))
    answers = options + [NO_ANSWER] * any(given == NO_ANSWER for _, given in counts.cells)
    rows = [
        GridRow(name=titles.get(truth, truth), cells=_shares([counts.cells.get((truth, a), 0) for a in answers]))
        for truth in options
    ]
    return HeatMap(
        columns=[titles.get(answer, answer) or "No answer" for answer in answers],
        rows=rows,
        key=Axis(title="Share of the row", span=(0, 1), unit="percent"),
        column_title="Model’s answer",
        row_title="Reference",
        notes=notes,
    )


def _of_labels(counts: Confusion, titles: dict[str, str], notes: list[str]) -> HeatMap:
    commonest = sorted(counts.labels, key=lambda label: -counts.labels[label][0] - counts.labels[label][2])
    if len(commonest) > _MOST_LABELS:
        notes = [*notes, f"These are the {_MOST_LABELS} most common of {len(commonest):,} labels."]
    rows = [
        GridRow(name=titles[label], cells=_shares([tp, fn]) + _shares([fp, tn]))
        for label, (tp, fp, fn, tn) in counts.labels.items()
        if label in commonest[:_MOST_LABELS]
    ]
    key = Axis(title="Share of the responses where the label is present, or absent", span=(0, 1), unit="percent")
    return HeatMap(columns=_OUTCOMES, rows=rows, key=key, notes=[*notes, "A non-answer counts as giving no label."])


def _shares(counts: list[int]) -> list[HeatCell]:
    return [HeatCell(text=f"{count:,}", shade=count / sum(counts) if sum(counts) else None) for count in counts]


def _score_cell(score: Score | None) -> HeatCell:
    if score is None or score.value is None:
        return _NONE
    return HeatCell(text=POINTS.write(score.value), shade=min(max(score.value / 100, 0), 1))
