"""Storing references, settling the items that need no senior, and the lock under which a case's work changes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import Count

from annotations.cases.changes import Change, items_changed
from annotations.cases.models import Attachment, Calibration, Case, CaseAttachment, Item
from annotations.errors import Refusal
from annotations.reads.answers import Answer, Point
from annotations.reads.comparison import consensus, disputed_fields
from annotations.reads.models import KeyPoint, ListedPoint, Read, ReadingEntry, Reference
from annotations.studies import audit
from annotations.studies.definitions import Workflow
from annotations.studies.design import freeze
from annotations.studies.models import Member, Study
from annotations.work import sql


def lock(case_id: int) -> Case:
    """Every step that changes a case's reads, references or grades takes this lock first."""
    for case in Case.objects.select_for_update(no_key=True).filter(pk=case_id):
        return case
    raise Refusal("This case has been erased.")


def lock_to_show(case_id: int) -> Case | None:
    """As `lock`, with the attachments that a screen shows. None if the case has been erased."""
    query = f"""FROM cases_case c
        LEFT JOIN cases_caseattachment l ON l.case_id = c.id
        LEFT JOIN cases_attachment a ON a.sha256 = l.attachment_id
        LEFT JOIN cases_calibration k ON k.link_id = l.id
        WHERE c.id = %s ORDER BY l.position {sql.lock("c")}"""
    if not (rows := sql.select(query, [case_id], c=Case, l=CaseAttachment, a=Attachment, k=Calibration)):
        return None
    case: Case = rows[0][0]
    case.loaded_links = [link for _, link, _, _ in rows if link]
    for _, link, attachment, calibration in rows if case.loaded_links else ():
        link.attachment = attachment
        CaseAttachment.calibration.related.set_cached_value(
            link, calibration
        )  # Assigning None would not be remembered.
    return case


def lock_member(member: Member) -> None:
    """Taken before handing out work, since a person's two tabs would otherwise each be given some."""
    list(Member.objects.select_for_update(no_key=True).filter(pk=member.pk).values("pk"))


@transaction.atomic(savepoint=False)
def set_reference(
    item: Item, answer: Answer, source: Reference.Source, author: Member | None = None, reason: str = ""
) -> Reference | None:
    """Make `answer` the item's next version, or return None if it is the present one already.

    The calling step holds the case's lock, writes the audit entry and reports the change.
    """
    reference, known = Reference(item=item, version=1, source=source, author=author, reason=reason), {}
    if present := item.references.current().with_points().first():
        if present.answer == replace(answer, points=tuple(dict.fromkeys(answer.points))):
            return None
        item.references.update(is_current=False)
        reference.version = present.version + 1
        known = {(item.pk, each.point): each for each in item.key_points.select_related("field")}
    store_references([(reference, answer)], known)
    return reference


def store_references(
    versions: list[tuple[Reference, Answer]], known: Mapping[tuple[int, Point], KeyPoint] | None = None
) -> None:
    """Store new versions with their answers. `known` has the key points of earlier versions, by item id and wording."""
    key_points, listed = dict(known or {}), []
    for reference, answer in versions:
        reference.values, reference.unknown, reference.certainty = answer.values, answer.unknown, answer.certainty
        item = reference.item
        fields = {field.slug: field for field in item.task.field_list} if answer.points else {}
        for position, point in enumerate(dict.fromkeys(answer.points)):
            new = KeyPoint(item=item, field=fields[point.field], **point.model_dump(exclude={"field"}))
            listed.append((reference, key_points.setdefault((item.pk, point), new), position))
    Reference.objects.bulk_create(reference for reference, _ in versions)
    if listed:
        KeyPoint.objects.bulk_create(point for point in key_points.values() if point.pk is None)
        rows = ((reference.pk, point.pk, position) for reference, point, position in listed)
        sql.insert(ListedPoint, ["reference_id", "key_point_id", "position"], rows)
    freeze(reference.item.task for reference, _ in versions)


def sources_of(study: Study) -> dict[str, int]:
    """How many of the references that count came about in each way. Sources without any are left out."""
    references = Reference.objects.current().filter(item__in=Item.objects.included(study))
    counts = dict(references.values_list("source").annotate(Count("pk")))
    return {source: counts[source] for source in Reference.Source.values if source in counts}


def settle(study: Study, items: Iterable[Item]) -> None:
    """Give a reference to each of these items that has all its reads and needs no senior."""
    by_case: dict[int, list[Item]] = defaultdict(list)
    for item in items:
        by_case[item.case_id].append(item)
    for case_id, of_case in by_case.items():
        with transaction.atomic(savepoint=False):
            lock(case_id)
            reads = Read.objects.submitted().filter(item__in=of_case).select_related("item__reading_entry")
            authored = not all(item.accepted for item in of_case)
            if settled := settle_read(study, of_case, list(reads.order_by("pk"))):
                audit.record_all(study, [(None, "item.settled", item) for item in settled])
                items_changed(study, settled, Change.ANYTHING if authored else Change.FIRST_REFERENCES)


def settle_read(study: Study, items: Iterable[Item], reads: Sequence[Read]) -> list[Item]:
    """As `settle`, given the items' reads as loaded under the case's lock. Returns the items that it settled.

    The calling step writes the audit entries and reports the change.
    """
    versions = []
    for item in items if study.workflow != Workflow.REVIEW else ():
        given = [read for read in reads if read.item_id == item.pk and read.state == Read.State.SUBMITTED]
        entry = given[0].item.reading_entry if given else None
        if not entry or entry.needs == ReadingEntry.Need.NOTHING or len(given) < entry.reads_due:
            continue
        if not item.accepted:
            if study.workflow != Workflow.SINGLE:
                continue
            item.accepted = True
            item.save(update_fields=["accepted"])
        answers, first = [read.answer for read in given], Reference(item=item, version=1)
        if len(given) == 1:
            first.source, first.author_id = Reference.Source.SINGLE, given[0].reader_id
            versions.append((first, answers[0]))
        elif not disputed_fields(item, answers):
            first.source = Reference.Source.CONSENSUS
            versions.append((first, consensus(item, answers)))
    store_references(versions)
    return [reference.item for reference, _ in versions]
