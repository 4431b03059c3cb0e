"""The filters that a lead sets once and that follow them from page to page."""

from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urlencode

from django.http import QueryDict

from annotations.errors import Refusal
from evaluations.results.evidence import Entrant
from evaluations.results.measures import Source
from evaluations.results.scope import EVERYTHING, Scope, Subgroup

GRADED = [source for source in Source if source != Source.REFERENCE]
_NAMES = ("blind", "intervals", "source", "condition", "subgroup")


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
