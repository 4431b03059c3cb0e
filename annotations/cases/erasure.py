"""Deleting a case itself, and the files that nothing uses any more."""

from collections.abc import Collection, Iterable

from annotations.cases.models import Attachment, Case, Discard
from annotations.cases.pseudonyms import remember_keys


def erase(case: Case) -> None:
    """The last step of `ecgreview.erasure.erase_case`. Only keyed hashes of the case's ids remain."""
    attachments = list(case.attachment_links.values_list("attachment", flat=True))
    remember_keys([case])
    case.items.all().delete()
    Case.objects.filter(pk=case.pk).delete()
    release(attachments)


def release(attachments: Collection[str]) -> None:
    """Delete those of these attachments that no case has any more."""
    Attachment.objects.filter(pk__in=attachments, case_links=None).delete()
    discard(attachments)


def discard(hashes: Iterable[str]) -> None:
    """Leave these files to `ecgreview.erasure.sweep`, which deletes those that nothing uses."""
    Discard.objects.bulk_create((Discard(sha256) for sha256 in set(hashes)), ignore_conflicts=True)
