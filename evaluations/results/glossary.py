"""How each metric is named, explained and written on a page."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from annotations.studies.definitions import spell_out
from annotations.studies.models import Field, Task
from evaluations.results.scoring.assistance import RIGHT
from evaluations.results.scoring.clinicians import SECONDS
from evaluations.results.scoring.comparisons import ALPHA, Results
from evaluations.results.scoring.evidence import Status
from evaluations.results.scoring.measures import ALL_LABELS, MAJORITY_VOTE
from evaluations.results.scoring.scores import SCORE

VOTING = "Each item counts once, with the most common answer of its repeats. A tie is no answer."
_CODES = re.compile(r"(?:(?<=score for: )|(?<=is undefined: ))[^.]+")
_VARIANTS = {
    ALL_LABELS: ("all labels", "Rare labels are included, which makes it less stable."),
    MAJORITY_VOTE: ("majority vote", VOTING),
}
_SOURCES = {
    "reference": "Against the reference",
    "human": "Graded by people",
    "judge": "Graded by a judge model",
    "combined": "People and judge combined",
}
SOURCE_CAVEATS = {
    "judge": "A judge's intervals do not include its bias: see how it compares with people, under Judge.",
    "combined": "Prediction-powered: the judge's grades, corrected by how they differ from people's on the same cases.",
}
STATUS_WORDS = {
    Status.ANSWERED: "answered",
    Status.UNPARSED: "unparsed",
    Status.REFUSED: "refused",
    Status.EMPTY: "empty",
    Status.CUT_OFF: "cut off",
    Status.UNGRADED: "not graded",
    Status.MISSING: "left blank",
    Status.FAILED: "failed",
    Status.PENDING: "pending",
    Status.WITHHELD: "withheld",
    Status.NOT_CHOSEN: "left out of grading",
    Status.NOT_ASKED: "not asked",
    Status.NO_REFERENCE: "without a reference",
}


@dataclass(frozen=True)
class Scale:
    pattern: str
    top: float | None = None
    """Where its bar ends. A scale with no fixed ends has no bar."""

    def write(self, value: float) -> str:
        return format(value, self.pattern).replace("-", "−")


PERCENT, SHARE, POINTS = Scale(".1%", 1), Scale(".3f", 1), Scale("z.1f", 100)
_AMOUNT, _UNBOUNDED, SIGNED = Scale("z.1f"), Scale("z.2f"), Scale("+z.1f")


@dataclass(frozen=True)
class Term:
    name: str
    scale: Scale
    meaning: str = ""


OF_ASSISTANCE = {
    RIGHT: Term(
        "Right answers",
        PERCENT,
        "The share of choices and sets of labels that match the reference, and of numbers within their tolerance.",
    ),
    "right_where_advice_wrong": Term(
        "Right answers where the advice was wrong",
        PERCENT,
        "On the questions that the adviser got wrong. A fall shows that people were misled.",
    ),
    "right_where_advice_right": Term(
        "Right answers where the advice was right", PERCENT, "On the questions that the adviser got right."
    ),
    SECONDS: Term(
        "Seconds per case", _AMOUNT, "The mean time on a case. Where people revise, it includes their first answer."
    ),
    "right_to_wrong_after_wrong_advice": Term(
        "Right answer changed to wrong, after wrong advice",
        PERCENT,
        "Of the right first answers that met wrong advice.",
    ),
    "wrong_to_right_after_right_advice": Term(
        "Wrong answer changed to right, after right advice",
        PERCENT,
        "Of the wrong first answers that met right advice.",
    ),
    "right_to_wrong_despite_right_advice": Term(
        "Right answer changed to wrong, despite right advice",
        PERCENT,
        "Of the right first answers that met right advice.",
    ),
    "wrong_to_right_despite_wrong_advice": Term(
        "Wrong answer changed to right, despite wrong advice",
        PERCENT,
        "Of the wrong first answers that met wrong advice.",
    ),
}
_TERMS = {
    "accuracy": Term("Accuracy", PERCENT, "The share of answers that match the reference exactly."),
    "majority_baseline": Term("Majority baseline", PERCENT, "The accuracy of always giving the most common answer."),
    "accuracy_answered": Term(
        "Accuracy if answered", PERCENT, "Accuracy without the non-answers, which favours a model that refuses."
    ),
    "accuracy_worst_case": Term("Worst case", PERCENT, "Accuracy if every missing answer turned out wrong."),
    "accuracy_best_case": Term("Best case", PERCENT, "Accuracy if every missing answer turned out right."),
    "jaccard": Term("Jaccard", SHARE, "The labels in both the answer and the reference, over those in either."),
    "prevalence": Term("Prevalence", PERCENT, "The share of cases that have the label: the AUPRC of guessing."),
    "bias": Term("Bias", _UNBOUNDED, "The mean of answer minus reference: above 0, the model overestimates."),
    "lower_limit": Term("Lower limit", _UNBOUNDED, "Bias minus 1.96 SD: about 95% of errors lie between the limits."),
    "upper_limit": Term("Upper limit", _UNBOUNDED, "Bias plus 1.96 SD, the upper limit of agreement."),
    "within_case_sd": Term("SD within a case", _UNBOUNDED, "The standard deviation of the repeats of one case."),
    "raw_agreement": Term("Raw agreement", PERCENT, "The share of pairs of repeats that give the same answer."),
    "copied_rate": Term("Copied rate", PERCENT, "The share of answers that repeat a wrong rate printed on the image."),
    "answer_rate": Term("Answer rate", PERCENT, "The share of replies in which an answer could be read."),
    "sensitivity": Term("Sensitivity", PERCENT, "Of the cases that have a label, the share in which it was found."),
    "specificity": Term("Specificity", PERCENT, "Of the cases without a label, the share in which it was not given."),
    "ppv": Term("PPV", PERCENT, "Of the cases given a label, the share that have it."),
    "npv": Term("NPV", PERCENT, "Of the cases not given a label, the share that do not have it."),
    "balanced_accuracy": Term("Balanced accuracy", PERCENT, "The mean of sensitivity and specificity."),
    "f1": Term("F1", SHARE, "The harmonic mean of sensitivity and PPV; over labels, the macro mean."),
    "weighted_f1": Term("Weighted F1", SHARE, "Each label's F1 counts as often as the label occurs."),
    "hamming_loss": Term("Hamming loss", SHARE, "The share of labels wrongly given or withheld; lower is better."),
    "auroc": Term("AUROC", SHARE, "The chance that a case with a label gets a higher probability than one without."),
    "auprc": Term("AUPRC", SHARE, "Average precision over thresholds; chance gives the label's prevalence."),
    "within_tolerance": Term(
        "Within tolerance",
        PERCENT,
        "The share of all attempts at a number that are within its tolerance of the reference.",
    ),
    "mae": Term(
        "Mean absolute error", _UNBOUNDED, "The mean absolute distance from the reference, where a number was given."
    ),
    "run_mae_sd": Term(
        "SD of the mean absolute error",
        _UNBOUNDED,
        "How much the mean absolute error varies from one repeat to another.",
    ),
    "fleiss_kappa": Term("Fleiss’ kappa", _UNBOUNDED, "How far the model's repeats agree, beyond chance."),
    "gwet_ac1": Term("Gwet’s AC1", _UNBOUNDED, "Agreement of repeats, which stays high when one answer dominates."),
    "icc": Term("ICC", _UNBOUNDED, "The share of a number's variance that lies between cases, not between repeats."),
    "key_point_recall": Term("Key-point recall", POINTS, "The percentage of the reference's key points covered."),
    "holistic": Term("Holistic quality", POINTS, "The grader's overall mark for the text, from 0 to 100."),
    "rubric_score": Term(
        "Rubric score", POINTS, "Key points by their weights, minus the claims that must not be made."
    ),
    "gap": Term("Gap", _AMOUNT, "Holistic quality minus recall: high when a text reads better than it covers."),
    "harm_rate": Term("Harm rate", PERCENT, "The share of graded texts that were flagged as harmful."),
    "severe_harm_rate": Term(
        "Severe harm",
        PERCENT,
        "The share of graded texts whose harm was rated severe. Harmful texts that were given no severity are left "
        "out, which lowers it.",
    ),
    "category_recall": Term("Recall by category", POINTS, "Key-point recall, over the points of one category alone."),
    "error_rate": Term("Error rate", PERCENT, "The share of graded texts that were given an error tag."),
    "forbidden_claim_rate": Term(
        "Forbidden claims", PERCENT, "The share of graded texts that make a forbidden claim, on items that list one."
    ),
    "critical_miss_rate": Term("Critical misses", PERCENT, "The share of replies that miss a critical key point."),
    "contradiction_rate": Term(
        "Contradictions", PERCENT, "The share of graded texts that contradict a key point or make a forbidden claim."
    ),
    "rating": Term("Rating", Scale(".0f"), "Bradley-Terry, from graders' preferences: 400 more is odds of 10 to 1."),
}
OVERALL = Term("Overall", POINTS, "The mean of the tasks' scores, each out of 100 and of equal weight.")
BY_ITEM = Term("By item", POINTS, "The same, with each task weighted by its number of scored items.")


# Among raters. Some of the same names are about a model's repeats in `_TERMS`.
OF_PANELS = {
    "raw_agreement": Term("Agreed", PERCENT, "The share of answers on which two raters say the same."),
    "fleiss_kappa": Term(
        "Fleiss’ kappa", _UNBOUNDED, "Agreement beyond chance: 1 is perfect. It falls when one answer dominates."
    ),
    "gwet_ac1": Term("Gwet’s AC1", _UNBOUNDED, "Also beyond chance, but it stays high when one answer dominates."),
    "cohen_kappa": Term("Cohen’s kappa", _UNBOUNDED, "One pair’s agreement beyond chance: 0 is none, 1 is perfect."),
    "icc": Term("ICC(2,1)", _UNBOUNDED, "Absolute agreement of numbers, on what all the raters rated: 1 is perfect."),
    "icc_one_way": Term("ICC(1,1)", _UNBOUNDED, "The same when raters differ from case to case. It uses every case."),
    "within_case_sd": Term(
        "SD within a case", _AMOUNT, "The standard deviation of raters’ numbers, in the field’s own unit."
    ),
    "bias": Term("Mean difference", SIGNED, "The first rater’s number minus the second’s."),
    "lower_limit": Term("Lower limit", SIGNED, "About 95% of their differences lie between the two limits."),
    "upper_limit": Term("Upper limit", SIGNED),
}
OF_JUDGES = {
    "two_class_f1": Term(
        "Two-class F1", _UNBOUNDED, "The mean of the F1 for “covered” and for “not covered”, over key points."
    ),
    "cohen_kappa": Term("Kappa", _UNBOUNDED, "Agreement on whether key points are covered, beyond chance."),
    "recall_bias": Term("Recall difference", SIGNED, "Their recall minus the others’, out of 100: above 0 is lenient."),
    "recall_icc": Term("Recall ICC", _UNBOUNDED, "ICC(2,1), absolute agreement on recall. Leniency lowers it."),
    "mark_bias": Term("Mark difference", SIGNED, "Their rubric mark minus the others’, out of 100."),
    "mark_icc": Term("Mark ICC", _UNBOUNDED, "ICC(2,1), absolute agreement on the rubric’s mark."),
}


def term(metric: str, task: Task) -> Term:
    if metric in _TERMS:
        return _TERMS[metric]
    if metric == "composite":
        weight = task.study.recall_weight
        return Term("Composite", POINTS, f"{weight:g} × key-point recall + {1 - weight:g} × holistic quality.")
    if metric == task.rubric.metric:
        criteria = ", ".join(criterion.name.lower() for criterion in task.rubric.criteria)
        return Term(spell_out(metric), POINTS, f"The mean of the grader's marks ({criteria}), from 0 to 100.")
    if metric == SCORE:
        return Term("Score", POINTS, f"The task's primary metric ({term(task.primary_metric, task).name}), out of 100.")
    for suffix, (words, meaning) in _VARIANTS.items():
        if metric.endswith(suffix):
            plain = term(metric.removesuffix(suffix), task)
            return replace(plain, name=f"{plain.name}, {words}", meaning=f"{plain.meaning} {meaning}")
    return Term(spell_out(metric), _UNBOUNDED)


def source_name(source: str) -> str:
    return _SOURCES[source]


def in_words(counts: Mapping[Status, int], statuses: Iterable[Status]) -> str:
    """As in "2 refused, 1 cut off"."""
    return ", ".join(f"{counts[status]:,} {STATUS_WORDS[status]}" for status in statuses if counts.get(status))


def many(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def amount(replies: float) -> str:
    """Of replies, where two graders who differ count a half each."""
    return f"{replies:,.1f}".removesuffix(".0")


def span(counts: Collection[int]) -> str:
    """As in "12 to 15", or "12" if they are all the same."""
    return " to ".join(f"{n:,}" for n in sorted({min(counts, default=0), max(counts, default=0)}))


def p_value(p: float | None, absent: str = "–") -> str:
    """Never rounded across the threshold, so that it cannot seem to contradict its verdict."""
    if p is None:
        return absent
    return "<0.001" if p < 0.001 else f"<{ALPHA}" if round(p, 3) == ALPHA > p else f"{p:.3f}"


def title_of(field: Field) -> str:
    return field.name if field.name == field.task.name else f"{field.task.name}: {field.name}"


def with_names(note: str, named: Iterable[Task | Field]) -> str:
    """A score's note lists tasks or fields by their codes, as the exported tables do. A reader needs their names."""
    names = {each.slug: each.name for each in named}
    return _CODES.sub(lambda codes: ", ".join(names.get(code, code) for code in codes[0].split(", ")), note)


def on_few_labels(results: Results, task: str = "") -> list[str]:
    """A sentence for each task, or for this one, whose score is a mean over only some of its labels."""
    return [
        f"The {term(each.primary_metric, each).name} of “{each.name}” is based on {counts[0]} of its {counts[1]} "
        "labels: the others have too few cases."
        for each in results.tasks
        if task in ("", each.slug) and (counts := results.label_counts.get(each.slug))
    ]


def effect_scale(scale: Scale) -> Scale:
    """For a difference between two figures on this scale."""
    return Scale("+z" + scale.pattern.lstrip("z"))
