"""The part of a report that has to be computed. It is cached, and a large study's is left to a worker."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from annotations.studies.definitions import spell_out
from annotations.studies.models import Field, Study
from evaluations.results.derived import derived_now
from evaluations.results.figures.catalogue import chart_now, study_charts
from evaluations.results.figures.charts import Chart
from evaluations.results.figures.drawing.images import draw
from evaluations.results.figures.material import Wanted
from evaluations.results.glossary import OF_JUDGES, OF_PANELS, in_words, many, source_name
from evaluations.results.report import scores
from evaluations.results.report.document import (
    Block,
    Footnotes,
    Heading,
    Picture,
    ToAdd,
    estimate,
    listing,
    name_of,
    prose,
    section,
    table,
)
from evaluations.results.report.sealing import Seals
from evaluations.results.scoring.agreement import Agreement, compute_agreement
from evaluations.results.scoring.comparisons import Results, compute_results
from evaluations.results.scoring.evidence import OUTSTANDING, Evidence, Status
from evaluations.results.scoring.judging import GRADER, JUDGE, validate
from evaluations.results.scoring.measures import ALL_LABELS, Source
from evaluations.results.scoring.scope import Scope, subgroups_of
from evaluations.results.scoring.scores import FALLBACK, SCORE, compute_scores, leaderboards
from evaluations.stats.intervals import FEW_PATIENTS, TOO_FEW_PATIENTS, Intervals
from evaluations.stats.resampling import DRAWS, EXACT_UP_TO

_SUBGROUP_KEYS = ("sex", "gender", "age", "site")
_MOST_SUBGROUPS = 6
_AGREEMENT = {name: OF_PANELS[name] for name in ("raw_agreement", "fleiss_kappa", "gwet_ac1", "icc", "icc_one_way")}
_INTERVALS = {
    "wilson_effective_n": "Proportions have Wilson intervals at the effective sample size under clustering.",
    "wilson_pooled": "Proportions have pooled Wilson intervals, which count every response as independent.",
    "t_pooled": "Mean absolute errors have pooled t intervals, which count every response as independent.",
    "cluster_bootstrap": f"Bootstrap intervals are the percentiles of {DRAWS:,} seeded draws of patients.",
}


@dataclass(frozen=True)
class Findings:
    methods: list[Block]
    results: list[Block]
    appendix: list[Block]
    incomplete: list[str]
    cautions: list[str]


def find(evidence: Evidence) -> Findings:
    study, scope = evidence.study, evidence.scope
    results, seals = derived_now(study, scope, compute_results), Seals(study)
    appendices = {
        "results by label": list(scores.two_by_two(study, scope, results)),
        "metrics": scores.definitions(results),
    }
    return Findings(
        list(statistics(study, scope, results)),
        list(_results(study, scope, results, seals)),
        [block for name, own in appendices.items() if own for block in (section(f"Appendix: {name}"), *own)],
        list(_incomplete(results)),
        list(_cautions(scope, results)),
    )


def _results(study: Study, scope: Scope, results: Results, seals: Seals) -> Iterator[Block]:
    yield section("Results")
    yield from _agreement(study, scope, seals)
    if not any(score.value is not None for score in results.scores):
        yield prose("There are no scores yet.")
        return
    yield Heading(text="Overall")
    yield from scores.overall_scores(results, seals)
    yield from scores.differences(results)
    yield from scores.task_scores(results, seals)
    if any(score.key.source == Source.JUDGE for score in results.scores):
        yield from _judge_against_people(study, scope)
    yield from _subgroups(study, scope)
    if figures := list(_figures(study, scope, results, seals)):
        yield from [section("Figures"), *figures]


def _agreement(study: Study, scope: Scope, seals: Seals) -> Iterator[Block]:
    """The whole panel's. The mean over all labels stands in where no label has enough support."""
    by_field: dict[Field, dict[str, Agreement]] = defaultdict(dict)
    for each in derived_now(study, scope, compute_agreement):
        if not (any(each.raters) or each.label) and each.metric.removesuffix(ALL_LABELS) in _AGREEMENT:
            by_field[each.field][each.metric] = each
    rows, notes = [], Footnotes()
    for field, found in by_field.items():
        cells = []
        for metric, term in _AGREEMENT.items():
            own, wider = found.get(metric), found.get(metric + ALL_LABELS)
            shown = wider if own and own.value is None and wider and wider.value is not None else own
            note = shown and (seals.note(shown.note) if shown is own else FALLBACK)
            cells.append(notes.add(estimate(shown.value, shown.interval, term.scale), note or "") if shown else "")
        name = "\n".join(dict.fromkeys((field.name, field.task.name)))
        cases = max(each.cases for each in found.values())
        rows.append([name, "Graders" if field.is_text else "Readers", *cells, f"{cases:,}"])
    if rows:
        note = notes.after("From blind work. For graders, kappa is on key points and the ICC on the rubric’s marks.")
        columns = ["Field", "Among", *(term.name for term in _AGREEMENT.values()), "Cases"]
        yield Heading(text="Agreement before adjudication")
        yield from table("Agreement among readers and among graders", columns, rows, 2, note)


def _judge_against_people(study: Study, scope: Scope) -> Iterator[Block]:
    checks = [check for check in derived_now(study, scope, validate) if check.side != GRADER]
    yield Heading(text="The judge against people")
    if not any(check.side == JUDGE for check in checks):
        yield prose("The judge is not validated: no reply that it graded is in a blind sample graded by people.")
        return
    rows = (
        [
            name_of(check.entrant) if check.entrant else "All models",
            "Judge and people" if check.side == JUDGE else "People",
            *(
                estimate(found.value, found.interval, term.scale) if (found := check.figures.get(name)) else ""
                for name, term in OF_JUDGES.items()
            ),
            f"{check.responses:,}",
        ]
        for check in checks
    )
    columns = ["Replies of", "Between", *(term.name for term in OF_JUDGES.values()), "Replies"]
    note = "F1 and kappa are on verdicts, covered or not. A difference is the judge’s minus people’s, out of 100."
    yield from table("Agreement of the judge with people", columns, rows, 2, note)


def _subgroups(study: Study, scope: Scope) -> Iterator[Block]:
    """Only the usual ones. A value that few cases share could point to a patient, and would have no interval."""
    tables: list[Block] = []
    for key, sizes in subgroups_of(study).items():
        groups = [group for group, size in sizes.items() if size >= TOO_FEW_PATIENTS]
        if key.casefold() not in _SUBGROUP_KEYS or not 1 < len(groups) <= _MOST_SUBGROUPS:
            continue
        cells: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        for n, group in enumerate(groups):
            for source, standings in leaderboards(derived_now(study, scope.within(group), compute_scores)).items():
                for each in standings:
                    if each.overall and each.overall.value is not None:
                        graded = "" if source == Source.REFERENCE else source_name(source)
                        cells[graded, name_of(each.entrant)][n] = scores.written(each.overall)
        columns = ["Model", "Source", *(f"{group.title}\n{many(sizes[group], 'case')}" for group in groups)]
        rows = ([name, by, *(row.get(n, "") for n in range(len(groups)))] for (by, name), row in sorted(cells.items()))
        note = f"Exploratory. Subgroups may differ in their tasks. Those under {TOO_FEW_PATIENTS} cases are left out."
        tables += table(f"Overall score by {spell_out(key).lower()}", columns, rows, 2, note)
    if tables:
        yield from [Heading(text="Subgroups"), *tables]


def _figures(study: Study, scope: Scope, results: Results, seals: Seals) -> Iterator[Block]:
    # Words that are drawn cannot be sealed, so curves named by the items' own options are left out.
    own = [task for task in results.tasks if task.items.exclude(options=[]).exists()]
    worded = [
        chart_now(study, scope, Wanted(name, task.slug, field.slug))
        for task in own
        for field in task.field_list
        for name in ("roc", "precision_recall")
    ]
    for chart in study_charts(study, scope):
        if chart not in worded:
            shown = Chart.model_validate(seals.struck_out(chart.model_dump(mode="json"))) if own else chart
            yield Picture(caption=shown.caption, alt=shown.alt, svg=draw(shown, "svg").decode())


def _outstanding(results: Results) -> dict[Source, dict[str, Counter[Status]]]:
    """By source and task."""
    found: dict[Source, dict[str, Counter[Status]]] = defaultdict(lambda: defaultdict(Counter))
    for score in results.scores:
        if score.key.metric == SCORE and score.key.task and score.key.source != Source.COMBINED:
            found[score.key.source][score.key.task].update({s: score.counts.statuses[s] for s in OUTSTANDING})
    return found


def _incomplete(results: Results) -> Iterator[str]:
    """People often grade only a sample of what a judge does, so a task is as complete as its fullest source."""
    outstanding = _outstanding(results).values()
    fullest = (
        min((tasks[task.slug] for tasks in outstanding if task.slug in tasks), key=Counter.total, default=Counter())
        for task in results.tasks
    )
    if missing := in_words(sum(fullest, Counter[Status]()), OUTSTANDING):
        yield f"Responses are missing from the scores: {missing}."
    scored = {score.key.task for score in results.scores if score.key.metric == SCORE and score.value is not None}
    if unscored := listing(task.name for task in results.tasks if task.slug not in scored):
        yield f"There is no score yet for {unscored}."
    if not results.tasks:
        yield "No model has answered yet."


def _cautions(scope: Scope, results: Results) -> Iterator[str]:
    few = {
        score.key.task
        for score in results.scores
        if score.key.metric == SCORE and score.value is not None and score.counts.patients < FEW_PATIENTS
    }
    if names := listing(task.name for task in results.tasks if task.slug in few):
        yield f"Scores rest on fewer than {FEW_PATIENTS} patients in {names}, so their intervals may be too narrow."
    outstanding = _outstanding(results)
    for source in (Source.HUMAN, Source.JUDGE) if Source.JUDGE in outstanding else ():
        if ungraded := sum(statuses[Status.UNGRADED] for statuses in outstanding.get(source, {}).values()):
            yield f"The scores {source_name(source).lower()} leave out {many(ungraded, 'ungraded response')}."
    if scope.intervals == Intervals.POOLED:
        yield "Intervals are pooled. They are too narrow where a patient has several cases or there are repeats."
    if scope.blind:
        yield "The results are of blind work only. The flow of cases and the methods count all work."


def statistics(study: Study, scope: Scope, results: Results) -> Iterator[Block]:
    defined = [score for score in results.scores if score.value is not None]
    if not defined:
        return
    methods = {score.interval.method for score in defined if score.interval}
    metrics, sources = {score.key.metric for score in defined}, {score.key.source for score in defined}
    weight = study.recall_weight
    yield Heading(text="Statistics")
    yield prose(
        "Repeats are averaged within an item, and then items. A task’s score is its primary metric out of 100.",
        "Overall and dimension scores weigh tasks equally; the item-weighted score is given too. A model that lacks a "
        "task has no overall score."
        if len(results.tasks) > 1
        else "",
        f"The composite is {weight:g} × key-point recall + {1 - weight:g} × holistic quality."
        if "composite" in metrics
        else "",
        f"Means over labels take those with at least {study.min_support} cases both with and without them; “all "
        "labels” takes every label in the references."
        if any(metric.endswith(ALL_LABELS) for metric in metrics)
        else "",
        "Grades that were not blind, and references made where a read was not, are left out of the results."
        if scope.blind
        else "",
    )
    yield prose(
        "Intervals are 95%. Unless pooled, they take the patient as the sampling unit, with all their cases, fields "
        f"and repeats, and none is given below {TOO_FEW_PATIENTS} patients.",
        *(sentence for method, sentence in _INTERVALS.items() if method in methods),
        "Combined estimates correct the judge’s mean by people’s grades of a sample (prediction-powered inference), "
        "with t intervals for single figures."
        if Source.COMBINED in sources
        else "",
        "Intervals on a judge’s scores do not include the judge’s bias." if Source.JUDGE in sources else "",
        "Ratings are Bradley-Terry, from graders’ preferences, centred on 1000." if "rating" in metrics else "",
    )
    if results.comparisons:
        yield prose(
            "Models are compared in pairs on the items that both have, and each condition with the clean one. "
            "Two-sided p values come from swapping whole patients between the two: in every pattern up to "
            f"{EXACT_UP_TO} patients, and otherwise in {DRAWS:,} random ones.",
            "For combined estimates they come from the estimate’s standard error."
            if Source.COMBINED in sources
            else "",
            "Holm’s correction spans the pairs of one score, source and pair of conditions. A difference that is not "
            "significant does not show equivalence.",
        )
    yield ToAdd(
        text="Whether the primary score and this analysis were fixed beforehand, any protocol or registration, and "
        "how often results were looked at during the study."
    )
