"""Blacking out parts of a case's picture for good."""

from collections.abc import Sequence

from django.db import transaction

from annotations.accounts.models import User
from annotations.cases import storage
from annotations.cases.erasure import discard, release
from annotations.cases.intake import store
from annotations.cases.models import Attachment, Case, CaseAttachment
from annotations.ecg.pictures import Box, Picture, mask
from annotations.errors import Refusal
from annotations.studies import audit


def mask_picture(link: CaseAttachment, boxes: Sequence[Box], actor: User | None) -> None:
    """Put the masked picture in the place of this one, which is discarded. The slow part is outside any transaction."""
    shown = link.attachment
    masked = store(mask(Picture(storage.get(shown.sha256), shown.media_type, shown.width, shown.height), boxes))
    if masked != shown and not _replace(link, masked, len(boxes), actor):
        discard([masked.sha256])
        raise Refusal("A picture was masked or erased by someone else just now. Reload the page and check it.")


@transaction.atomic
def _replace(link: CaseAttachment, masked: Attachment, boxes: int, actor: User | None) -> bool:
    case = Case.objects.select_for_update(no_key=True).filter(pk=link.case_id).first()
    unchanged = CaseAttachment.objects.filter(pk=link.pk, attachment=link.attachment_id)
    if case is None or not unchanged.exists():
        return False
    Attachment.objects.bulk_create([masked], ignore_conflicts=True)
    unchanged.update(attachment=masked, original_sha256=link.arrived_as)
    release([link.attachment_id])
    audit.record(case.study, actor, "case.masked", case, position=link.position, boxes=boxes)
    return True
