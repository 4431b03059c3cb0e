"""What every page of results shares: its filters, its links, and the knowledge of how fresh its figures are."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, Self, TypeVar
from urllib.parse import urlencode

from django.http import Http404, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from annotations.accounts.access import View
from annotations.cases.models import Exposure
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.definitions import Kind, spell_out
from annotations.studies.models import Role, Study, Task
from ecgreview.navigation import Menu, MenuPage, build_menu
from evaluations.grading.models import Grade
from evaluations.grading.pages.revealing import reveal
from evaluations.results.derived import Latest, derived, results_of
from evaluations.results.glossary import in_words, source_name
from evaluations.results.scoring.clinicians import still_answering
from evaluations.results.scoring.comparisons import Results
from evaluations.results.scoring.evidence import OUTSTANDING, Entrant, Evidence, Status
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.outdated import OutdatedScore
from evaluations.results.scoring.ranking import leading_source
from evaluations.results.scoring.revisions import one_moment
from evaluations.results.scoring.scope import (
    EVERYTHING,
    Scope,
    Splits,
    Subgroup,
    in_small_groups,
    split_note,
    subgroups_of,
)
from evaluations.results.scoring.scores import SCORE, Key, Score
from evaluations.runs.conditions.sizes import SizeDifference, size_differences
from evaluations.runs.models import CLEAN, Call, RunTask
from evaluations.stats.intervals import FEW_PATIENTS, TOO_FEW_PATIENTS

T = TypeVar("T")
P = ParamSpec("P")

_TABS: dict[str, Sequence[MenuPage]] = {
    "Leaderboard": [MenuPage("Leaderboard", "results:dashboard")],
    "Tasks": [
        MenuPage("Scores", "results:tasks", "results:task"),
        MenuPage("Key points", "raters:key_points", "raters:key_point", "What written answers miss most, once graded."),
    ],
    "Models": [
        MenuPage("Each model", "results:model", "results:versions results:changed"),
        MenuPage("Clinicians", "results:clinicians", "", "People beside models, once a group has answered."),
        MenuPage(
            "Conditions", "results:conditions", "", "What a change of input does, once a second one has been run."
        ),
        MenuPage("Subgroups", "results:subgroups", "", "Scores by age, sex or site, once the cases have such columns."),
        MenuPage("Cost", "results:cost", "", "Cost against score, once a model has been called from here."),
        MenuPage("Preferences", "raters:preferences", "", "Ratings, once graders are asked to rank the replies."),
    ],
    "Safety": [MenuPage("Safety", "results:safety", "results:reviews")],
    "Agreement": [
        MenuPage("Between people", "raters:agreement", "raters:field"),
        MenuPage("Graders", "raters:graders", "", "Who graded which model, once written answers are graded."),
        MenuPage("Judge", "raters:judge", "raters:disagreements", "A judge model against people, once one is chosen."),
    ],
    "Report": [MenuPage("Report", "report:index")],
}
# What the filters do not already call `condition` and `source`.
KEY_PARAMETERS = ("model", "under", "dimension", "task", "field", "label", "metric", "by")
GRADED = [source for source in Source if source != Source.REFERENCE]
_NAMES = ("blind", "intervals", "source", "condition", "subgroup", "split")


@dataclass(frozen=True)
class Filters:
    """The scope changes what is computed. A source and a condition only choose among the scores."""

    scope: Scope = EVERYTHING
    source: Source | None = None
    condition: str = ""

    @classmethod
    def from_query(cls, query: QueryDict) -> Self:
        """The filter bar has one list of all subgroups, so it sends its choice as `subgroup=where.sex%3DF`."""
        scope, source = Scope.from_query(query), query.get("source", "")
        if source and source not in GRADED:
            raise Refusal(f"The source of grades is one of {', '.join(GRADED)}, not “{source}”.")
        for subgroup in Scope.from_query(QueryDict(query.get("subgroup", ""))).subgroups:
            scope = scope.within(subgroup)
        return cls(scope, Source(source) if source else None, query.get("condition", ""))

    @property
    def parameters(self) -> list[tuple[str, str]]:
        chosen = [("source", self.source or ""), ("condition", self.condition)]
        return self.scope.parameters + [(name, value) for name, value in chosen if value]

    @property
    def query(self) -> str:
        return urlencode(self.parameters)

    def without(self, subgroup: Subgroup) -> "Filters":
        others = tuple(other for other in self.scope.subgroups if other != subgroup)
        return replace(self, scope=replace(self.scope, subgroups=others))

    def shows(self, entrant: Entrant) -> bool:
        return self.condition in ("", entrant.condition)


def of_the_page(query: QueryDict) -> list[tuple[str, str]]:
    """The parameters that are the page's own, which a change of filter leaves as they are."""
    return [
        (name, value)
        for name, values in query.lists()
        if name not in (*_NAMES, "page") and not name.startswith(("where.", "band."))
        for value in values
    ]


@dataclass(frozen=True)
class Caveats:
    outdated: list[RunTask]
    lacks_references: bool
    outstanding: str
    """The answers and grades that are still missing, in words."""
    fewest_patients: int
    """Behind any task's score."""
    outdated_probes: list[OutdatedScore]
    image_sizes: list[SizeDifference]
    inferred: int
    """The responses behind the scores with an answer read from prose that no person has confirmed."""

    few, too_few = FEW_PATIENTS, TOO_FEW_PATIENTS


def caveats_of(study: Study, results: Results | None, filters: Filters, task: str) -> Caveats:
    outdated = RunTask.objects.counting().outdated().filter(run__study=study).select_related("task", "run__model")
    sources = (Source.REFERENCE, filters.source)
    scores = [
        score
        for score in (results.scores if results else ())
        if (key := score.key).metric == SCORE and key.task and key.source in sources and filters.shows(key.entrant)
    ]
    scores = [score for score in scores if task in ("", score.key.task)]
    statuses: Counter[Status] = sum((Counter(score.counts.statuses) for score in scores), Counter())
    sizes = size_differences(study, task, development=filters.scope.split == Splits.DEVELOPMENT)
    return Caveats(
        [each for each in outdated if task in ("", each.task.slug)],
        bool(results and results.tasks and not results.has_references),
        in_words(statuses, OUTSTANDING),
        min((score.counts.patients for score in scores if score.value is not None), default=FEW_PATIENTS),
        [
            each
            for each in (results.outdated if results else ())
            if task in ("", each.task) and filters.shows(each.entrant)
        ],
        [each for each in sizes if filters.condition in ("", each.condition)],
        sum(score.counts.inferred for score in scores),
    )


class Link(NamedTuple):
    text: str
    url: str
    current: bool = False


class Frame:
    def __init__(self, request: StudyRequest) -> None:
        self.request, self.study = request, request.study
        self.filters = Filters.from_query(request.GET)
        self.scope, self.own_parameters = self.filters.scope, of_the_page(request.GET)
        self.lacking = False
        """Whether something that the page asked for has never been computed yet."""
        self.stale = False
        self.moment: datetime | None = None
        """When the study was as the oldest of the page's figures shows it."""
        self.task = ""
        """The one task that the page is about, if so. Its caveats are then of that task alone."""
        self._paths: dict[tuple[str, ...], str] = {}

    def get(self, compute: Callable[Concatenate[Evidence, P], T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """`derived` under the page's filters."""
        return self.take(derived(self.study, self.scope, compute, *args, **kwargs))

    def take(self, latest: Latest[T]) -> T | None:
        """Its value. If that is not fresh, the page says so and reloads itself once it is."""
        self.lacking |= latest.computed_at is None
        self.stale |= not latest.fresh
        self.moment = min(filter(None, (self.moment, latest.computed_at)), default=None)
        return latest.value

    @cached_property
    def results(self) -> Results | None:
        return self.take(results_of(self.study, self.scope))

    @cached_property
    def headlines(self) -> list[Score]:
        """The scores of tasks, of dimensions and overall, whatever the source and condition."""
        return [score for score in self.results.scores if score.key.metric == SCORE] if self.results else []

    @cached_property
    def caveats(self) -> Caveats:
        return caveats_of(self.study, self.results, replace(self.filters, source=self.source), self.task)

    @cached_property
    def answering(self) -> dict[str, str]:
        """As `still_answering` gives them."""
        return still_answering(self.study) if self.results and self.results.workloads else {}

    @property
    def groups_answering(self) -> list[str]:
        return sorted(set(self.answering.values()))

    @cached_property
    def source(self) -> Source:
        """Whose grades are shown where there is room for one source."""
        return self.filters.source or leading_source(self.headlines)

    @cached_property
    def conditions(self) -> list[str]:
        names = {score.key.condition for score in self.headlines}
        return sorted(names, key=lambda name: (name != CLEAN, name))

    @cached_property
    def sources(self) -> dict[str, str]:
        found = {score.key.source for score in self.headlines} | {self.filters.source}
        return {source: source_name(source) for source in GRADED if source in found}

    @cached_property
    def divisions(self) -> dict[str, dict[Subgroup, int]]:
        return subgroups_of(self.study, self.scope.split)

    @cached_property
    def has_protocol(self) -> bool:
        return self.study.protocol_versions.in_force() is not None

    @cached_property
    def split_note(self) -> str:
        return split_note(self.study, self.scope)

    @property
    def other_splits(self) -> list[Link]:
        scopes = (replace(self.scope, split=split) for split in Splits if split != self.scope.split)
        return [Link(f"Score {each.split} cases", self.here(replace(self.filters, scope=each))) for each in scopes]

    @property
    def unmatched(self) -> list[tuple[str, list[str]]]:
        """For each subgroup in force that has no case, its key and what the cases have under that key."""
        cases = list(self.scope.cases(self.study).values_list("metadata", flat=True))
        empty = (group.key for group in self.scope.subgroups if not any(map(group.admits, cases)))
        return [(key, [group.title for group in self.divisions.get(key, ())]) for key in empty]

    @cached_property
    def subgroups(self) -> list[tuple[str, list[tuple[str, str, int]]]]:
        """For the filter bar: under each key, the subgroups' values, titles and sizes."""
        return [
            (spell_out(key), [(urlencode([group.parameter]), str(group), size) for group, size in groups.items()])
            for key, groups in self.divisions.items()
        ]

    @property
    def chips(self) -> list[Link]:
        """Each subgroup in force, with the way to be rid of it."""
        return [Link(str(group), self.here(self.filters.without(group))) for group in self.scope.subgroups]

    @property
    def subgroup_parameters(self) -> list[tuple[str, str]]:
        return [subgroup.parameter for subgroup in self.scope.subgroups]

    @property
    def unfiltered(self) -> str:
        return self.here(Filters())

    @cached_property
    def menu(self) -> Menu:
        return build_menu(self.request, _TABS, self.url, self._is_used)

    def _is_used(self, page: MenuPage) -> bool:
        grades = Grade.objects.filter(response__run__study=self.study)
        match page.route:
            case "results:clinicians":
                return bool(self.results and self.results.workloads)
            case "results:conditions":
                return len(self.conditions) > 1
            case "results:subgroups":
                return bool(self.divisions)
            case "results:cost":
                return Call.objects.filter(run__study=self.study, response__isnull=False).exists()
            case "raters:preferences":
                return self.study.ask_preference or grades.exclude(rank=None).exists()
            case "raters:judge":
                return self.study.judges.exists()
        return grades.exists()

    @property
    def suffix(self) -> str:
        """What carries the filters to another page, after `{% url %}`."""
        return _address("", self.filters.parameters)

    def url(self, route: str, *args: str, **parameters: str) -> str:
        if (route, *args) not in self._paths:
            self._paths[route, *args] = reverse(route, args=[self.study.slug, *args])
        own = [(name, value) for name, value in parameters.items() if value]
        return _address(self._paths[route, *args], own + self.filters.parameters)

    def here(self, filters: Filters | None = None, **changes: str) -> str:
        """This page under other filters, or with some of its own parameters changed. A blank one is dropped."""
        own = [(name, value) for name, value in (dict(self.own_parameters) | changes).items() if value]
        return _address(self.request.path, own + (filters or self.filters).parameters)

    def behind(self, key: Key, **narrowing: str) -> str:
        """The page of the responses behind a score."""
        return self.url("results:responses", **dict(zip(KEY_PARAMETERS, key, strict=True)), **narrowing)

    def within(self, subgroup: Subgroup) -> "Frame":
        """For a page that shows several subgroups side by side."""
        other = Frame(self.request)
        other.scope, other._paths = self.scope.narrowed_to(subgroup), self._paths
        other.filters = replace(self.filters, scope=other.scope)
        other.results, other.source = self.take(results_of(self.study, other.scope)), self.source
        return other


def _address(path: str, parameters: Sequence[tuple[str, str]]) -> str:
    return f"{path}?{urlencode(parameters)}" if parameters else path


class ResultsRequest(StudyRequest):
    frame: Frame


def reveal_cases(request: StudyRequest, ids: Collection[int]) -> HttpResponse | None:
    """For a page that shows these cases' answers with the models' names."""
    return reveal(request, request.study.cases.filter(pk__in=ids), list(Exposure.Kind))


def reveal_small(
    request: StudyRequest, scope: Scope, sizes: Mapping[Subgroup, int] | None = None
) -> HttpResponse | None:
    """Figures end nobody's blindness, unless they rest on so few cases that each one's answers show through."""
    few = in_small_groups(request.study, scope, sizes)
    return reveal_cases(request, few) if few else None


def results_page(view: View) -> View:
    """A lead's page that extends `results/frame.html`. It finds its frame as `request.frame`."""

    @member_required(Role.LEAD)
    @wraps(view)
    def framed(request: ResultsRequest, **arguments: Any) -> HttpResponseBase:
        request.frame = frame = Frame(request)
        if "subgroup" in request.GET:
            return redirect(frame.here())
        if warning := reveal_small(request, frame.scope):
            return warning
        waiting = request.headers.get("HX-Trigger")
        if waiting not in ("computing", "recomputing"):
            with one_moment():
                return view(request, **arguments)
        # If the computation has failed, reloading the page shows why.
        with suppress(Refusal), one_moment():
            view(request, **arguments)
            # A page with nothing on it takes any figures; one that has old ones waits for fresh ones.
            if frame.lacking or (frame.stale and waiting == "recomputing"):
                return HttpResponse(status=204)
        return HttpResponseClientRefresh()

    return framed


def choose_task(request: ResultsRequest) -> tuple[Task | None, list[Link]]:
    """The task that the address names, or a study's only one with text, and links to the others."""
    tasks, slug = list(request.study.tasks.filter(fields__kind=Kind.TEXT).distinct()), request.GET.get("task", "")
    chosen = next((task for task in tasks if task.slug == slug or len(tasks) == 1), None)
    if slug and not (chosen and chosen.slug == slug):
        raise Http404
    links = [Link(task.name, request.frame.here(task=task.slug), task == chosen) for task in tasks]
    return chosen, [Link("All tasks", request.frame.here(task=""), not chosen), *links] if len(tasks) > 1 else []
