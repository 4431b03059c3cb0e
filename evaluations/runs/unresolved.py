"""Which replies hold a field that neither the parser nor a person has read."""

from django.db.models import Exists, F, OuterRef, Q

from annotations.reads.models import Reference
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Study
from evaluations.runs.models import Model, Response, ResponseQuerySet
from evaluations.runs.models.desk import Correction

# A response that was asked before its task's options last changed.
OUTDATED = Q(item__task__options_changed_at__gt=F("run__started_at"))


def unresolved(study: Study, field: Field | None = None) -> ResponseQuerySet:
    """Counting responses with this closed field, or any, unparsed. A refusal or an empty reply has nothing to find."""
    closed = Field.objects.filter(task__study=study).exclude(kind=Kind.TEXT)
    lacking = Q(pk__in=[])
    for each in [field] if field else closed:
        corrected = Correction.objects.standing().filter(response=OuterRef("pk"), field=each)
        unread = Q(~Exists(corrected), item__task=each.task_id) & ~Q(values__has_key=each.slug)
        # SQLite cannot look inside a JSON list, so the slug is sought in its text.
        unread &= ~Q(missing__icontains=f'"{each.slug}"')
        if not each.required:
            # Where the readers left it out too, it is not scored, and reading it would change nothing.
            unread &= Q(Exists(Reference.objects.current().filter(item=OuterRef("item"), values__has_key=each.slug)))
        # Its letters may since have come to stand for other options.
        lacking |= unread & ~OUTDATED if each.lettered else unread
    readable = (Response.Status.ANSWERED, Response.Status.UNPARSED)
    responses = Response.objects.counting(study).filter(lacking, status__in=readable).exclude(text="")
    # These give values, not prose, so what they leave out is not there to be found.
    return responses.exclude(run__model__kind__in=[Model.Kind.BASELINE, Model.Kind.READER])
