"""The blinded queue in which a person reads what the parser could not, and confirms what it inferred from prose."""

from collections.abc import Mapping, Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import MD5
from django.utils import timezone

from annotations.cases.changes import Change, items_changed
from annotations.cases.exposure import is_blind
from annotations.cases.models import Exposure
from annotations.errors import Refusal
from annotations.reads.answers import Value
from annotations.reads.models import Reference
from annotations.reads.order import left_to_read
from annotations.reads.references import lock
from annotations.studies import audit
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Member, Study
from annotations.work import drafts
from evaluations.parsing.answers import FoundAnswer
from evaluations.parsing.reply import find_answers
from evaluations.runs.models import Model, Response, ResponseQuerySet
from evaluations.runs.models.manual import Correction, Resolution
from evaluations.runs.replies import OUTDATED, overrule, questions_of


def unresolved(study: Study, field: Field | None = None, or_inferred: bool = False) -> ResponseQuerySet:
    """Counting responses with this closed field, or any, unparsed. A refusal or an empty reply has nothing to find.

    `or_inferred` adds those whose value was read from prose and has yet to be confirmed.
    """
    closed = Field.objects.filter(task__study=study).exclude(kind=Kind.TEXT)
    lacking = Q(pk__in=[])
    for each in [field] if field else closed:
        corrected = Correction.objects.standing().filter(response=OuterRef("pk"), field=each)
        unread = Q(~Exists(corrected), item__task=each.task_id) & ~Q(values__has_key=each.slug)
        # SQLite cannot look inside a JSON list, so the slug is sought in its text.
        unread &= ~Q(missing__icontains=f'"{each.slug}"')
        if or_inferred:
            unread |= Q(item__task=each.task_id, inferred__icontains=f'"{each.slug}"')
        if not each.required:
            # Where the readers left it out too, it is not scored, and reading it would change nothing.
            unread &= Q(Exists(Reference.objects.current().filter(item=OuterRef("item"), values__has_key=each.slug)))
        # Its letters may since have come to stand for other options.
        lacking |= unread & ~OUTDATED if each.lettered else unread
    readable = (Response.Status.ANSWERED, Response.Status.UNPARSED)
    responses = Response.objects.counting(study).filter(lacking, status__in=readable).exclude(text="")
    # These give values, not prose, so what they leave out is not there to be found.
    return responses.exclude(run__model__kind__in=[Model.Kind.BASELINE, Model.Kind.READER, Model.Kind.GROUP])


def waiting_in(study: Study) -> int:
    return _count_screens(unresolved(study, or_inferred=True))


def waiting_for(member: Member) -> int:
    return _count_screens(_queue(member))


def _count_screens(responses: ResponseQuerySet) -> int:
    """Identical replies to an item take one screen, and count once."""
    return responses.values("item", "text").distinct().count()


def unread_fields(resolution: Resolution) -> list[Field]:
    study, response = resolution.member.study, resolution.response
    closed = (field for field in response.item.task.field_list if not field.is_text)
    return [field for field in closed if _alike(study, response, field).exists()]


def suggestions(resolution: Resolution, fields: Sequence[Field]) -> dict[str, FoundAnswer]:
    """By slug, the inferred values among these fields, with the passages that they were read from."""
    response = resolution.response
    slugs = [field.slug for field in fields if field.slug in response.inferred]
    found = find_answers(response.text, questions_of(response.item)) if slugs else {}
    # An imported value, or one from another version of the parser, may have no passage.
    return {
        slug: FoundAnswer(response.values[slug], True, found[slug].passages if slug in found else ()) for slug in slugs
    }


@transaction.atomic
def next_resolution(member: Member) -> Resolution | None:
    """The member's open screen, or a new one. Neither run nor id has any bearing on the order."""
    Member.objects.select_for_update(no_key=True).get(pk=member.pk)
    if present := member.resolutions.filter(state=Resolution.State.OPEN).first():
        if unread_fields(present):
            return present
        drafts.close(present, Resolution.State.RELEASED)
    own = member.resolutions.filter(response__item=OuterRef("item"), response__text=OuterRef("text"))
    # A reply would unblind a member who has yet to read the case, so those cases wait.
    unread = [Exists(left_to_read(member).filter(case=OuterRef("item__case")))] if member.is_reader else []
    queue = _queue(member).order_by(
        drafts.skipped_last(own), *unread, "item__case__random_order", "item", MD5("text"), "pk"
    )
    while response := queue.select_related("item").first():
        lock(response.item.case_id)
        if _queue(member).filter(pk=response.pk).exists():
            return member.resolutions.create(
                response=response, **drafts.opening(response.resolutions.filter(member=member))
            )
    return None


@transaction.atomic
def resolve(resolution: Resolution, values: Mapping[str, Value | None]) -> None:
    """Store what the person read, by field slug. None says that the reply has no answer for the field."""
    member, item = resolution.member, resolution.response.item
    blind = is_blind(member, lock(item.case_id), Exposure.Kind.MODELS)
    if not drafts.close(resolution, Resolution.State.SUBMITTED, blind=blind):
        return
    corrected = set()
    for field in (field for field in item.task.field_list if field.slug in values):
        for response in _alike(member.study, resolution.response, field):
            suggested = response.values.get(field.slug)
            resolution.corrections.create(response=response, field=field, value=values[field.slug], suggested=suggested)
            overrule(response, {field.slug: values[field.slug]})
            response.save()
            corrected.add(response.pk)
    details = {"fields": list(values), "responses": len(corrected), "blind": blind}
    audit.record(member.study, member.user, "reply.resolved", resolution, **details)
    items_changed(member.study, [item], Change.RESPONSES)


@transaction.atomic
def skip_resolution(resolution: Resolution) -> None:
    if drafts.close(resolution, Resolution.State.SKIPPED):
        audit.record(resolution.member.study, resolution.member.user, "resolution.skipped", resolution)


@transaction.atomic
def undo_resolution(resolution: Resolution, member: Member) -> None:
    """Its fields return to the queue as the parser left them. The corrections are kept, marked as undone."""
    if not (member.is_lead or member == resolution.member):
        raise Refusal("Only a lead can undo what someone else has resolved.")
    lock(resolution.response.item.case_id)
    standing = Correction.objects.standing().filter(resolution=resolution)
    for response in Response.objects.filter(pk__in=standing.values("response")):
        earlier = dict(standing.filter(response=response).order_by("pk").values_list("field__slug", "suggested"))
        overrule(response, earlier)
        response.inferred += [slug for slug, value in earlier.items() if value is not None]
        response.save()
    if standing.update(undone_at=timezone.now()):
        audit.record(member.study, member.user, "resolution.undone", resolution)
        items_changed(member.study, [resolution.response.item], Change.RESPONSES)


def _queue(member: Member) -> ResponseQuerySet:
    able = Q(member__is_lead=True) | Q(member__is_grader=True)
    taken = Resolution.objects.held().filter(able).exclude(member=member)
    return unresolved(member.study, or_inferred=True).exclude(item__in=taken.values("response__item"))


def _alike(study: Study, response: Response, field: Field) -> ResponseQuerySet:
    return unresolved(study, field, or_inferred=True).filter(item=response.item_id, text=response.text)
