"""The lead's look at what would leave the site, before any of it does."""

from dataclasses import replace

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.cases.models import Attachment, Case, CaseAttachment, Exposure, Item
from annotations.cases.passages import Place, passages_of
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.definitions import Kind
from annotations.studies.models import Role, Study
from ecgreview.redaction import FlaggedPassage
from evaluations.drafting import handler as drafting
from evaluations.grading.judge.briefs import JudgeInput, TextKey, judge_inputs
from evaluations.grading.judge.plans import judgeable
from evaluations.grading.judge.prompt import write_prompt
from evaluations.grading.pages.revealing import reveal
from evaluations.grading.revealing import unblind
from evaluations.grading.selection import text_fields
from evaluations.runs import allowances
from evaluations.runs.catalogue import withdraw
from evaluations.runs.conditions.catalogue import conditions_of
from evaluations.runs.conditions.images import StoredImage, images_of_case
from evaluations.runs.library import documents_of
from evaluations.runs.models import Model
from evaluations.runs.pages.runs import return_address
from evaluations.runs.prompts import Setup, setup_for

SUSPECTS_SHOWN = 20
USES = {"": "When it answers", "judge": "As a judge", "drafter": "When it drafts key points"}
OTHERS_SHOWN = 5
PICTURES_SHOWN = 12


@member_required(Role.LEAD)
def confirm(request: StudyRequest, model_id: int) -> HttpResponse:
    study, model = request.study, get_object_or_404(Model, kind__in=Model.OUTSIDE, pk=model_id)
    back = return_address(request) or reverse("runs:list", args=[study.slug])
    uses = USES if model.kind == Model.Kind.LANGUAGE else {}
    use = request.GET.get("as", "") if request.GET.get("as") in uses else ""
    sample = _to_judge(study) if use == "judge" else None
    if sample and "answers" in request.GET and "destination" not in request.POST:
        case = study.cases.filter(pk=sample.response.item.case_id)
        if warning := reveal(request, case, [Exposure.Kind.ANSWERS]):
            return warning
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
        "uses": uses,
        "use": use,
    }
    if use == "judge":
        preview = _texts(study, _cases(study, with_text=True), references=True) | _judges_prompt(request, sample)
    elif use == "drafter":
        task = study.tasks.filter(fields__kind=Kind.TEXT).first()
        preview = {"prompt": drafting.write_prompt("[The expert’s own answer]", task.categories if task else ())}
    else:
        preview = _texts(study, _cases(study)) | _images(study, model) | _extras(study)
    return render(request, "runs/allow.html", context | preview)


@member_required(Role.LEAD)
@require_POST
def withdraw_model(request: StudyRequest, model_id: int) -> HttpResponse:
    model = get_object_or_404(Model, kind__in=Model.OUTSIDE, pk=model_id)
    withdraw(request.study, model, request.user, f"{request.member} withdrew {model} from the study.")
    messages.success(request, f"This study sends nothing more to {model}. Its replies so far are kept.")
    return redirect("runs:list", request.study.slug)


def _cases(study: Study, *, with_text: bool = False) -> QuerySet[Case]:
    items = Item.objects.included(study, ())  # The allowance covers development runs and examples too.
    items = items.filter(task__fields__kind=Kind.TEXT) if with_text else items
    return study.cases.filter(pk__in=items.values("case")).order_by("random_order")


def _texts(study: Study, included: QuerySet[Case], *, references: bool = False) -> dict[str, object]:
    flagged = allowances.flagged_cases(included)
    cases = included.exclude(pk__in=flagged)
    suspects = allowances.with_likely_identifiers(cases, study.shown_metadata)
    with_references = (
        allowances.with_likely_identifiers(cases, study.shown_metadata, references=True) if references else suspects
    )
    by_reference = sorted(set(with_references) - set(suspects))
    worded = cases.prefetch_related("items__task")
    shown = [*worded.filter(pk__in=suspects[:SUSPECTS_SHOWN])]
    shown += [case for case in worded[: OTHERS_SHOWN + SUSPECTS_SHOWN] if case.pk not in suspects][:OTHERS_SHOWN]
    return {
        "cases": cases.count(),
        "flagged": len(flagged),
        "suspects": len(suspects),
        "withheld": len(with_references),
        "by_reference": cases.filter(pk__in=by_reference[:SUSPECTS_SHOWN]),
        "suspects_shown": SUSPECTS_SHOWN,
        "texts": [(case, passages) for case in shown if (passages := _highlighted(study, case))],
    }


def _images(study: Study, model: Model) -> dict[str, object]:
    included = _cases(study)
    links = CaseAttachment.objects.filter(case__in=included.exclude(pk__in=allowances.flagged_cases(included)))
    links = links.select_related("case").order_by("case__random_order", "position")
    pictures = links.filter(attachment__kind=Attachment.Kind.PICTURE)
    signal = links.filter(attachment__kind=Attachment.Kind.SIGNAL).first()
    return {
        "picture_count": pictures.count(),
        "unmasked": pictures.filter(original_sha256="").count(),
        "pictures": pictures.order_by("original_sha256", "case__random_order", "position")[:PICTURES_SHOWN],
        "signal": signal,
        "drawn": signal and _drawn(signal, setup_for(study, model)),
    }


def _extras(study: Study) -> dict[str, object]:
    """What only some conditions send."""
    with_examples = [name for name, condition in conditions_of(study).items() if condition.examples]
    return {"with_examples": with_examples, "has_library": documents_of(study).exists()}


def _to_judge(study: Study) -> JudgeInput | None:
    """One of the replies that a judge would be sent."""
    flagged = allowances.flagged_cases(study.cases.all())
    for development in (False, True):
        for field in text_fields(study):
            responses = judgeable(study, field, development).exclude(item__case__in=flagged).order_by("pk")
            texts = [TextKey(pk, field.pk) for pk in responses.values_list("pk", flat=True)[:1]]
            if texts and (inputs := judge_inputs(study, None, texts)):
                return inputs[texts[0]]
    return None


def _judges_prompt(request: StudyRequest, sample: JudgeInput | None) -> dict[str, object]:
    """A lead who has the case still to read or grade sees it without its answers, until they ask."""
    if sample is None:
        return {}
    case, brief = sample.response.item.case, sample.brief
    hidden = unblind(request.member, request.study.cases.filter(pk=case.pk), [Exposure.Kind.ANSWERS], confirmed=False)
    if hidden:
        points = tuple(replace(point, text="[A key point]", negative=False) for point in brief.points[:1])
        brief = replace(brief, reply="[The reply]", reference="[The reference]", points=points)
    return {"prompt": write_prompt(brief), "prompt_case": case, "answers_hidden": bool(hidden)}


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
