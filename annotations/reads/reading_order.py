"""The order in which a reader meets cases, found by walking an index rather than by sorting the study.

Cases lie on a ring in the order of their random lots. Each reader goes round it from a point of their own, one way or
the other, and each assignment keeps a bookmark, so that the walk never crosses what the reader has done already.
"""

from dataclasses import dataclass

from django.db.models import OuterRef, Q

from annotations.cases.models import Case, ItemQuerySet, lot_below
from annotations.reads.models.reading import Assignment, Vacancy
from annotations.studies.models import Member
from annotations.work import drafts

# Multiples of the golden ratio spread any number of starting points evenly.
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Turn:
    case_id: int
    bookmark: int


def next_turn(member: Member, readable: ItemQuerySet) -> Turn | None:
    """Cases that others have read come first, so that references appear from the start of the study.

    Then come the unread ones, then those to which the member is not blind, and last those that they skipped.
    """
    start = lot_below(member.pk * _GOLDEN % 1)
    bookmark = start if (reached := bookmark_of(member)) is None else reached
    skips = member.assignments.filter(state=Assignment.State.SKIPPED)
    unskipped = readable.filter(~Q(case__in=skips.values("case")))
    blind = unskipped.filter(~Q(case__in=member.exposures.values("case")))

    if Vacancy.objects.filter(~Q(last_reader=member), study=member.study_id).exists():
        begun = blind.filter(~Q(case__vacancy__last_reader=member), case__vacancy__study=member.study_id)
        if found := _walk(member, begun, "case__vacancy__lot", start):
            return Turn(found[0], bookmark)
    if found := _walk(member, blind, "case__lot", bookmark) or _walk(member, unskipped, "case__lot", bookmark):
        return Turn(*found)
    skipped = readable.filter(case__in=skips.values("case"))
    case_id = skipped.order_by(drafts.skipped_last(skips.filter(case=OuterRef("case")))).values_list("case").first()
    return Turn(case_id[0], bookmark) if case_id else None


def bookmark_of(member: Member) -> int | None:
    return member.assignments.order_by("-opened_at").values_list("bookmark", flat=True).first()


def note_vacancy(case: Case, reader: Member, vacant: bool) -> None:
    """Call when a case has been read, saying whether it needs another reader."""
    Vacancy.objects.filter(case=case).delete()
    if vacant:
        Vacancy.objects.create(case=case, study_id=case.study_id, lot=case.lot, last_reader=reader)


def _walk(member: Member, items: ItemQuerySet, lot: str, start: int) -> tuple[int, int] | None:
    """The first case from `start` on, in the member's direction, with its value of the column `lot`."""
    order, ahead, behind = (lot, "gte", "lt") if member.pk % 2 else (f"-{lot}", "lte", "gt")
    rows = items.order_by(order).values_list("case", lot)
    return rows.filter(**{f"{lot}__{ahead}": start}).first() or rows.filter(**{f"{lot}__{behind}": start}).first()
