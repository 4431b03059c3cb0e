"""The protocol and the planned analysis, as the report gives them."""

from collections.abc import Iterator

from annotations.studies.models import Study
from evaluations.results.glossary import POINTS, SIGNED, many, p_value
from evaluations.results.lookup import any_value
from evaluations.results.planning.analysis import EXPLORATORY, Analysis, lacking
from evaluations.results.planning.protocol import history, terms_of
from evaluations.results.report.document import (
    CITE,
    Block,
    Heading,
    estimate,
    in_main_text,
    in_prose,
    name_of,
    p_in_prose,
    prose,
    table,
)
from evaluations.results.report.scores import verdict_cell
from evaluations.results.scoring.comparisons import Comparison
from evaluations.results.scoring.scores import ONE_PERSON


def protocol(study: Study) -> Iterator[Block]:
    if not (steps := history(study)):
        return
    version = steps[-1].version
    terms = terms_of(study, version.protocol, version)
    yield Heading(text="Protocol")
    yield prose(f"The study has a protocol in ecgreview, with {many(len(steps), 'version')}{CITE}.")
    yield from table("The protocol in force", ["Part", "As planned"], ([k, "; ".join(v)] for k, v in terms.items()), 2)
    rows = ([step.title, step.timing, " ".join(step.changes), step.version.reason] for step in steps)
    yield from table("Its history", ["Version", "When", "Changes", "Reason"], rows, 4)


def results(analysis: Analysis, answer: str) -> Iterator[Block]:
    yield Heading(text="Planned analysis")
    yield prose(
        analysis.outcome and f"The primary outcome was fixed in the protocol{CITE}. {analysis.outcome}",
        answer if any_value(analysis.scores) else "",
        analysis.stopping,
        *analysis.warnings,
    )
    rows = (
        [
            name_of(score.key.entrant),
            estimate(score.value, score.interval, POINTS),
            f"{score.counts.cases:,}",
            lacking(score),
            score.note,
        ]
        for score in analysis.scores
    )
    yield from in_main_text(table("Primary outcome", ["Model", "Score", "Cases", "Still missing", "Note"], rows))
    if analysis.comparisons:
        yield prose(
            f"The protocol planned {many(len(analysis.comparisons), 'comparison')}{CITE}.",
            *map(_in_words, analysis.comparisons),
        )
    tests = (
        [
            name_of(each.first),
            name_of(each.second),
            estimate(each.difference, each.interval, SIGNED),
            f"{each.margin:g}" if each.margin else "",
            p_value(each.p, ""),
            p_value(each.p_holm, ""),
            f"{each.cases:,}",
            "yes" * each.interim,
            verdict_cell(each),
            "different" * each.different_graders,
        ]
        for each in analysis.comparisons
    )
    note = "On the items that both have. Holm’s correction spans these comparisons alone. Intervals are not corrected."
    if any(each.margin for each in analysis.comparisons):
        note += (
            " With a margin, p tests that A is worse than B by that much. It is twice the one-sided p, so it is below "
            "0.05 exactly when the interval lies above minus the margin."
        )
    columns = ["A", "B", "A − B", "Margin", "p", "p (Holm)", "Cases", "Interim", "Verdict", "Graders"]
    yield from in_main_text(table("Planned comparisons", columns, tests, 2, note))
    yield prose(EXPLORATORY)


def _in_words(pair: Comparison) -> str:
    test = "" if pair.p_holm is None else f", {p_in_prose(pair.p_holm)} after Holm’s correction"
    margin = f", with a margin of {pair.margin:g}" if pair.margin else ""
    return (
        f"{pair.first.title} minus {pair.second.title} was {in_prose(pair.difference, pair.interval, SIGNED)}"
        f"{margin}{test}{' (interim)' * pair.interim}.{f' {ONE_PERSON}' * pair.one_person}"
    )
