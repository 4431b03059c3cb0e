"""The part of a report that has to be computed. It is cached, and a large study's is left to a worker."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from annotations.studies.definitions import spell_out
from annotations.studies.models import Field, Study
from evaluations.results.derived import derived_now
from evaluations.results.figures import journal
from evaluations.results.figures.catalogue import chart_now, study_charts
from evaluations.results.figures.charts import Chart
from evaluations.results.figures.material import Wanted
from evaluations.results.glossary import OF_JUDGES, OF_PANELS, in_words, many, source_name
from evaluations.results.lookup import any_value
from evaluations.results.planning.analysis import analyse
from evaluations.results.report import clinicians, headlines, planned, scores
from evaluations.results.report.document import (
    APPENDIX,
    CITE,
    Block,
    Footnotes,
    Heading,
    ReportFigure,
    ToAdd,
    estimate,
    in_prose,
    listing,
    name_of,
    prose,
    section,
    table,
)
from evaluations.results.report.sealing import Seals
from evaluations.results.scoring.agreement import Agreement, compute_agreement
from evaluations.results.scoring.clinicians import few_clinicians, still_answering
from evaluations.results.scoring.comparisons import Results, compute_results
from evaluations.results.scoring.evidence import OUTSTANDING, Evidence, Status
from evaluations.results.scoring.graders import compute_graders
from evaluations.results.scoring.judging import GRADER, JUDGE, validate
from evaluations.results.scoring.measures import ALL_LABELS, Source
from evaluations.results.scoring.ranking import LEAST_SHARED, MOST_LACKING, leaderboards, leading_source
from evaluations.results.scoring.scope import Scope, Splits, split_note, subgroups_of
from evaluations.results.scoring.scores import FALLBACK, SCORE, primary_scores
from evaluations.results.summary import summarise
from evaluations.runs.models import CLEAN
from evaluations.stats.intervals import FEW_PATIENTS, TOO_FEW_PATIENTS, TOO_FEW_POSITIVES, Intervals
from evaluations.stats.resampling import DRAWS

_SUBGROUP_KEYS = ("sex", "gender", "age", "site")
_MOST_SUBGROUPS = 6
_WITH_INTERVALS = "Each figure is followed by its 95% interval, where it has one."
_OF_DESIGN, _OF_OVERALL = ("design",), ("leaderboard", "dimensions")
_AGREEMENT = {name: OF_PANELS[name] for name in ("raw_agreement", "fleiss_kappa", "gwet_ac1", "icc", "icc_one_way")}
_INTERVALS = {
    "wilson_effective_n": "Proportions have Wilson intervals at the effective sample size under clustering.",
    "wilson_pooled": "Proportions have pooled Wilson intervals, which count every response as independent.",
    "t_pooled": "Mean absolute errors have pooled t intervals, which count every response as independent.",
    "wilson_rare_outcome": "Where one outcome is rare, they are widened by one more patient with that outcome and, "
    "for up to three events, by the Poisson limit of Brown, Cai and DasGupta.",
    "cluster_bootstrap": f"Other figures have score intervals, with Student’s t and the variance of {DRAWS:,} seeded "
    "bootstrap draws of patients, raised for small samples.",
    "readers_and_cases": "For a group of clinicians, intervals and comparisons treat both readers and cases as random "
    "(Obuchowski-Rockette, with Hillis’s degrees of freedom). The readers’ part of the variance is from leaving out "
    "one person at a time, so people need not share their cases. The variance is never less than that of cases alone.",
}


@dataclass(frozen=True)
class Findings:
    methods: list[Block]
    design: list[Block]
    """The figure of it, which the first paragraph of the methods cites."""
    cases: list[Block]
    results: list[Block]
    appendix: list[Block]
    incomplete: list[str]
    cautions: list[str]


NO_FINDINGS = Findings([], [], [], [], [], [], [])


def find(evidence: Evidence) -> Findings:
    study, scope = evidence.study, evidence.scope
    results, seals = derived_now(study, scope, compute_results), Seals(study)
    figures = list(_figures(study, scope, results, seals))
    is_scored = any_value(results.scores)
    appendices: dict[str, list[Block]] = {
        "results by task": [prose(_WITH_INTERVALS), *scores.task_scores(results, seals)] * is_scored,
        "results by label": list(scores.two_by_two(study, scope, results)),
        "definitions of the metrics": scores.definitions(results),
        "further figures": [*(each for each in figures if not each.main)],
    }
    return Findings(
        [*clinicians.methods(study, results), *planned.protocol(study), *statistics(study, scope, results)],
        [*_named(figures, _OF_DESIGN)],
        list(headlines.cases(study, scope, seals)),
        list(_results(study, scope, results, seals, figures)),
        [block for name, own in appendices.items() if own for block in (section(APPENDIX + name), *own)],
        list(_incomplete(results)),
        list(_cautions(study, scope, results)),
    )


def _named(figures: Sequence[ReportFigure], names: Sequence[str], others: bool = False) -> Iterator[ReportFigure]:
    """The main figures that have one of these names, or all the others."""
    return (each for each in figures if each.main and each.chart and (each.chart.name in names) != others)


def _results(
    study: Study, scope: Scope, results: Results, seals: Seals, figures: Sequence[ReportFigure]
) -> Iterator[Block]:
    answering = still_answering(study)
    if analysis := derived_now(study, scope, analyse):
        summary = summarise(results, scope, leading_source(results.scores), analysis=analysis, answering=answering)
        yield from planned.results(analysis, summary.lead.paragraph)
        yield section("Exploratory results")
    yield from _agreement(study, scope, seals)
    yield Heading(text="Overall performance")
    if not any_value(results.scores):
        yield prose("There are no scores yet.")
        return
    main = headlines.Headlines(results, seals, scope, answering)
    yield from main.overall()
    yield from scores.overall_scores(results, seals, main.source)
    yield from scores.differences(results)
    yield from _named(figures, _OF_OVERALL)
    yield from main.by_task()
    yield from _named(figures, _OF_DESIGN + _OF_OVERALL, others=True)
    yield from main.consistency()
    yield from main.texts(study, scope)
    yield from clinicians.findings(study, scope, results)
    yield from scores.graders(results, derived_now(study, scope, compute_graders))
    if any(score.key.source == Source.JUDGE for score in results.scores):
        yield from _judge_against_people(study, scope)
    yield from _subgroups(study, scope)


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
        yield prose(f"Agreement was measured for {many(len(rows), 'field')}{CITE}.", *_spread_of_agreement(by_field))
        yield from table("Agreement among readers and among graders", columns, rows, 2, note)


def _spread_of_agreement(by_field: dict[Field, dict[str, Agreement]]) -> Iterator[str]:
    for who, of_texts in (("readers", False), ("graders", True)):
        own = (found.get("fleiss_kappa") for field, found in by_field.items() if field.is_text == of_texts)
        if values := sorted(each.value for each in own if each and each.value is not None):
            low, high = map(_AGREEMENT["fleiss_kappa"].scale.write, (values[0], values[-1]))
            yield f"Among {who}, Fleiss’ kappa {f'was {low}' if low == high else f'ranged from {low} to {high}'}."


def _judge_against_people(study: Study, scope: Scope) -> Iterator[Block]:
    checks = [check for check in derived_now(study, scope, validate) if check.side != GRADER]
    yield Heading(text="The judge against people")
    if not any(check.side == JUDGE for check in checks):
        yield prose("The judge is not validated: no reply that it graded is in a blind sample graded by people.")
        return
    whole = next(check for check in sorted(checks, key=lambda check: bool(check.entrant)) if check.side == JUDGE)
    said = listing(
        f"{words} was {in_prose(found.value, found.interval, OF_JUDGES[name].scale)}"
        for name, words in (("cohen_kappa", "kappa on key points"), ("recall_bias", "its recall minus people’s"))
        if (found := whole.figures.get(name)) and found.value is not None
    )
    yield prose(
        f"The judge was compared with people on {many(whole.responses, 'reply', 'replies')}{CITE}.",
        said and f"Over these, {said}.",
    )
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
    for key, sizes in subgroups_of(study, scope.split).items():
        groups = [group for group, size in sizes.items() if size >= TOO_FEW_PATIENTS]
        if key.casefold() not in _SUBGROUP_KEYS or not 1 < len(groups) <= _MOST_SUBGROUPS:
            continue
        cells: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        for n, group in enumerate(groups):
            for source, standings in leaderboards(derived_now(study, scope.narrowed_to(group), primary_scores)).items():
                for each in standings:
                    if each.overall and each.overall.value is not None:
                        graded = "" if source == Source.REFERENCE else source_name(source)
                        cells[graded, name_of(each.entrant)][n] = scores.written(each.overall)
        columns = ["Model", "Source", *(f"{group.title}\n{many(sizes[group], 'case')}" for group in groups)]
        rows = ([name, by, *(row.get(n, "") for n in range(len(groups)))] for (by, name), row in sorted(cells.items()))
        note = f"Exploratory. Subgroups may differ in their tasks. Those under {TOO_FEW_PATIENTS} cases are left out."
        tables += table(f"Overall score by {spell_out(key).lower()}", columns, rows, 2, note)
    if tables:
        yield from [Heading(text="Scores by subgroup"), *tables]


def _figures(study: Study, scope: Scope, results: Results, seals: Seals) -> Iterator[ReportFigure]:
    # Words that are drawn cannot be sealed, so curves named by the items' own options are left out.
    own = [task for task in results.tasks if task.items.exclude(options=[]).exists()]
    worded = [
        chart_now(study, scope, Wanted(name, task.slug, field.slug))
        for task in own
        for field in task.field_list
        for name in ("roc", "precision_recall")
    ]
    charts = study_charts(study, scope)
    titles = Counter(chart.title for chart in charts)
    for chart in charts:
        if chart not in worded:
            shown = Chart.model_validate(seals.struck_out(chart.model_dump(mode="json"))) if own else chart
            svg, legend = journal.artwork(shown, ["svg"]).files["svg"].decode(), journal.legend(shown)
            subject = shown.subtitle.replace(" · ", "; ") * (titles[chart.title] > 1 and not chart.main)
            title = f"{shown.title} ({subject})" if subject else shown.title
            yield ReportFigure(title=title, caption=legend, alt=shown.alt, svg=svg, chart=shown, main=shown.main)


def _outstanding(results: Results) -> dict[Source, dict[str, Counter[Status]]]:
    """By source and task."""
    found: dict[Source, dict[str, Counter[Status]]] = defaultdict(lambda: defaultdict(Counter))
    for score in results.scores:
        if score.key.metric == SCORE and score.key.task and score.key.source != Source.COMBINED:
            found[score.key.source][score.key.task].update({s: score.counts.statuses[s] for s in OUTSTANDING})
    return found


def _incomplete(results: Results) -> Iterator[str]:
    """A sample that was drawn is due beside the judge's grades. Other tasks are as complete as their fullest source."""
    outstanding, fullest = _outstanding(results).values(), []
    for task in results.tasks:
        pick = max if task.slug in results.basis.sampled_tasks else min
        own = (tasks[task.slug] for tasks in outstanding if task.slug in tasks)
        fullest.append(pick(own, key=Counter.total, default=Counter()))
    if results.basis.warning:
        yield results.basis.warning
    if missing := in_words(sum(fullest, Counter[Status]()), OUTSTANDING):
        yield f"Responses are missing from the scores: {missing}."
    scored = {score.key.task for score in results.scores if score.key.metric == SCORE and score.value is not None}
    if unscored := listing(task.name for task in results.tasks if task.slug not in scored):
        yield f"There is no score yet for {unscored}."
    if not results.tasks:
        yield "No model has answered yet."


def _cautions(study: Study, scope: Scope, results: Results) -> Iterator[str]:
    if note := split_note(study, scope):
        yield note + " The flow of cases and the methods count the test cases." * (scope.split != Splits.TEST)
    yield from dict.fromkeys(f"{name_of(each.entrant)} is out of date. {each.reason}" for each in results.outdated)
    few = {
        score.key.task
        for score in results.scores
        if score.key.metric == SCORE and score.value is not None and score.counts.patients < FEW_PATIENTS
    }
    if names := listing(task.name for task in results.tasks if task.slug in few):
        yield f"Scores rest on fewer than {FEW_PATIENTS} patients in {names}, so their intervals may be too narrow."
    yield from few_clinicians(results.workloads)
    outstanding = _outstanding(results)
    for source in (Source.HUMAN, Source.JUDGE) if Source.JUDGE in outstanding else ():
        if ungraded := sum(statuses[Status.UNGRADED] for statuses in outstanding.get(source, {}).values()):
            yield f"The scores {source_name(source).lower()} leave out {many(ungraded, 'ungraded response')}."
    if any(each.different_graders for each in results.comparisons):
        yield "Some models had different graders, so a stricter grader may explain their differences."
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
        "In a group of clinicians, people’s answers are averaged within an item in the same way. They are not repeats, "
        "so a group has no majority vote and no consistency."
        if results.workloads
        else "",
        "Overall and dimension scores weigh tasks equally; the item-weighted score is given too. A model that lacks a "
        "task has no overall score."
        if len(results.tasks) > 1
        else "",
        f"Models are ranked on the items that they share. One that lacks over {MOST_LACKING:.0%} of the answers has no "
        f"rank, nor has one that would leave under {LEAST_SHARED:.0%} of a task shared."
        if results.comparisons
        else "",
        f"The composite is {weight:g} × key-point recall + {1 - weight:g} × holistic quality."
        if "composite" in metrics
        else "",
        f"Means over labels take those with at least {study.min_support} cases both with and without them; “all "
        "labels” takes every label in the references."
        if any(metric.endswith(ALL_LABELS) for metric in metrics)
        else "",
        "Grades and references that were not blind are left out of the results." if scope.blind else "",
    )
    yield prose(
        f"Intervals are 95%. {'Unless pooled, they' if scope.intervals == Intervals.POOLED else 'They'} take the "
        "patient as the sampling unit, with all their cases, fields and repeats, and none is given below "
        f"{TOO_FEW_PATIENTS} patients in a task.",
        f"F1, balanced accuracy, areas under curves and kappa have none where fewer than {TOO_FEW_POSITIVES} patients "
        f"have a label, or lack it. AUPRC needs {2 * TOO_FEW_POSITIVES} who have it. "
        "In a mean of F1, balanced accuracy or AUROC, a label needs only its share of that number."
        if any(field.has_options for task in results.tasks for field in task.field_list)
        else "",
        *(sentence for method, sentence in _INTERVALS.items() if method in methods),
        "Combined estimates correct the judge’s mean by people’s grades of a sample (prediction-powered inference). "
        "Each task and model has its own correction, with one slope for each metric, held within 0 to 1.5. Their "
        "intervals are Student’s, with Satterthwaite’s degrees of freedom for a mean of graded tasks. "
        + results.basis.sentence(Source.COMBINED)
        if Source.COMBINED in sources
        else "",
        results.basis.sentence(Source.HUMAN) if Source.HUMAN in sources else "",
        results.basis.left_out,
        "Intervals on a judge’s scores do not include the judge’s bias." if Source.JUDGE in sources else "",
        "Ratings are Bradley-Terry, from graders’ preferences, centred on 1000." if "rating" in metrics else "",
    )
    has_protocol = study.protocol_versions.in_force() is not None
    if results.comparisons:
        yield prose(
            "Models are compared in pairs on the items that both have.",
            "Each condition is compared with the clean one." * any(score.key.condition != CLEAN for score in defined),
            "A difference’s interval and its two-sided p value both come from Student’s t, with the standard error of "
            "paired bootstrap draws of patients and Satterthwaite’s degrees of freedom.",
            "For combined estimates they come from the estimate’s standard error."
            if Source.COMBINED in sources
            else "",
            "Holm’s correction spans the planned comparisons alone. In exploratory tables it spans"
            if has_protocol
            else "Holm’s correction spans",
            "the pairs of one score, source and pair of conditions. A difference that is not significant does not show "
            "equivalence.",
        )
    fixed = "Whether the primary score and this analysis were fixed beforehand, any protocol or registration"
    yield ToAdd(
        text=f"{'Any registration' if has_protocol else fixed}, and how often results were looked at during the study."
    )
