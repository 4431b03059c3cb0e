"""The statistical methods, naming only those that the results use."""

from collections.abc import Iterator

from annotations.studies.models import Study
from evaluations.results.latest import Results
from evaluations.results.measures import ALL_LABELS, Source
from evaluations.results.report.document import Block, Heading, ToAdd, prose
from evaluations.results.scope import Scope
from evaluations.stats.intervals import TOO_FEW_PATIENTS
from evaluations.stats.resampling import DRAWS, EXACT_UP_TO

_INTERVALS = {
    "wilson_effective_n": "Proportions have Wilson intervals at the effective sample size under clustering.",
    "wilson_pooled": "Proportions have pooled Wilson intervals, which count every response as independent.",
    "t_pooled": "Mean absolute errors have pooled t intervals, which count every response as independent.",
    "cluster_bootstrap": f"Bootstrap intervals are the percentiles of {DRAWS:,} seeded draws of patients.",
}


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
