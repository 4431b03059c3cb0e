"""What figures are made from: the request for one, its scores, and the notes that they need."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, TypeVar

from annotations.studies.models import Field, Study, Task
from evaluations.results.derived import derived, derived_now
from evaluations.results.figures.charts import Axis, Mark, Plot, Value
from evaluations.results.glossary import PERCENT, POINTS, Scale, Term, on_few_labels, source_name, span, term
from evaluations.results.lookup import ScoreAddress, ScoreIndex, Scores, any_value
from evaluations.results.scoring.comparisons import Results, compute_results
from evaluations.results.scoring.evidence import Entrant
from evaluations.results.scoring.graded import ERROR_RATE, SAFETY_RATES
from evaluations.results.scoring.measures import ALL_LABELS, Source
from evaluations.results.scoring.outdated import why_outdated
from evaluations.results.scoring.ranking import leading_source
from evaluations.results.scoring.scope import Scope, split_note
from evaluations.results.scoring.scores import ITEM_WEIGHTED, SCORE, Score
from evaluations.runs.models import CLEAN, Model, Run
from evaluations.stats.intervals import FEW_PATIENTS, Interval, Intervals

T = TypeVar("T")
# A mean of the closed tasks alone is the last resort, because it leaves out those that a judge has graded.
_SOURCES = sorted(Source, key=lambda source: source == Source.REFERENCE)
_BEST_AT_ZERO = (
    *("mae", "run_mae_sd", "within_case_sd", "bias", "lower_limit", "upper_limit", "hamming_loss", "gap"),
    *(*SAFETY_RATES, ERROR_RATE, "copied_rate"),
)
UNDEFINED = "Undefined"
INCOMPLETE = "Incomplete, so interim: some responses are missing or not graded yet."
_ON_INTERVALS = re.compile(r"No interval[^.]*\.")
_MOST_NAMED = 6


class Wanted(NamedTuple):
    """A figure by name. A blank task, field or label is the mean over them; a blank model or condition is all."""

    name: str
    task: str = ""
    field: str = ""
    label: str = ""
    metric: str = ""
    source: str = ""
    model: str = ""
    condition: str = ""
    by: str = ""

    def shows(self, entrant: Entrant) -> bool:
        return self.model in ("", entrant.model) and self.condition in ("", entrant.condition)


@dataclass(frozen=True)
class FigureOutline:
    """Enough for a page to place a figure."""

    title: str
    subject: list[str]
    caption: str
    plot: Plot | Callable[[], Plot | None]
    """A function where it takes more than the scores, so that only the request for the image waits for it.

    That returns None where the scores promised a figure, but what lies under them has none.
    """

    @property
    def subtitle(self) -> str:
        return " · ".join(self.subject)


class NotReady(Exception):
    """A worker is computing what the figure needs, for the first time."""


class Material(ScoreIndex):
    def __init__(self, study: Study, scope: Scope, results: Results | None = None, *, wait: bool = False) -> None:
        self.study, self.scope, self.wait = study, scope, wait
        self.stale = False
        self.results = results or self.get(compute_results)
        self.tasks = {task.slug: task for task in self.results.tasks}
        super().__init__(self.results.scores, self.results.placings)

    def get(self, compute: Callable[..., T], *args: Any, scope: Scope | None = None) -> T:
        if self.wait:
            return derived_now(self.study, scope or self.scope, compute, *args)
        latest = derived(self.study, scope or self.scope, compute, *args)
        if latest.value is None:
            raise NotReady
        self.stale |= not latest.fresh
        return latest.value

    def scores(self, wanted: Wanted, metric: str, source: str) -> Scores:
        found = self.at(ScoreAddress(wanted.task, wanted.field, wanted.label, metric, source))
        return {entrant: score for entrant, score in found.items() if wanted.shows(entrant)}

    def find(self, wanted: Wanted, metric: str) -> Scores:
        """From the source asked for, or else the first that has a value. Empty unless some model has one."""
        for name in (metric, metric + ALL_LABELS):
            for source in (wanted.source, Source.REFERENCE) if wanted.source else self.sources:
                if any_value((found := self.scores(wanted, name, source)).values()):
                    return found
        return {}

    def by_rank(self, scores: Scores) -> Scores:
        """Of a task's score or the overall one. Those without a rank come last."""
        placings = self.placings(scores)
        return dict(sorted(best_first(scores).items(), key=lambda pair: placings[pair[0]].rank or inf))

    def one_source(self, wanted: Wanted) -> Wanted:
        """For a figure of several tasks, which must not take people's grades for one and a judge's for another."""
        tasks = [one for _, one in self.each_task(wanted._replace(field="", label=""))]
        scored = (s for s in self.sources for one in tasks if any_value(self.scores(one, SCORE, s).values()))
        return wanted._replace(source=wanted.source or next(scored, Source.REFERENCE))

    def headline(self, wanted: Wanted) -> Scores:
        """The task's score, or the overall one."""
        return self.find(wanted._replace(field="", label=""), SCORE)

    def field(self, wanted: Wanted) -> Field | None:
        task = self.tasks.get(wanted.task)
        return next((field for field in task.field_list if field.slug == wanted.field), None) if task else None

    def each_task(self, wanted: Wanted) -> list[tuple[Task, Wanted]]:
        """The task asked for, or else all."""
        return [(task, wanted._replace(task=slug)) for slug, task in self.tasks.items() if wanted.task in ("", slug)]

    def subject(self, wanted: Wanted, scores: Iterable[Score] = ()) -> list[str]:
        """What a figure is of, down to the filters and whose grades it rests on."""
        task, field = self.tasks.get(wanted.task), self.field(wanted)
        parts = [task.name] if task else []
        if task and field:
            parts += [field.name] * (len(task.field_list) > 1) + [label_title(field, wanted.label)]
        parts += [f"Condition: {wanted.condition}"] * (wanted.condition not in ("", CLEAN))
        parts += [source_name(source) for source in sorted({s.key.source for s in scores} - {Source.REFERENCE})]
        parts += [str(subgroup) for subgroup in self.scope.subgroups] + ["Blind work only"] * self.scope.blind
        parts += [self.scope.split.label] * bool(split_note(self.study, self.scope))
        return [part for part in parts if part]

    def mark(self, entrant: Entrant) -> Mark:
        models = list(dict.fromkeys([*(run[0] for run in self._runs), entrant.model]))
        return Mark(model=models.index(entrant.model), condition=self._conditions.get(entrant.condition, 0))

    def name(self, entrant: Entrant, condition: str = "") -> str:
        """Without its condition, where that is the clean one or is named elsewhere."""
        remarks = ["baseline"] * (self.is_baseline(entrant) and "baseline" not in entrant.model.lower())
        remarks += ["clinicians"] * bool(self.results.workload(entrant))
        remarks += [entrant.condition] * (entrant.condition not in (CLEAN, condition))
        if self.results.workload(entrant) and entrant.model.endswith(")"):
            return f"{entrant.model[:-1]}, {', '.join(remarks)})"
        return f"{entrant.model} ({', '.join(remarks)})" if remarks else entrant.model

    def is_baseline(self, entrant: Entrant) -> bool:
        return any(run[0] == entrant.model and run[2] == Model.Kind.BASELINE for run in self._runs)

    def is_model(self, entrant: Entrant) -> bool:
        """Neither a baseline nor a group of clinicians."""
        return not (self.is_baseline(entrant) or self.results.workload(entrant))

    def one_condition(self, wanted: Wanted) -> Wanted:
        """The one asked for, or else the clean one, or else the first. Ranks hold only within a condition."""
        scored = (
            entrant.condition
            for _, one in self.each_task(wanted)
            for entrant, score in self.headline(one).items()
            if score.value is not None
        )
        first = min(scored, key=lambda condition: (condition != CLEAN, condition), default=CLEAN)
        return wanted._replace(condition=wanted.condition or first)

    def of_dimension(self, wanted: Wanted, dimension: str) -> Scores:
        """With the grades of the source asked for, or else of its closed tasks alone."""
        found = self.graded(ScoreAddress(dimension=dimension), wanted.source)
        return {entrant: score for entrant, score in found.items() if wanted.shows(entrant)}

    def term_of(self, scores: Scores) -> Term:
        key = next(iter(scores.values())).key
        task = self.tasks.get(key.task)
        if task is None:
            if key.metric == ITEM_WEIGHTED:
                return Term("Overall score by item", POINTS, "The tasks’ scores, weighted by their scored items.")
            return Term("Overall score", POINTS, "The mean of the tasks’ primary metrics, each out of 100.")
        if key.metric == SCORE:
            primary = term(task.primary_metric, task)
            return Term(
                primary.name, POINTS, f"{primary.meaning} The figure shows the task’s primary metric, out of 100."
            )
        return term(key.metric, task)

    @property
    def interval_method(self) -> str:
        if self.scope.intervals == Intervals.POOLED:
            return "95% intervals, pooled over responses where the metric allows it"
        of_groups = " and, for groups, by clinician" * any(each.clinicians > 1 for each in self.results.workloads)
        return f"95% intervals, clustered by patient{of_groups}"

    def caveats(self, scores: Iterable[Score], intervals: bool = True) -> list[str]:
        """For the scores that are drawn: their own notes, what is outstanding, and what their intervals lack."""
        drawn = [score for score in scores if score.value is not None]
        everyone = {self.name(score.key.entrant) for score in drawn}
        several = len({score.key.task for score in drawn}) > 1
        remarks: dict[str, list[str]] = defaultdict(list)
        for score in drawn:
            task, name = self.tasks.get(score.key.task), self.name(score.key.entrant)
            note = score.note if intervals else _ON_INTERVALS.sub("", score.note).strip()
            if note:
                remarks[f"{task.name}: {note}" if several and task and not _ON_INTERVALS.match(note) else note].append(
                    name
                )
            if reason := why_outdated(self.results.outdated, score.key.entrant, score.key.task):
                remarks[reason].append(name)
            if score.counts.outstanding:
                remarks[INCOMPLETE].append(name)
        notes = [
            note if set(names) == everyone else f"{note.removesuffix('.')} ({listed(names)})."
            for note, names in remarks.items()
        ]
        if any(not score.key.task for score in drawn):
            notes += on_few_labels(self.results)
        bounded = [score for score in drawn if score.interval and intervals]
        if any(self._fewest_patients(score) < FEW_PATIENTS for score in bounded):
            notes.append(f"With fewer than {FEW_PATIENTS} patients in a task, intervals may be too narrow.")
        if any(score.key.source == Source.JUDGE for score in bounded):
            notes.append("The intervals do not include the judge’s bias.")
        return notes

    def _fewest_patients(self, score: Score) -> int:
        if score.key.task:
            return score.counts.patients
        whole = Wanted("", source=score.key.source, model=score.key.model, condition=score.key.condition)
        within = [one for task, one in self.each_task(whole) if score.key.dimension in ("", task.dimension)]
        parts = [part for one in within for part in self.headline(one).values()]
        return min((part.counts.patients for part in parts), default=0)

    @cached_property
    def sources(self) -> list[Source]:
        """The leading one first."""
        leading = leading_source(self.results.scores)
        return sorted(_SOURCES, key=lambda source: source != leading)

    @cached_property
    def _runs(self) -> list[tuple[str, str, str]]:
        """In the order of starting, so that neither a filter nor a new model changes another's mark."""
        runs = Run.objects.answering().filter(study=self.study, trial=False).order_by("pk")
        return list(dict.fromkeys(runs.values_list("model__name", "condition", "model__kind")))

    @cached_property
    def _conditions(self) -> dict[str, int]:
        used = sorted(dict.fromkeys(run[1] for run in self._runs), key=lambda condition: condition != CLEAN)
        return {condition: n for n, condition in enumerate(used)}


def label_title(field: Field, label: str) -> str:
    return next((option.title for option in field.options if option.value == label), label)


def best_first(scores: Scores) -> Scores:
    def place(entrant: Entrant) -> tuple[bool, float, Entrant]:
        value, metric = scores[entrant].value, scores[entrant].key.metric.removesuffix(ALL_LABELS)
        return value is None, abs(value or 0) if metric in _BEST_AT_ZERO else -(value or 0), entrant

    return {entrant: scores[entrant] for entrant in sorted(scores, key=place)}


def axis_of(metric: Term) -> Axis:
    return Axis(
        title=f"{metric.name} (0 to 100)" if metric.scale == POINTS else metric.name,
        span=(0, metric.scale.top) if metric.scale.top else (),
        unit="percent" if metric.scale == PERCENT else "",
    )


def value_of(number: float | None, interval: Interval | None) -> Value | None:
    limits = (interval.low, interval.high) if interval else None
    return None if number is None else Value(number=number, interval=limits)


def written(value: Value, scale: Scale) -> str:
    if value.interval is None:
        return scale.write(value.number)
    low, high = (scale.write(limit).removesuffix("%") for limit in value.interval)
    return f"{scale.write(value.number)} ({low} to {high})"


def why_undefined(score: Score | None) -> str:
    reason = score.note if score else "Nothing is scored."
    return reason if reason.startswith(UNDEFINED) else f"{UNDEFINED}. {reason}".strip()


def sample_size(scores: Iterable[Score]) -> str:
    counts = [score.counts for score in scores if score.value is not None]
    cases, patients = (span([getattr(each, name) for each in counts]) for name in ("cases", "patients"))
    return f"{cases} case{'s' * (cases != '1')} of {patients} patient{'s' * (patients != '1')}"


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + f" and {more} more" if more > 1 else ", ".join(distinct)
