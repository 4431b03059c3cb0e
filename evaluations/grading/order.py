"""The order of a grader's queue and of a senior's: by each case's lot, with what is better left for now at the end."""

from collections.abc import Collection, Iterable

from django.db.models import QuerySet

from annotations.reads.assignment import left_to_read
from annotations.studies.models import Member
from annotations.work.queries import fetch
from evaluations.grading.backlog import Backlog
from evaluations.grading.models import Sheet
from evaluations.grading.shortlist import Place, Shortlist, last_known, look_at_everything, up_to_date
from evaluations.grading.texts import Text

_FIRST_LOOK, _WIDEST_LOOK = 6, 400


def first_to_grade(backlog: Backlog, member: Member) -> int | None:
    """The id of the next item. The caller holds the member's lock."""
    blocked, skipped = backlog.blocked(member, settling=False), _skipped(member, settling=False)
    shortlist = up_to_date(backlog)
    if shortlist and (item := _first_listed(backlog, member, shortlist, blocked | skipped.keys())):
        return item
    due = [text for text in look_at_everything(backlog) if backlog.may_grade(member, text)]
    usual = {text.item for text in due if not backlog.left_to_others(member, text)}
    return _first((text for text in due if text.item not in blocked), member, skipped, usual)


def likely_case_after(sheet: Sheet) -> int | None:
    """A quick guess, which reserves nothing."""
    member, case = sheet.member, sheet.item.case
    if sheet.settling or not (shortlist := last_known(member.study)):
        return None
    blocked = Backlog(member.study).blocked(member, settling=False)
    places = shortlist.first(1, member, blocked, after=Place(case.lot, sheet.item_id, case.pk))
    return places[0].case if places else None


def first_to_settle(backlog: Backlog, senior: Member) -> int | None:
    return _first(backlog.settleable(senior), senior, _skipped(senior, settling=True), ())


def _first(texts: Iterable[Text], member: Member, skipped: dict[int, int], usual: Collection[int]) -> int | None:
    places = {text.item: (text.lot, text.case) for text in texts}
    unread = _unread(member, None) if places else set()
    ranked = [
        (case in unread, skipped.get(item, 0), item not in usual, lot, item) for item, (lot, case) in places.items()
    ]
    return min(ranked)[-1] if ranked else None


def _first_listed(backlog: Backlog, member: Member, shortlist: Shortlist, passed: set[int]) -> int | None:
    """Looks at a few items at a time, and strikes off those with no work for the member."""
    width = _FIRST_LOOK
    while look := {place.item: place.case for place in shortlist.first(width, member, passed)}:
        texts = backlog.load(look)
        due = [text for text in texts if backlog.may_grade(member, text)]
        usual = {text.item for text in due if not backlog.left_to_others(member, text)}
        unread = _unread(member, [look[item] for item in usual])
        shortlist.strike(look.keys() - usual, member, texts)
        if found := [item for item in look if item in usual and look[item] not in unread]:
            return found[0]
        passed, width = passed | look.keys(), min(4 * width, _WIDEST_LOOK)
    return None


def _skipped(member: Member, *, settling: bool) -> dict[int, int]:
    """From 1, the place of each item that the member skipped and has not done since, the longest ago first."""

    def skips(member: int) -> QuerySet[Sheet, int]:
        own = Sheet.objects.filter(member=member, settling=settling)
        return own.filter(state=Sheet.State.SKIPPED).values_list("item", flat=True)

    if not fetch(skips, member.pk):
        return {}
    ended = member.sheets.filter(settling=settling, item__in=skips(member.pk)).order_by("closed_at")
    ended = ended.filter(state__in=[Sheet.State.SKIPPED, Sheet.State.SUBMITTED])
    last = {item: (place, state) for place, (item, state) in enumerate(ended.values_list("item", "state"), 1)}
    return {item: place for item, (place, state) in last.items() if state == Sheet.State.SKIPPED}


def _unread(member: Member, case_ids: Collection[int] | None) -> set[int]:
    """A reference would unblind a member who has yet to read its case, so those cases wait."""
    if not member.is_reader:
        return set()
    items = left_to_read(member)
    return set((items if case_ids is None else items.filter(case__in=case_ids)).values_list("case", flat=True))
