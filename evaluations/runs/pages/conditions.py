from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from annotations.cases import storage
from annotations.ecg.sizing import SizeLimit
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.runs.conditions.built_in import BUILT_IN, GROUPS
from evaluations.runs.conditions.catalogue import conditions_in_use, conditions_of, remove_condition, save_condition
from evaluations.runs.conditions.definition import Condition, Look
from evaluations.runs.conditions.drawing import draw
from evaluations.runs.conditions.images import image_of
from evaluations.runs.conditions.limits import limit_of
from evaluations.runs.conditions.preview import Specimen
from evaluations.runs.models import Rendering
from evaluations.runs.pages.condition_form import ConditionForm

_THUMBNAIL = SizeLimit(long_side=900)


@member_required(Role.LEAD)
def gallery(request: StudyRequest) -> HttpResponse:
    specimen, conditions = Specimen(request.study, request.GET), conditions_of(request.study)
    names = {"This study’s own": [name for name in conditions if name not in BUILT_IN]}
    names |= {title: [condition.name for condition in group] for title, group in GROUPS.items()}
    groups = {title: [specimen.preview(conditions[name], thumbnail=True) for name in names[title]] for title in names}
    context = {"specimen": specimen, "groups": groups, "in_use": conditions_in_use(request.study)}
    return render(request, "runs/conditions/gallery.html", context)


@member_required(Role.LEAD)
def show(request: StudyRequest, name: str) -> HttpResponse:
    condition, specimen = _named(request, name), Specimen(request.study, request.GET)
    context = {
        "condition": condition,
        "specimen": specimen,
        "preview": specimen.preview(condition),
        "left_out": specimen.left_out(condition),
        "own": name not in BUILT_IN,
        "in_use": name in conditions_in_use(request.study),
    }
    return render(request, "runs/conditions/show.html", context)


@member_required(Role.LEAD)
def edit(request: StudyRequest, name: str = "") -> HttpResponse:
    """Without a name, a new condition, which starts from the one in `?from=`."""
    copied = request.GET.get("from", "")
    start = _named(request, name or copied) if name or copied else Condition()
    posted = request.POST if request.method == "POST" else None
    form, specimen = ConditionForm(request.study, posted, start, name), Specimen(request.study, posted or request.GET)
    if form.is_valid():
        try:
            save_condition(request.study, form.condition, request.user, replace=bool(name))
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, f"The condition {form.condition.name} is saved.")
            address = reverse("conditions:show", args=[request.study.slug, form.condition.name])
            return redirect(f"{address}?{urlencode({'case': specimen.case.key})}" if specimen.case else address)
    return render(request, "runs/conditions/edit.html", {"form": form, "name": name, "specimen": specimen})


@member_required(Role.LEAD)
@require_POST
def preview(request: StudyRequest) -> HttpResponse:
    form = ConditionForm(request.study, request.POST, Condition(), "unsaved")
    specimen = Specimen(request.study, request.POST)
    context: dict[str, object] = {"form": form, "specimen": specimen}
    if form.is_valid():
        context |= {"preview": specimen.preview(form.condition), "left_out": specimen.left_out(form.condition)}
    return render(request, "runs/conditions/preview.html", context)


@member_required(Role.LEAD)
@require_POST
def remove(request: StudyRequest, name: str) -> HttpResponse:
    remove_condition(request.study, _named(request, name).name, request.user)
    messages.success(request, f"The condition {name} is removed.")
    return redirect("conditions:list", request.study.slug)


@member_required(Role.LEAD)
def sample(request: StudyRequest, case_id: int, position: int) -> HttpResponse:
    """Only the gallery's thumbnails are kept: the editor asks for another image at every change."""
    attachments = get_object_or_404(request.study.cases, pk=case_id).attachments()
    if position >= len(attachments):
        raise Http404
    try:
        look = Look.model_validate_json(request.GET.get("look", "{}"))
    except ValidationError:
        return HttpResponseBadRequest("These are not the settings of an image.")
    if "thumbnail" in request.GET:
        thumbnail = image_of(attachments[position], look, _THUMBNAIL)
        return HttpResponse(thumbnail.data, content_type=thumbnail.media_type)
    model = Specimen(request.study, request.GET).model
    picture = draw(attachments[position], look, limit_of(model) if model else SizeLimit()).picture
    return HttpResponse(picture.data, content_type=picture.media_type)


@member_required()
def image(request: StudyRequest, sha256: str) -> HttpResponse:
    """Like the attachment that it was made from, it gives no answer away to a member whom a page gave its hash."""
    made = Rendering.objects.filter(sha256=sha256, attachment__case_links__case__study=request.study)
    rendering = get_object_or_404(made[:1])
    return HttpResponse(storage.get(sha256), content_type=rendering.media_type)


def _named(request: StudyRequest, name: str) -> Condition:
    if condition := conditions_of(request.study).get(name):
        return condition
    raise Http404
