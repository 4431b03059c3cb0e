from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render

from annotations.cases import storage
from annotations.cases.models import Attachment, Exposure
from annotations.cases.pages.evidence import SentImage, evidence_of, images_sent
from annotations.ecg.pictures import PNG
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.grading.pages.revealing import reveal
from evaluations.runs.models import Rendering, Response


@member_required(Role.LEAD)
def answers(request: StudyRequest, case_id: int) -> HttpResponse:
    case = get_object_or_404(request.study.cases, pk=case_id)
    if warning := reveal(request, request.study.cases.filter(pk=case_id), list(Exposure.Kind)):
        return warning
    return render(request, "cases/answers.html", {"case": case, "evidence": evidence_of(case)})


@member_required(Role.LEAD)
def image_sent(request: StudyRequest, response_id: int, sha256: str) -> HttpResponse:
    """An image that was masked since is withheld, even if another case still has it."""
    response = get_object_or_404(Response, run__study=request.study, pk=response_id)
    if SentImage(sha256, masked_since=False) not in images_sent(
        response, list(response.item.case.attachment_links.all())
    ):
        raise Http404
    picture = Rendering.objects.filter(sha256=sha256).first() or Attachment.objects.filter(pk=sha256).first()
    return HttpResponse(storage.get(sha256), content_type=picture.media_type if picture else PNG)
