from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from annotations.cases import storage
from annotations.cases.models import Attachment, CaseAttachment
from annotations.studies.access import StudyRequest, member_required


@member_required()
def attachment(request: StudyRequest, sha256: str) -> HttpResponse:
    """A tracing or picture gives no answer away, so any member may fetch one whose hash a page has shown them."""
    in_study = CaseAttachment.objects.filter(case__study=request.study, attachment=sha256)
    found = get_object_or_404(Attachment, pk__in=in_study.values("attachment"))
    return HttpResponse(storage.get(found.sha256), content_type=found.media_type)
