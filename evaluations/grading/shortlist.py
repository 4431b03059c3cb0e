"""The items that may have work for a grader, so that those which are done are not looked at again.

It only saves time: no queue is called empty without a look at everything. Each process keeps its own, which all the
study's graders share, and a process that has none starts from the copy that another has left in the cache.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from heapq import nsmallest
from typing import NamedTuple

from django.core.cache import cache
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from annotations.cases.models import Case
from annotations.reads.models import Reference
from annotations.studies.models import Member, Study
from annotations.work.queries import fetch
from evaluations.grading.backlog import Backlog
from evaluations.grading.texts import Text
from evaluations.runs.models import Response

OVERLAP = timedelta(seconds=10)
"""A row is stamped before its transaction commits, so a search for new rows looks this far behind the last one."""

_PLACE_AND_TASK = ("item__case__lot", "item", "item__case", "item__task")


class Place(NamedTuple):
    """Where an item is in the queue."""

    lot: int
    item: int
    case: int


@dataclass
class Shortlist:
    basis: object
    made_at: datetime
    places: dict[int, Place]
    """By item."""
    idle: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By member, the items that have work only for others."""

    def first(self, most: int, member: Member, passed: set[int], after: Place | None = None) -> list[Place]:
        passed = passed | self.idle[member.pk]
        places = list(self.places.values())  # A copy, since other threads change them.
        return nsmallest(most, (each for each in places if each.item not in passed and (not after or each > after)))

    def strike(self, items: Collection[int], member: Member, texts: Iterable[Text]) -> None:
        """These items, which have these texts, have no work for the member."""
        for_others = _places_of(texts)
        for item in items:
            if item in for_others:
                self.idle[member.pk].add(item)
            else:
                self.places.pop(item, None)


_shortlists: dict[int, Shortlist] = {}


def last_known(study: Study) -> Shortlist | None:
    """It may be out of date in any way."""
    return _shortlists.get(study.pk) or cache.get(_key(study))


def up_to_date(backlog: Backlog) -> Shortlist | None:
    """None if it would take a look at everything."""
    study, now, basis = backlog.study, timezone.now(), _basis(backlog)
    shortlist: Shortlist | None = _shortlists.get(study.pk)
    if not shortlist or shortlist.basis != basis:
        shortlist = cache.get(_key(study))
    if not shortlist or shortlist.basis != basis:
        return None
    changed = _changed(backlog, shortlist.made_at - OVERLAP)
    shortlist.places |= changed
    for items in list(shortlist.idle.values()):
        items.difference_update(changed)
    shortlist.made_at, _shortlists[study.pk] = now, shortlist
    return shortlist


def look_at_everything(backlog: Backlog) -> list[Text]:
    """All the study's texts, from which the shortlist is made anew."""
    now, basis, texts = timezone.now(), _basis(backlog), backlog.load(None)
    shortlist = Shortlist(basis, now, _places_of(texts))
    cache.set(_key(backlog.study), shortlist)
    _shortlists[backlog.study.pk] = shortlist
    return texts


def _key(study: Study) -> str:
    return f"grading-shortlist-{study.pk}"


def _places_of(texts: Iterable[Text]) -> dict[int, Place]:
    return {text.item: Place(text.lot, text.item, text.case) for text in texts if text.referenced and text.is_due}


def _basis(backlog: Backlog) -> object:
    """All that can give a finished item new work, other than a new reply or reference."""

    def left_out(study: int) -> QuerySet[Case, tuple[int, int, int]]:
        cases = Case.objects.filter(~Q(exclusion="") | Q(split__in=Case.FOR_FITTING), study=study)
        return cases.values_list("study").annotate(Count("pk"), Sum("lot"))

    study, fields = backlog.study, [each.pk for each in backlog.fields]
    return (
        study.created_at,
        study.double_grade_share,
        fields,
        backlog.graders,
        backlog.repeats,
        fetch(left_out, study.pk),
    )


def _changed(backlog: Backlog, since: datetime) -> dict[int, Place]:
    """Items with a new reference, and those with an older one and a new reply."""

    def replies(since: datetime) -> QuerySet[Response, tuple[int, int, int, int]]:
        referenced = Exists(Reference.objects.filter(item=OuterRef("item")))
        return Response.objects.filter(referenced, updated_at__gt=since).values_list(*_PLACE_AND_TASK)

    def references(since: datetime) -> QuerySet[Reference, tuple[int, int, int, int]]:
        return Reference.objects.filter(created_at__gt=since).values_list(*_PLACE_AND_TASK)

    # Other tasks are dropped here, since a filter on them would lead SQLite away from the index on time.
    rows, tasks = fetch(replies, since) + fetch(references, since), {each.task_id for each in backlog.fields}
    return {item: Place(lot, item, case) for lot, item, case, task in rows if task in tasks}
