"""Adding cases, and the attachments and items that make them up."""

from collections.abc import Sequence

from annotations.cases import storage
from annotations.cases.models import Attachment, Case, CaseAttachment
from annotations.ecg.pictures import Picture
from annotations.ecg.recording import Recording

SIGNAL_MEDIA_TYPE = "application/octet-stream"


def pack(content: Recording | Picture) -> tuple[Attachment, bytes]:
    """The attachment that the content would be, and its bytes. Nothing is written."""
    if isinstance(content, Recording):
        data = content.to_bytes()
        return Attachment(storage.digest(data), Attachment.Kind.SIGNAL, SIGNAL_MEDIA_TYPE), data
    sha256 = storage.digest(content.data)
    return Attachment(sha256, Attachment.Kind.PICTURE, content.media_type, content.width, content.height), content.data


def store(content: Recording | Picture) -> Attachment:
    """Put the content in the file store. The attachment is saved when it is attached to a case."""
    attachment, data = pack(content)
    storage.put(data)
    return attachment


def attach(case: Case, attachments: Sequence[Attachment]) -> None:
    """Give a new case its attachments."""
    Attachment.objects.bulk_create(attachments, ignore_conflicts=True)
    CaseAttachment.objects.bulk_create(
        CaseAttachment(case=case, attachment=attachment, position=n) for n, attachment in enumerate(attachments)
    )
