"""The figures that list estimates with their intervals."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from string import ascii_lowercase

from annotations.studies.definitions import spell_out
from evaluations.results.figures.charts import Axis, Forest, ForestRow, RowGroup
from evaluations.results.figures.material import (
    UNDEFINED,
    FigureOutline,
    Material,
    Wanted,
    axis_of,
    best_first,
    listed,
    value_of,
    why_undefined,
    written,
)
from evaluations.results.glossary import POINTS, Scale, p_value
from evaluations.results.lookup import Scores
from evaluations.results.scoring.comparisons import Comparison, Conclusion, compute_results
from evaluations.results.scoring.evidence import NON_ANSWERS, Entrant
from evaluations.results.scoring.ranking import ON_SHARED_ITEMS
from evaluations.results.scoring.scope import parts_of
from evaluations.results.scoring.scores import SCORE, Score
from evaluations.runs.models import CLEAN

_COUNTS = ("Cases", "Patients", "Non-\nanswers")
_ESTIMATE = "Estimate (95% CI)"
_IN_THE_FIELDS_UNIT = ("mae", "run_mae_sd", "bias", "lower_limit", "upper_limit", "within_case_sd")
_LETTERS = (
    "Models that share a letter do not differ clearly (paired test, Holm-adjusted p ≥ 0.05), "
    "which does not show them to be equivalent."
)
_MOST_PAIRS_NAMED = 3


def leaderboard(material: Material, wanted: Wanted) -> FigureOutline | None:
    if not (scores := material.headline(wanted)):
        return None
    metric, groups, lettered = material.term_of(scores), [], False
    placings, comparisons = material.placings(scores), _comparisons(material, scores)
    scores = {entrant: placings[entrant].shared or score for entrant, score in scores.items()}
    for condition, title, members in _by_condition(scores, wanted):
        ranked = [entrant for entrant in material.by_rank(members) if placings[entrant].rank]
        letters = shared_letters(ranked, comparisons) if len(ranked) > 1 else {}
        rows = []
        for entrant, score in material.by_rank(members).items():
            row = _row(material, entrant, score, metric.scale, condition)
            if entrant in letters:
                row = row.model_copy(update={"cells": (*row.cells, letters[entrant])})
            elif score.value is not None and entrant not in ranked:
                row = ForestRow(
                    name=row.name, mark=row.mark, value=None, text=f"Not ranked. {placings[entrant].reason}"
                )
            rows.append(row)
        groups.append(RowGroup(title=title, rows=rows))
        lettered |= bool(letters)
    notes = [f"Bars are {material.interval_method}.", *[_LETTERS] * lettered, *material.caveats(scores.values())]
    notes += [ON_SHARED_ITEMS] * any(placing.shared for placing in placings.values())
    notes += _on_graders([each for pair, each in comparisons.items() if set(pair) <= scores.keys()])
    notes += _on_verdicts(
        material,
        [each for (a, b), each in comparisons.items() if a.condition == b.condition and {a, b} <= scores.keys()],
    )
    columns = ("Score (95% CI)", *_COUNTS, *["Group"] * lettered)
    plot = Forest(axis=axis_of(metric), columns=columns, groups=groups, notes=notes)
    caption = f"Models from the highest score down. {metric.meaning}"
    return FigureOutline("Leaderboard", material.subject(wanted, scores.values()), caption, plot)


def intervals(material: Material, wanted: Wanted) -> FigureOutline | None:
    name = wanted.metric or SCORE
    if not (scores := material.find(wanted, name)):
        return None
    metric, field, task = material.term_of(scores), material.field(wanted), material.tasks.get(wanted.task)
    is_accuracy = (task.primary_metric if task and name == SCORE else name) == "accuracy"
    baselines = material.find(wanted, "majority_baseline") if is_accuracy else {}
    floors = {e: s.value * (100 if name == SCORE else 1) for e, s in baselines.items() if s.value is not None}
    groups = [
        RowGroup(
            title=title,
            rows=[_row(material, e, score, metric.scale, condition, floors.get(e)) for e, score in members.items()],
        )
        for condition, title, members in _by_condition(scores, wanted)
    ]
    notes = [f"Bars are {material.interval_method}."]
    if floors:
        levels = {metric.scale.write(floor) for floor in floors.values()}
        level = f" ({levels.pop()})" if len(levels) == 1 else ""
        notes.append(f"The upright stroke is the majority baseline{level}: always giving the most common answer.")
    axis = axis_of(metric)
    if name in _IN_THE_FIELDS_UNIT:
        axis = Axis(title=f"{metric.name} ({field.unit})" if field and field.unit else metric.name, span=(0,))
    plot = Forest(
        axis=axis,
        columns=(_ESTIMATE, *_COUNTS),
        groups=groups,
        line=0 if name in ("gap", "bias") else None,
        notes=notes + material.caveats(scores.values()),
    )
    caption = f"{metric.meaning} Overlapping intervals are not a test of a difference."
    return FigureOutline(f"{metric.name} by model", material.subject(wanted, scores.values()), caption, plot)


def robustness(material: Material, wanted: Wanted) -> FigureOutline | None:
    if not (scores := material.headline(wanted._replace(condition=""))):
        return None
    comparisons, groups, drawn = _comparisons(material, scores), [], []
    for clean, score in best_first(scores).items():
        others = [e for e in scores if e.model == clean.model and e != clean and wanted.condition in ("", CLEAN, e[1])]
        if clean.condition == CLEAN and others:
            level = "undefined" if score.value is None else POINTS.write(score.value)
            rows = [_change(material, scores[e], comparisons.get((e, clean))) for e in sorted(others)]
            groups.append(RowGroup(title=f"{material.name(clean)} (clean: {level})", rows=rows))
            drawn += [score, *(scores[entrant] for entrant in others)]
    if not groups:
        return None
    shown = {score.key.entrant for score in drawn}
    paired = [each for (one, other), each in comparisons.items() if one.model == other.model and one in shown]
    plot = Forest(
        axis=Axis(title="Change in score from the clean condition", span=(-5, 5)),
        columns=("Change (95% CI)", "Cases", "Holm p"),
        groups=groups,
        line=0,
        notes=[
            "Paired differences, with 95% intervals clustered by patient.",
            *material.caveats(drawn),
            *_on_graders(paired),
            *_on_verdicts(material, paired),
        ],
    )
    caption = "Each condition’s score minus the same model’s clean score, on the cases that it answered under both."
    return FigureOutline(
        "Robustness by condition", material.subject(wanted._replace(condition=""), drawn), caption, plot
    )


def subgroups(material: Material, wanted: Wanted) -> FigureOutline | None:
    scores = best_first(material.headline(wanted))
    if not scores or not (members := parts_of(material.study, material.scope, wanted.by)):
        return None
    metric, source = material.term_of(scores), next(iter(scores.values())).key.source

    def plot() -> Forest:
        rows: dict[Entrant, list[ForestRow]] = {entrant: [] for entrant in scores}
        remarks: dict[str, list[str]] = defaultdict(list)
        for subgroup in members:
            scope = material.scope.narrowed_to(subgroup)
            within = Material(material.study, scope, material.get(compute_results, scope=scope))
            own = within.scores(wanted._replace(field="", label=""), SCORE, source)
            for entrant in scores:
                row = _row(material, entrant, own.get(entrant), metric.scale, wanted.condition)
                rows[entrant].append(row.model_copy(update={"name": subgroup.title}))
            for note in within.caveats(own.values()):
                remarks[note].append(subgroup.title)
        groups = [RowGroup(title=material.name(entrant, wanted.condition), rows=rows[entrant]) for entrant in scores]
        notes = [f"Bars are {material.interval_method}. Subgroups are exploratory."]
        # Each subgroup has its own labels and gaps, so a note that is not true of all says whose it is.
        notes += [note if len(of) == len(members) else f"In “{listed(of)}”: {note}" for note, of in remarks.items()]
        return Forest(axis=axis_of(metric), columns=(_ESTIMATE, *_COUNTS), groups=groups, notes=notes)

    subject = material.subject(wanted, scores.values())
    caption = f"{metric.meaning} It is computed separately within each subgroup."
    return FigureOutline(f"{metric.name} by {spell_out(wanted.by).lower()}", subject, caption, plot)


def _on_verdicts(material: Material, pairs: Sequence[Comparison]) -> list[str]:
    """The pairs that are not significant for another reason than an interval that includes 0."""
    notes = []
    for verdict, words in (
        (Conclusion.BEFORE_CORRECTION, "Different only before the correction for many pairs"),
        (Conclusion.UNTESTED, "Not tested, for too few patients in common"),
    ):
        if named := [
            f"{material.name(each.first)} and {material.name(each.second)}" for each in pairs if each.verdict == verdict
        ]:
            notes.append(f"{words}: {'; '.join(named) if len(named) <= _MOST_PAIRS_NAMED else f'{len(named)} pairs'}.")
    return notes


def shared_letters(
    ranked: Sequence[Entrant], comparisons: dict[tuple[Entrant, Entrant], Comparison]
) -> dict[Entrant, str]:
    """Two models share a letter unless they differ clearly (Piepho's insert-and-absorb method, 2004)."""
    groups = {frozenset(ranked)}
    for first, second in combinations(ranked, 2):
        found = comparisons.get((first, second)) or comparisons.get((second, first))
        if found and found.is_significant:
            split = {g - {one} if {first, second} <= g else g for g in groups for one in (first, second)}
            groups = {group for group in split if not any(group < other for other in split)}
    ordered = sorted(groups, key=lambda group: sorted(map(ranked.index, group)))
    names = [ascii_lowercase[n % 26] + "′" * (n // 26) for n in range(len(ordered))]
    return {e: "".join(name for name, group in zip(names, ordered, strict=True) if e in group) for e in ranked}


def _on_graders(comparisons: Sequence[Comparison]) -> list[str]:
    pairs = [f"{each.first.title} against {each.second.title}" for each in comparisons if each.different_graders]
    return [f"Different graders, whose strictness may explain the difference: {listed(pairs)}."] if pairs else []


def _by_condition(scores: Scores, wanted: Wanted) -> list[tuple[str, str, Scores]]:
    """Each condition, with the title that it needs if the figure's own does not name it."""
    conditions = sorted({entrant.condition for entrant in scores}, key=lambda name: (name != CLEAN, name))
    titled = conditions != [wanted.condition or CLEAN]
    return [
        (name, f"Condition: {name}" * titled, best_first({e: s for e, s in scores.items() if e.condition == name}))
        for name in conditions
    ]


def _comparisons(material: Material, scores: Scores) -> dict[tuple[Entrant, Entrant], Comparison]:
    key = next(iter(scores.values())).key
    return {
        (each.first, each.second): each
        for each in material.results.comparisons
        if (each.task, each.source, each.field) == (key.task, key.source, "")
    }


def _row(
    material: Material,
    entrant: Entrant,
    score: Score | None,
    scale: Scale,
    condition: str,
    baseline: float | None = None,
) -> ForestRow:
    name, mark = material.name(entrant, condition), material.mark(entrant)
    if not (score and (value := value_of(score.value, score.interval))):
        return ForestRow(name=name, mark=mark, value=None, text=why_undefined(score))
    non_answers = sum(score.counts.statuses[status] for status in NON_ANSWERS)
    cells = tuple(f"{count:,}" for count in (score.counts.cases, score.counts.patients, non_answers))
    return ForestRow(name=name, mark=mark, value=value, text=written(value, scale), cells=cells, baseline=baseline)


def _change(material: Material, score: Score, comparison: Comparison | None) -> ForestRow:
    name, mark = score.key.condition, material.mark(score.key.entrant)
    if not (comparison and (value := value_of(comparison.difference, comparison.interval))):
        reason = why_undefined(score) if score.value is None else f"{UNDEFINED}. No case is scored under both."
        return ForestRow(name=name, mark=mark, value=None, text=reason)
    p = p_value(comparison.p_holm)
    return ForestRow(name=name, mark=mark, value=value, text=written(value, POINTS), cells=(f"{comparison.cases:,}", p))
