"""The stored queue of readers and seniors: an entry for each item says what it needs before it has a reference."""

from django.db.models import QuerySet

from annotations.cases.models import Case, Item, ItemQuerySet, order_below
from annotations.reads.models import ReadingEntry
from annotations.studies.models import Study
from annotations.work import sql

Need = ReadingEntry.Need

# An authored item needs only its author's read, which no other reader may give.
_ENTRIES = f"""
    SELECT *, reads_due - reads_made AS reads_lacking,
        CASE WHEN NOT unsettled THEN '{Need.NOTHING}'
             WHEN reads_made >= reads_due THEN '{Need.SENIOR}'
             WHEN NOT accepted THEN '{Need.NOTHING}'
             WHEN reads_made > 0 THEN '{Need.ANOTHER_READ}'
             ELSE '{Need.FIRST_READ}' END AS needs
    FROM (
        SELECT i.id AS item_id, i.task_id, i.accepted, c.id AS case_id, c.lot AS random_order, c.study_id,
            COUNT(r.id) AS reads_made, MAX(r.reader_id) AS read_by_id,
            CASE WHEN i.accepted AND s.workflow = 'independent' AND c.lot < ROUND(s.multi_read_share * {order_below(1)})
                 THEN s.reads_per_case ELSE 1 END AS reads_due,
            c.exclusion = '' AND c.split NOT IN {tuple(map(str, Case.FOR_FITTING))}
                AND NOT EXISTS (SELECT 1 FROM reads_reference WHERE item_id = i.id) AS unsettled
        FROM cases_item i
        JOIN cases_case c ON c.id = i.case_id
        JOIN studies_study s ON s.id = c.study_id
        LEFT JOIN reads_read r ON r.item_id = i.id AND r.state = 'submitted'
        WHERE i.id IN ({{items}})
        GROUP BY i.id, c.id, s.id
    ) AS facts
"""


def refresh(items: QuerySet[Item]) -> None:
    """Bring these items' entries up to date, in one statement."""
    ids, parameters = items.values("pk").query.sql_with_params()
    sql.upsert(ReadingEntry, ["item_id"], _ENTRIES.format(items=ids), parameters)


def awaiting_reads(study: Study) -> ItemQuerySet:
    return _needing(study, Need.FIRST_READ, Need.ANOTHER_READ)


def fully_read(study: Study) -> ItemQuerySet:
    """Items that have all their reads and no reference."""
    return _needing(study, Need.SENIOR)


def unsettled(study: Study) -> ItemQuerySet:
    """Included items without a reference."""
    return _needing(study, Need.FIRST_READ, Need.ANOTHER_READ, Need.SENIOR).filter(accepted=True)


def _needing(study: Study, *needs: Need) -> ItemQuerySet:
    return Item.objects.filter(reading_entry__study=study, reading_entry__needs__in=needs)
