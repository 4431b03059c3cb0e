"""Which entries of the queue are open to a reader, and the order in which the reader meets them.

Cases lie on a ring in their random order. Each reader goes round it from a point of their own, one way or the other.
Each assignment keeps a bookmark, so that the search never crosses again what the reader has had to pass over.

The rules are written in SQL because every submit waits for them, and Django would take several times longer to build
these queries than the database takes to answer them. In each, `e` is the entry and `m` the member.
"""

from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import BooleanField, F, Func, OuterRef, Q
from django.utils import timezone

from annotations.cases.models import Item, ItemQuerySet, order_below
from annotations.reads.models import Assignment, Read, ReadingEntry
from annotations.reads.queue import awaiting_reads
from annotations.studies.models import Member
from annotations.work import drafts

Need = ReadingEntry.Need

# Multiples of the golden ratio spread any number of starting points evenly.
_GOLDEN = (5**0.5 - 1) / 2
_FAR = 2**62

# The places that are held by a live draft, or by a read that a senior has returned. Its parameter is the time.
_PLACES_HELD = """(
    SELECT COUNT(*) FROM reads_read r
    JOIN studies_member holder ON holder.id = r.reader_id AND holder.is_reader
    LEFT JOIN reads_assignment a ON a.id = r.assignment_id
    WHERE r.item_id = e.item_id AND r.slot IS NOT NULL
        AND (r.state = 'returned' OR r.state = 'draft' AND a.lease_until > %s)
)"""
_IS_OPEN = f"""
    e.needs IN ('{Need.FIRST_READ}', '{Need.ANOTHER_READ}') AND e.reads_lacking > {_PLACES_HELD}
    AND NOT EXISTS (SELECT 1 FROM reads_read WHERE item_id = e.item_id AND reader_id = m.id AND state != 'withdrawn')
    AND NOT EXISTS (SELECT 1 FROM reads_flag WHERE case_id = e.case_id AND resolved_at IS NULL
                    AND (kind = 'identifiers' OR member_id = m.id))
    AND (NOT EXISTS (SELECT 1 FROM reads_share WHERE member_id = m.id AND task_id IS NOT NULL)
         OR EXISTS (SELECT 1 FROM reads_share WHERE member_id = m.id AND task_id = e.task_id))
    AND (NOT EXISTS (SELECT 1 FROM reads_share WHERE member_id = m.id AND case_id IS NOT NULL)
         OR EXISTS (SELECT 1 FROM reads_share WHERE member_id = m.id AND case_id = e.case_id))
"""
_EXPOSURES = "SELECT 1 FROM cases_exposure WHERE member_id = m.id AND case_id = e.case_id"
_ASSIGNMENTS = "SELECT 1 FROM reads_assignment WHERE member_id = m.id AND case_id = e.case_id"


@dataclass(frozen=True)
class Turn:
    """Where a reader stands, and what comes next for them."""

    has_open_assignment: bool
    has_returned_reads: bool
    n_done: int
    bookmark: int
    case_id: int | None
    """The next case, if any is left."""
    moves_bookmark: bool


def readable(member: Member) -> ItemQuerySet:
    """Items in this member's share that have a free place, and that they have not read or begun."""
    return awaiting_reads(member.study).filter(_IsOpenTo(member))


def left_to_read(member: Member) -> ItemQuerySet:
    """What `readable` gives, the items on the member's screen now, and those returned to them."""
    begun = member.reads.filter(state__in=[Read.State.DRAFT, Read.State.RETURNED]).values("item")
    return Item.objects.filter(Q(pk__in=begun) | Q(_IsOpenTo(member)), task__study=member.study_id)


def places_on(member: Member, case_id: int) -> list[Any]:
    """The case's items that are open to the member, with what reserving them needs to know."""
    query = f"""
        SELECT i.*, (SELECT MAX(slot) FROM reads_read WHERE item_id = i.id) AS last_slot,
            (SELECT COUNT(slot) FROM reads_read WHERE item_id = i.id AND state != 'submitted') AS unsubmitted,
            EXISTS ({_EXPOSURES} AND kind = 'answers') AS exposed, EXISTS ({_ASSIGNMENTS}) AS met_before
        FROM cases_item i JOIN reads_readingentry e ON e.item_id = i.id JOIN studies_member m ON m.id = %s
        WHERE i.case_id = %s AND {_IS_OPEN} ORDER BY i.task_id, i.id
    """
    return list(Item.objects.raw(query, [member.pk, case_id, _now()]))


def has_room(item: Item) -> bool:
    """Whether the item has a place that nobody holds."""
    query = f"SELECT e.* FROM reads_readingentry e WHERE e.item_id = %s AND e.reads_lacking > {_PLACES_HELD}"
    return any(entry.needs != Need.NOTHING for entry in ReadingEntry.objects.raw(query, [item.pk, _now()]))


def next_turn(member: Member) -> Turn:
    """Cases that others have read come first, so that references appear from the start of the study.

    Then come the unread ones, then those to which the member is not blind, and last those that they skipped.
    """
    begun = [(Need.ANOTHER_READ, "start", "ahead"), (Need.ANOTHER_READ, "start", "behind")]
    unread = [(Need.FIRST_READ, "bookmark", "ahead"), (Need.FIRST_READ, "bookmark", "behind")]
    for stretches, blind in (([*begun, unread[0]], True), (unread[1:], True), ([*begun, *unread], False)):
        if (turn := _search(member, stretches, blind)).case_id:
            return turn
    skips = member.assignments.filter(state=Assignment.State.SKIPPED)
    skipped = readable(member).filter(case__in=skips.values("case")).values_list("case", flat=True)
    case_id = skipped.order_by(drafts.skipped_last(skips.filter(case=OuterRef("case")))).first()
    return Turn(turn.has_open_assignment, turn.has_returned_reads, turn.n_done, turn.bookmark, case_id, False)


def _search(member: Member, stretches: list[tuple[Need, str, str]], blind: bool) -> Turn:
    """Find the first case that the member has not skipped, on the first of these stretches of the ring that has one."""
    start, rising = order_below(member.pk * _GOLDEN % 1), bool(member.pk % 2)
    bounds = {
        "ahead": ("{}", str(_FAR)) if rising else (str(-_FAR), "{}"),
        "behind": (str(-_FAR), "{} - 1") if rising else ("{} + 1", str(_FAR)),
    }
    rows = " UNION ALL ".join(
        f"SELECT {n} AS n, '{needs}' AS needs, {bounds[side][0].format(origin)} AS low, "
        f"{bounds[side][1].format(origin)} AS high FROM m"
        for n, (needs, origin, side) in enumerate(stretches)
    )
    # `read_by_id` lets the index alone pass over what the member has read, which may be most of the study.
    query = f"""
        WITH m AS (
            SELECT id, study_id, start, COALESCE(
                (SELECT bookmark FROM reads_assignment WHERE member_id = mine.id ORDER BY opened_at DESC LIMIT 1), start
            ) AS bookmark
            FROM (SELECT id, study_id, CAST(%s AS bigint) AS start FROM studies_member WHERE id = %s) AS mine
        )
        SELECT EXISTS (SELECT 1 FROM reads_assignment WHERE member_id = m.id AND state = 'open'),
            EXISTS (SELECT 1 FROM reads_read WHERE reader_id = m.id AND state = 'returned'),
            (SELECT COUNT(*) FROM reads_assignment WHERE member_id = m.id AND state = 'submitted' AND stretch.n = 0),
            m.bookmark, stretch.needs, (
                SELECT e.case_id FROM reads_readingentry e
                WHERE e.study_id = m.study_id AND e.needs = stretch.needs
                    AND e.random_order BETWEEN stretch.low AND stretch.high AND COALESCE(e.read_by_id, 0) != m.id
                    AND {_IS_OPEN} AND NOT EXISTS ({_ASSIGNMENTS} AND state = 'skipped')
                    {f"AND NOT EXISTS ({_EXPOSURES})" if blind else ""}
                ORDER BY e.random_order {"ASC" if rising else "DESC"} LIMIT 1
            )
        FROM m, ({rows}) AS stretch ORDER BY stretch.n
    """
    with connection.cursor() as cursor:
        cursor.execute(query, [start, member.pk, _now()])
        found = cursor.fetchall()
    is_open, returned, n_done, bookmark, *_ = found[0]
    needs, case_id = next((row[-2:] for row in found if row[-1]), (None, None))
    return Turn(bool(is_open), bool(returned), n_done, bookmark, case_id, needs == Need.FIRST_READ)


class _IsOpenTo(Func):
    """A condition for a query on items."""

    output_field = BooleanField()

    def __init__(self, member: Member) -> None:
        super().__init__(F("pk"))
        self.member_id = member.pk

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> tuple[str, list[Any]]:  # type: ignore[override]
        item, parameters = compiler.compile(self.source_expressions[0])
        entry = f"SELECT 1 FROM reads_readingentry e, studies_member m WHERE e.item_id = {item} AND m.id = %s"
        return f"EXISTS ({entry} AND {_IS_OPEN})", [*parameters, self.member_id, _now()]


def _now() -> Any:
    return connection.ops.adapt_datetimefield_value(timezone.now())
