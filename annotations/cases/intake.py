"""Adding cases, and the attachments and items that make them up."""

from collections.abc import Sequence

from annotations.cases import storage
from annotations.cases.models import Attachment, Case, CaseAttachment
from annotations.ecg.pictures import Picture
from annotations.ecg.recording import Recording

SIGNAL_MEDIA_TYPE = "application/octet-stream"


def store(content: Recording | Picture) -> Attachment:
    """Put the content in the file store. The attachment is saved when it is attached to a case."""
    if isinstance(content, Recording):
        return Attachment(storage.put(content.to_bytes()), Attachment.Kind.SIGNAL, SIGNAL_MEDIA_TYPE)
    return Attachment(storage.put(content.data), Attachment.Kind.PICTURE, content.media_type)


def attach(case: Case, attachments: Sequence[Attachment]) -> None:
    """Give a new case its attachments."""
    Attachment.objects.bulk_create(attachments, ignore_conflicts=True)
    CaseAttachment.objects.bulk_create(
        CaseAttachment(case=case, attachment=attachment, position=n) for n, attachment in enumerate(attachments)
    )
