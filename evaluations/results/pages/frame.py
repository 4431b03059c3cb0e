"""What every page of results shares: its filters, its links, and the knowledge of how fresh its figures are."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property, wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar
from urllib.parse import urlencode

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from annotations.accounts.access import View
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.definitions import spell_out
from annotations.studies.models import Role
from evaluations.results.derived import Latest, derived, one_moment
from evaluations.results.evidence import Evidence
from evaluations.results.glossary import source_name
from evaluations.results.latest import Results, results_of
from evaluations.results.measures import Source
from evaluations.results.pages.caveats import Caveats, caveats_of
from evaluations.results.pages.filters import GRADED, Filters, of_the_page
from evaluations.results.pages.small_groups import reveal_small
from evaluations.results.scope import Subgroup
from evaluations.results.scores import SCORE, Key, Score
from evaluations.results.subgroups import subgroups_of
from evaluations.runs.models import CLEAN

T = TypeVar("T")
P = ParamSpec("P")

# Each tab's name, its route, and the routes that lie under it.
_TABS = (
    ("Leaderboard", "results:dashboard"),
    ("Tasks", "results:tasks", "results:task"),
    ("Models", "results:model"),
    ("Conditions", "results:conditions"),
    ("Cost", "results:cost"),
    ("Subgroups", "results:subgroups"),
    ("Key points", "raters:key_points", "raters:key_point"),
    ("Preferences", "raters:preferences"),
    ("Agreement", "raters:agreement", "raters:field"),
    ("Judge", "raters:judge", "raters:disagreements"),
    ("Report", "report:index"),
)
# What the filters do not already call `condition` and `source`.
KEY_PARAMETERS = ("model", "under", "dimension", "task", "field", "label", "metric", "by")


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
        self.stale_since: datetime | None = None
        self.task = ""
        """The one task that the page is about, if so. Its caveats are then of that task alone."""
        self._paths: dict[tuple[str, ...], str] = {}

    def get(self, compute: Callable[Concatenate[Evidence, P], T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """`derived` under the page's filters."""
        return self.take(derived(self.study, self.scope, compute, *args, **kwargs))

    def take(self, latest: Latest[T]) -> T | None:
        """Its value. If that is not fresh, the page says so and reloads itself once it is."""
        if not latest.fresh:
            self.lacking |= latest.computed_at is None
            self.stale_since = min(filter(None, (self.stale_since, latest.computed_at)), default=None)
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
    def source(self) -> Source:
        """Whose grades are shown where there is room for one source: people's, unless only a judge has graded."""
        valued = {score.key.source for score in self.headlines if score.value is not None}
        only_judged = Source.JUDGE in valued and Source.HUMAN not in valued
        return self.filters.source or (Source.JUDGE if only_judged else Source.HUMAN)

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
        return subgroups_of(self.study)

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

    @property
    def tabs(self) -> list[Link]:
        here = self.request.resolver_match.view_name if self.request.resolver_match else ""
        return [Link(name, self.url(routes[0]), here in routes) for name, *routes in _TABS]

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
        other.scope, other._paths = self.scope.within(subgroup), self._paths
        other.filters = replace(self.filters, scope=other.scope)
        other.results, other.source = self.take(results_of(self.study, other.scope)), self.source
        return other


def _address(path: str, parameters: Sequence[tuple[str, str]]) -> str:
    return f"{path}?{urlencode(parameters)}" if parameters else path


class ResultsRequest(StudyRequest):
    frame: Frame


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
            if frame.lacking or (frame.stale_since and waiting == "recomputing"):
                return HttpResponse(status=204)
        return HttpResponseClientRefresh()

    return framed
