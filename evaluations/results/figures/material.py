"""What figures are made from: the request for one, and the scores under its filters."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from annotations.studies.models import Field, Study, Task
from evaluations.results.derived import derived, derived_now
from evaluations.results.evidence import Entrant
from evaluations.results.figures.charts import Mark, Plot
from evaluations.results.glossary import source_name
from evaluations.results.latest import Results, compute_results
from evaluations.results.measures import ALL_LABELS, Source
from evaluations.results.scope import Scope
from evaluations.results.scores import SCORE, Score
from evaluations.runs.models import CLEAN, Model, Run

T = TypeVar("T")
Scores = dict[Entrant, Score]
# A mean of the closed tasks alone is the last resort, because it leaves out those that a judge has graded.
_SOURCES = sorted(Source, key=lambda source: source == Source.REFERENCE)
_BEST_AT_ZERO = (
    *("mae", "run_mae_sd", "within_case_sd", "bias", "lower_limit", "upper_limit", "hamming_loss", "gap"),
    *("harm_rate", "critical_miss_rate", "contradiction_rate", "copied_rate"),
)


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
class Draft:
    """Enough for a page to place a figure."""

    title: str
    subject: list[str]
    caption: str
    plot: Plot | Callable[[], Plot]
    """A function where it takes more than the scores, so that only the request for the image waits for it."""


class NotReady(Exception):
    """A worker is computing what the figure needs, for the first time."""


class NothingToDraw(Exception):
    """The scores promised a figure, but what lies under them has none."""


class Material:
    def __init__(self, study: Study, scope: Scope, results: Results | None = None, *, wait: bool = False) -> None:
        self.study, self.scope, self.wait = study, scope, wait
        self.stale = False
        self.results = results or self.get(compute_results)
        self.tasks = {task.slug: task for task in self.results.tasks}

    def get(self, compute: Callable[..., T], *args: Any, scope: Scope | None = None) -> T:
        if self.wait:
            return derived_now(self.study, scope or self.scope, compute, *args)
        latest = derived(self.study, scope or self.scope, compute, *args)
        if latest.value is None:
            raise NotReady
        self.stale |= not latest.fresh
        return latest.value

    def scores(self, wanted: Wanted, metric: str, source: str) -> Scores:
        found = self._index.get((wanted.task, wanted.field, wanted.label, metric), {}).get(source, {})
        return {entrant: score for entrant, score in found.items() if wanted.shows(entrant)}

    def find(self, wanted: Wanted, metric: str) -> Scores:
        """From the source asked for, or else the first that has a value. Empty unless some model has one."""
        for name in (metric, metric + ALL_LABELS):
            for source in (wanted.source, Source.REFERENCE) if wanted.source else _SOURCES:
                if _has_a_value(found := self.scores(wanted, name, source)):
                    return found
        return {}

    def one_source(self, wanted: Wanted) -> Wanted:
        """For a figure of several tasks, which must not take people's grades for one and a judge's for another."""
        tasks = [one for _, one in self.each_task(wanted._replace(field="", label=""))]
        scored = (s for s in _SOURCES for one in tasks if _has_a_value(self.scores(one, SCORE, s)))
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
        return [part for part in parts if part]

    def mark(self, entrant: Entrant) -> Mark:
        models = list(dict.fromkeys([*(run[0] for run in self._runs), entrant.model]))
        return Mark(model=models.index(entrant.model), condition=self._conditions.get(entrant.condition, 0))

    def name(self, entrant: Entrant, condition: str = "") -> str:
        """Without its condition, where that is the clean one or is named elsewhere."""
        is_baseline = any(run[0] == entrant.model and run[2] == Model.Kind.BASELINE for run in self._runs)
        remarks = ["baseline"] * (is_baseline and "baseline" not in entrant.model.lower())
        remarks += [entrant.condition] * (entrant.condition not in (CLEAN, condition))
        return f"{entrant.model} ({', '.join(remarks)})" if remarks else entrant.model

    @cached_property
    def _runs(self) -> list[tuple[str, str, str]]:
        """In the order of starting, so that neither a filter nor a new model changes another's mark."""
        runs = Run.objects.answering().filter(study=self.study, trial=False).order_by("pk")
        return list(dict.fromkeys(runs.values_list("model__name", "condition", "model__kind")))

    @cached_property
    def _conditions(self) -> dict[str, int]:
        used = sorted(dict.fromkeys(run[1] for run in self._runs), key=lambda condition: condition != CLEAN)
        return {condition: n for n, condition in enumerate(used)}

    @cached_property
    def _index(self) -> dict[tuple[str, str, str, str], dict[str, Scores]]:
        index: dict[tuple[str, str, str, str], dict[str, Scores]] = defaultdict(lambda: defaultdict(dict))
        for score in self.results.scores:
            if (key := score.key).task or not key.dimension:
                index[key.task, key.field, key.label, key.metric][key.source][key.entrant] = score
        return index


def label_title(field: Field, label: str) -> str:
    return next((option.title for option in field.options if option.value == label), label)


def best_first(scores: Scores) -> Scores:
    def place(entrant: Entrant) -> tuple[bool, float, Entrant]:
        value, metric = scores[entrant].value, scores[entrant].key.metric.removesuffix(ALL_LABELS)
        return value is None, abs(value or 0) if metric in _BEST_AT_ZERO else -(value or 0), entrant

    return {entrant: scores[entrant] for entrant in sorted(scores, key=place)}


def _has_a_value(scores: Scores) -> bool:
    return any(score.value is not None for score in scores.values())
