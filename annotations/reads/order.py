"""Which entries of the queue are open to a reader, and the order in which the reader meets them.

Cases lie on a ring in their random order. Each reader goes round it from a point of their own, one way or the other.
Each assignment keeps a bookmark, so that the search never crosses again what the reader has had to pass over.

In the SQL, `e` is the entry and `m` the member.
"""

from typing import Any, NamedTuple

from django.db.models import BooleanField, F, Func, OuterRef

from annotations.cases.models import Item, ItemQuerySet, order_below
from annotations.reads.models import Assignment, ReadingEntry
from annotations.reads.queue import awaiting_reads
from annotations.studies.models import Member
from annotations.work import drafts, sql

Need = ReadingEntry.Need

# Multiples of the golden ratio spread any number of starting points evenly.
_GOLDEN = (5**0.5 - 1) / 2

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
    AND (NOT EXISTS (SELECT 1 FROM reads_share WHERE member_id = m.id AND task_id IS NULL)
         OR EXISTS (SELECT 1 FROM reads_share WHERE member_id = m.id AND case_id = e.case_id))
"""
_IS_LEFT = f"""({_IS_OPEN} OR EXISTS (
    SELECT 1 FROM reads_read WHERE item_id = e.item_id AND reader_id = m.id AND state IN ('draft', 'returned')
))"""
_EXPOSURES = "SELECT 1 FROM cases_exposure WHERE member_id = m.id AND case_id = e.case_id"
_ASSIGNMENTS = "SELECT 1 FROM reads_assignment WHERE member_id = m.id AND case_id = e.case_id"
_BEGUN = f"FROM reads_readingentry WHERE study_id = mine.study_id AND needs = '{Need.ANOTHER_READ}'"

# Each stretch of the ring is searched only if those before it had nothing. `read_by_id` lets the index alone pass over
# what the member has read, which may be most of the study. If nobody else has begun a case, the first two are empty.
_SEARCH = f"""
    WITH RECURSIVE m AS (
        SELECT id, study_id, start, COALESCE(
            (SELECT bookmark FROM reads_assignment WHERE member_id = mine.id ORDER BY opened_at DESC LIMIT 1), start
        ) AS bookmark, CASE WHEN (SELECT MIN(read_by_id) {_BEGUN}) != id OR (SELECT MAX(read_by_id) {_BEGUN}) != id
            THEN start END AS start_of_begun
        FROM (SELECT id, study_id, CAST(%s AS bigint) AS start FROM studies_member WHERE id = %s) AS mine
    ), stretches (n, needs, here, there) AS (
        SELECT 0, '{Need.ANOTHER_READ}', start_of_begun, {{last}} FROM m
        UNION ALL SELECT 1, '{Need.ANOTHER_READ}', {{first}}, start_of_begun FROM m
        UNION ALL SELECT 2, '{Need.FIRST_READ}', bookmark, {{last}} FROM m
        UNION ALL SELECT 3, '{Need.FIRST_READ}', {{first}}, bookmark FROM m
    ), search (step, needs, case_id) AS (
        SELECT 0, CAST(NULL AS text), CAST(NULL AS bigint)
        UNION ALL SELECT step + 1, stretch.needs, (
            SELECT e.case_id FROM reads_readingentry e
            WHERE e.study_id = m.study_id AND e.needs = stretch.needs AND e.random_order BETWEEN {{bounds}}
                AND COALESCE(e.read_by_id, 0) != m.id AND {_IS_OPEN}
                AND NOT EXISTS ({_ASSIGNMENTS} AND state = 'skipped') AND (step >= 4 OR NOT EXISTS ({_EXPOSURES}))
            ORDER BY e.random_order {{direction}} LIMIT 1
        )
        FROM search, stretches stretch, m WHERE search.case_id IS NULL AND step < 8 AND stretch.n = step %% 4
    )
    SELECT EXISTS (SELECT 1 FROM reads_assignment WHERE member_id = m.id AND state = 'open'),
        EXISTS (SELECT 1 FROM reads_read WHERE reader_id = m.id AND state = 'returned'),
        (SELECT COUNT(*) FROM reads_assignment WHERE member_id = m.id AND state = 'submitted'),
        EXISTS (SELECT 1 FROM reads_repeatread WHERE member_id = m.id AND state = 'open'),
        (SELECT COUNT(*) FROM reads_repeatread WHERE member_id = m.id AND state != 'released'),
        (SELECT COUNT(*) FROM reads_repeatread WHERE member_id = m.id AND state = 'submitted'),
        m.bookmark, search.case_id, search.needs = '{Need.FIRST_READ}'
    FROM m LEFT JOIN search ON search.case_id IS NOT NULL
"""
_RISING = _SEARCH.format(first=-(2**62), last=2**62, bounds="here AND there", direction="ASC")
_FALLING = _SEARCH.format(first=2**62, last=-(2**62), bounds="there AND here", direction="DESC")


class NextCase(NamedTuple):
    """Where a reader stands, and what comes next for them."""

    has_open_assignment: bool
    has_returned_reads: bool
    n_done: int
    has_open_repeat: bool
    n_repeats: int
    n_repeats_done: int
    bookmark: int
    case_id: int | None
    """The next case, if any is left."""
    moves_bookmark: bool


class FreePlace(NamedTuple):
    """An item that is open to a reader, with what reserving it needs to know."""

    item: Item
    last_slot: int | None
    n_unsubmitted: int
    exposed: bool
    met_before: bool


def readable(member: Member) -> ItemQuerySet:
    """Items in this member's share that have a free place, and that they have not read or begun."""
    return awaiting_reads(member.study).filter(_Matches(_IS_OPEN, member))


def left_to_read(member: Member) -> ItemQuerySet:
    """What `readable` gives, the items on the member's screen now, and those returned to them."""
    return Item.objects.filter(_Matches(_IS_LEFT, member), task__study=member.study_id)


def yet_to_read(member: Member, case: str) -> tuple[str, list[Any]]:
    """SQL and its parameters for whether `left_to_read` has an item of the case whose id is in this column."""
    if not member.is_reader:
        return "FALSE", []
    entries = "SELECT 1 FROM cases_item i JOIN reads_readingentry e ON e.item_id = i.id, studies_member m"
    return f"EXISTS ({entries} WHERE i.case_id = {case} AND m.id = %s AND {_IS_LEFT})", [member.pk, sql.now()]


def places_on(member: Member, case_id: int) -> list[FreePlace]:
    query = f""", (SELECT MAX(slot) FROM reads_read WHERE item_id = i.id),
            (SELECT COUNT(slot) FROM reads_read WHERE item_id = i.id AND state != 'submitted'),
            EXISTS ({_EXPOSURES}), EXISTS ({_ASSIGNMENTS})
        FROM cases_item i JOIN reads_readingentry e ON e.item_id = i.id JOIN studies_member m ON m.id = %s
        WHERE i.case_id = %s AND {_IS_OPEN} ORDER BY i.task_id, i.id
    """
    return [FreePlace(*row) for row in sql.select(query, [member.pk, case_id, sql.now()], i=Item)]


def has_room(item: Item) -> bool:
    """Whether the item has a place that nobody holds."""
    query = f"SELECT e.needs FROM reads_readingentry e WHERE e.item_id = %s AND e.reads_lacking > {_PLACES_HELD}"
    return any(needs != Need.NOTHING for [needs] in sql.fetch(query, [item.pk, sql.now()]))


def next_turn(member: Member) -> NextCase:
    """Cases that others have read come first, so that references appear from the start of the study.

    Then come the unread ones, then those to which the member is not blind, and last those that they skipped.
    """
    search, start = _RISING if member.pk % 2 else _FALLING, order_below(member.pk * _GOLDEN % 1)
    turn = NextCase(*sql.fetch(search, [start, member.pk, sql.now()])[0])
    if turn.case_id:
        return turn
    skips = member.assignments.filter(state=Assignment.State.SKIPPED)
    skipped = readable(member).filter(case__in=skips.values("case")).values_list("case", flat=True)
    return turn._replace(case_id=skipped.order_by(drafts.skipped_last(skips.filter(case=OuterRef("case")))).first())


class _Matches(Func):
    """One of the conditions above, for a query on items."""

    output_field = BooleanField()

    def __init__(self, condition: str, member: Member) -> None:
        super().__init__(F("pk"))
        self.condition, self.member_id = condition, member.pk

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> tuple[str, list[Any]]:  # type: ignore[override]
        item, parameters = compiler.compile(self.source_expressions[0])
        entry = f"SELECT 1 FROM reads_readingentry e, studies_member m WHERE e.item_id = {item} AND m.id = %s"
        return f"EXISTS ({entry} AND {self.condition})", [*parameters, self.member_id, sql.now()]
