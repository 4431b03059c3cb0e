"""The order of a grader's queue and of a senior's: by each case's lot, with what is better left for now at the end."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from heapq import nsmallest

from django.db.models import Count, Q, Sum
from django.utils import timezone

from annotations.cases.models import Case, Item
from annotations.reads.assignment import left_to_read
from annotations.reads.models import Reference
from annotations.studies.models import Member
from evaluations.grading.backlog import Backlog
from evaluations.grading.models import Sheet
from evaluations.grading.texts import Text
from evaluations.runs.models import Response

OVERLAP = timedelta(seconds=10)
"""A row is stamped before its transaction commits, so a search for new rows looks this far behind the last one."""

_FIRST_LOOK, _WIDEST_LOOK = 6, 400


@dataclass(frozen=True)
class _Shortlist:
    """The items that may have work for one grader, so that those which are done are not looked at again."""

    basis: object
    made_at: datetime
    places: dict[int, tuple[int, int]]
    """By item, its case's lot and id."""


# In this process's memory, by member. It only saves time: no queue is called empty without a look at everything.
_shortlists: dict[int, _Shortlist] = {}


def first_to_grade(backlog: Backlog, member: Member) -> int | None:
    """The id of the next item. The caller holds the member's lock."""
    now, basis, known = timezone.now(), _basis(backlog), _shortlists.get(member.pk)
    blocked, skipped = backlog.blocked(member, settling=False), _skipped(member, settling=False)
    if known and known.basis == basis:
        places = known.places | _changed(backlog, known.made_at - OVERLAP)
        _shortlists[member.pk] = _Shortlist(basis, now, places)
        if item := _first_listed(backlog, member, places, blocked | skipped.keys()):
            return item
    due = [text for text in backlog.load(None) if backlog.may_grade(member, text)]
    usual = {text.item: (text.lot, text.case) for text in due if not backlog.left_to_others(member, text)}
    _shortlists[member.pk] = _Shortlist(basis, now, usual)
    return _first((text for text in due if text.item not in blocked), member, skipped, usual)


def first_to_settle(backlog: Backlog, senior: Member) -> int | None:
    return _first(backlog.settleable(senior), senior, _skipped(senior, settling=True), ())


def _first(texts: Iterable[Text], member: Member, skipped: dict[int, int], usual: Collection[int]) -> int | None:
    places = {text.item: (text.lot, text.case) for text in texts}
    unread = _unread(member, None) if places else set()
    ranked = [
        (case in unread, skipped.get(item, 0), item not in usual, lot, item) for item, (lot, case) in places.items()
    ]
    return min(ranked)[-1] if ranked else None


def _first_listed(backlog: Backlog, member: Member, places: dict[int, tuple[int, int]], passed: set[int]) -> int | None:
    """Looks at a few items at a time, and strikes those with no work for the member off `places`."""
    width = _FIRST_LOOK
    while look := nsmallest(width, places.keys() - passed, key=lambda item: (places[item], item)):
        texts = [text for text in backlog.load(look) if backlog.may_grade(member, text)]
        usual = {text.item for text in texts if not backlog.left_to_others(member, text)}
        unread = _unread(member, [places[item][1] for item in usual])
        for item in set(look) - usual:
            del places[item]
        if found := [item for item in look if item in usual and places[item][1] not in unread]:
            return found[0]
        passed, width = passed | usual, min(4 * width, _WIDEST_LOOK)
    return None


def _basis(backlog: Backlog) -> object:
    """All that can give a finished item new work, other than a new reply or reference."""
    study = backlog.study
    return (
        study.created_at,
        study.double_grade_share,
        backlog.fields,
        backlog.graders,
        backlog.repeats,
        study.cases.filter(~Q(exclusion="") | Q(split__in=Case.FOR_FITTING)).aggregate(Count("pk"), Sum("lot")),
    )


def _changed(backlog: Backlog, since: datetime) -> dict[int, tuple[int, int]]:
    items = {
        *Response.objects.filter(updated_at__gt=since).values_list("item", flat=True),
        *Reference.objects.filter(created_at__gt=since).values_list("item", flat=True),
    }
    if not items:
        return {}
    own = Item.objects.filter(task__in=[field.task_id for field in backlog.fields])
    rows = own.filter(pk__range=(min(items), max(items))).values_list("pk", "case__lot", "case")
    return {item: (lot, case) for item, lot, case in rows if item in items}


def _skipped(member: Member, *, settling: bool) -> dict[int, int]:
    """From 1, the place of each item that the member skipped and has not done since, the longest ago first."""
    skips = member.sheets.filter(settling=settling, state=Sheet.State.SKIPPED)
    if not skips.exists():
        return {}
    ended = member.sheets.filter(settling=settling, item__in=skips.values("item")).order_by("closed_at")
    ended = ended.filter(state__in=[Sheet.State.SKIPPED, Sheet.State.SUBMITTED])
    last = {item: (place, state) for place, (item, state) in enumerate(ended.values_list("item", "state"), 1)}
    return {item: place for item, (place, state) in last.items() if state == Sheet.State.SKIPPED}


def _unread(member: Member, case_ids: Collection[int] | None) -> set[int]:
    """A reference would unblind a member who has yet to read its case, so those cases wait."""
    if not member.is_reader:
        return set()
    items = left_to_read(member)
    return set((items if case_ids is None else items.filter(case__in=case_ids)).values_list("case", flat=True))
