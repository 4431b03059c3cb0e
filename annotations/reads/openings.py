"""Which items have a place for a reader. The member’s id and the time are passed in, as `fetch` needs."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.cases.models import ItemQuerySet
from annotations.reads.models.reading import Flag, Read, Share
from annotations.reads.settlement import count_per_item, reads_due, unsettled
from annotations.studies.models import Member, Study
from annotations.work.queries import fetch


def limits_of(member: Member) -> list[str]:
    """Of "task" and "case", those by which the member's share is limited."""
    if not fetch(lambda member: Share.objects.filter(member=member).values("pk")[:1], member.pk):
        return []
    return [column for column in ("task", "case") if member.shares.filter(**{f"{column}__isnull": False}).exists()]


def open_to(study: Study, member: int, limits: list[str], now: datetime) -> ItemQuerySet:
    """Items in the member's share that have a free place, and that they have not read or begun."""
    own = Read.objects.filter(reader=member).exclude(state=Read.State.WITHDRAWN)
    flagged = Q(case__in=flags_against(member).values("case"))
    items = with_room(study, now).filter(~Exists(own.filter(item=OuterRef("pk"))), ~flagged)
    for column in limits:
        items = items.filter(Exists(Share.objects.filter(member=member, **{column: OuterRef(column)})))
    return items


def with_room(study: Study, now: datetime) -> ItemQuerySet:
    return unsettled(study).alias(taken=count_per_item(Read.objects.occupying(now))).filter(taken__lt=reads_due(study))


def flags_against(member: int) -> QuerySet[Flag]:
    return Flag.objects.filter(Q(kind=Flag.Kind.IDENTIFIERS) | Q(member=member), resolved_at=None)
