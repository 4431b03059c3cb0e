from dataclasses import asdict

from django import forms
from django.db.models import Count, Q
from django.http import Http404, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.urls import reverse

from annotations.cases import storage
from annotations.cases.attachments import GAINS, SPEEDS, PaperScale, calibrate, same_size
from annotations.cases.models import Attachment, CaseAttachment
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Study


class CalibrationForm(forms.Form):
    pixels = forms.FloatField(min_value=0, max_value=100_000)
    boxes = forms.IntegerField(min_value=1, max_value=1000)
    speed = forms.TypedChoiceField(choices=[(speed, speed) for speed in SPEEDS], coerce=float)
    gain = forms.TypedChoiceField(choices=[(gain, gain) for gain in GAINS], coerce=float)
    whole_batch = forms.BooleanField(required=False)

    def scale(self) -> PaperScale:
        if not self.is_valid():
            raise Refusal("Give the number of large boxes as a whole number, and choose the paper's speed and gain.")
        return PaperScale.from_span(*(self.cleaned_data[name] for name in ("pixels", "boxes", "speed", "gain")))


@member_required()
def attachment(request: StudyRequest, sha256: str) -> HttpResponse:
    """A tracing or picture gives no answer away, so any member may fetch one whose hash a page has shown them."""
    found = _in_study(request, sha256)
    return HttpResponse(storage.get(found.sha256), content_type=found.media_type)


@member_required()
def calibration(request: StudyRequest, sha256: str) -> HttpResponse:
    """Says how many pictures a calibration could cover, and on POST stores one."""
    picture = _in_study(request, sha256, kind=Attachment.Kind.PICTURE)
    if request.method != "POST":
        others = Count("calibration", filter=~Q(attachment=picture))
        batch = same_size(request.study, picture).aggregate(pictures=Count("pk"), calibrated=others)
        return JsonResponse({**batch, "token": get_token(request)})
    form = CalibrationForm(request.POST)
    try:
        scale = form.scale()
    except Refusal as refusal:
        return JsonResponse({"refusal": str(refusal)}, status=400)
    pictures = calibrate(request.study, picture, scale, request.user, whole_batch=form.cleaned_data["whole_batch"])
    return JsonResponse({"calibration": asdict(scale), "pictures": pictures})


def signals_of(study: Study, case_id: int | None) -> JsonResponse:
    """Answer static/js/look-ahead.js."""
    links = CaseAttachment.objects.filter(case=case_id, attachment__kind=Attachment.Kind.SIGNAL)
    hashes = links.values_list("attachment", flat=True) if case_id else []
    return JsonResponse({"signals": [reverse("cases:attachment", args=[study.slug, sha256]) for sha256 in hashes]})


def _in_study(request: StudyRequest, sha256: str, kind: str | None = None) -> Attachment:
    for found in Attachment.objects.filter(pk=sha256, case_links__case__study=request.study)[:1]:
        if kind in (None, found.kind):
            return found
    raise Http404
