"""The lead's look at what would leave the site, before any of it does."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.cases.models import Attachment, Case, CaseAttachment, Item
from annotations.cases.passages import Place, passages_of
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role, Study
from ecgreview.redaction import FlaggedPassage
from evaluations.runs import allowances
from evaluations.runs.catalogue import withdraw
from evaluations.runs.conditions.images import StoredImage, images_of_case
from evaluations.runs.models import Model
from evaluations.runs.pages.runs import return_address
from evaluations.runs.prompts import Setup, setup_for

SUSPECTS_SHOWN = 20
OTHERS_SHOWN = 5
PICTURES_SHOWN = 12


@member_required(Role.LEAD)
def confirm(request: StudyRequest, model_id: int) -> HttpResponse:
    study, model = request.study, get_object_or_404(Model, kind__in=Model.OUTSIDE, pk=model_id)
    back = return_address(request) or reverse("runs:list", args=[study.slug])
    if request.method == "POST":
        if request.POST.get("destination") != model.destination:
            raise Refusal(f"{model} has been given another address since this page was opened. Check it again.")
        allowances.allow(study, model, request.user, screened="screened" in request.POST)
        messages.success(request, f"This study may now send data to {model}.")
        return redirect(back)
    context = {
        "model": model,
        "back": back,
        "allowed": allowances.is_allowed(study, model),
        "screened": allowances.screens(study, model),
    }
    return render(request, "runs/allow.html", context | _preview(study, model))


@member_required(Role.LEAD)
@require_POST
def withdraw_model(request: StudyRequest, model_id: int) -> HttpResponse:
    model = get_object_or_404(Model, kind__in=Model.OUTSIDE, pk=model_id)
    withdraw(request.study, model, request.user, f"{request.member} withdrew {model} from the study.")
    messages.success(request, f"This study sends nothing more to {model}. Its replies so far are kept.")
    return redirect("runs:list", request.study.slug)


def _preview(study: Study, model: Model) -> dict[str, object]:
    items = Item.objects.included(study)
    included = study.cases.filter(pk__in=items.values("case")).order_by("random_order")
    flagged = allowances.flagged_cases(included)
    cases = included.exclude(pk__in=flagged)
    suspects = allowances.with_likely_identifiers(cases, study.shown_metadata)
    worded = cases.prefetch_related("items__task")
    shown = [*worded.filter(pk__in=suspects[:SUSPECTS_SHOWN])]
    shown += [case for case in worded[: OTHERS_SHOWN + SUSPECTS_SHOWN] if case.pk not in suspects][:OTHERS_SHOWN]
    links = (
        CaseAttachment.objects.filter(case__in=cases).select_related("case").order_by("case__random_order", "position")
    )
    pictures = links.filter(attachment__kind=Attachment.Kind.PICTURE)
    signal = links.filter(attachment__kind=Attachment.Kind.SIGNAL).first()
    return {
        "cases": cases.count(),
        "flagged": len(flagged),
        "suspects": len(suspects),
        "suspects_shown": SUSPECTS_SHOWN,
        "texts": [(case, passages) for case in shown if (passages := _highlighted(study, case))],
        "picture_count": pictures.count(),
        "unmasked": pictures.filter(original_sha256="").count(),
        "pictures": pictures.order_by("original_sha256", "case__random_order", "position")[:PICTURES_SHOWN],
        "signal": signal,
        "drawn": signal and _drawn(signal, setup_for(study, model)),
    }


def _drawn(link: CaseAttachment, setup: Setup) -> StoredImage:
    images = images_of_case(link.case, setup.condition, setup.limit)
    return images[link.case.attachments().index(link.attachment)]


def _highlighted(study: Study, case: Case) -> list[FlaggedPassage]:
    passages = [
        passage
        for passage in passages_of(case)
        if passage.text and (passage.name in study.shown_metadata if passage.name else passage.place != Place.KEY)
    ]
    return [FlaggedPassage(passage, {str(found.start): found for found in passage.findings}) for passage in passages]
