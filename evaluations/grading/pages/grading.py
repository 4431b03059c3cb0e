"""The grader's screen, which is also the senior's for grades that differ."""

from collections.abc import Callable
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.cases.exposure import expose, is_blind
from annotations.cases.models import Case, Exposure
from annotations.cases.pages.attachments import signals_of
from annotations.errors import Refusal
from annotations.reads.assignment import left_to_read
from annotations.reads.references import lock
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.studies.pages.queues import already_closed, go_to, in_place
from annotations.work import drafts
from annotations.work.queries import fetch_first
from evaluations.grading import challenges, sheets
from evaluations.grading.carrying import is_own
from evaluations.grading.first_marks import fix_marks
from evaluations.grading.models import Sheet
from evaluations.grading.order import likely_case_after
from evaluations.grading.pages import inputs
from evaluations.grading.pages.grid import grid_of
from evaluations.grading.pages.revealing import reveal
from evaluations.grading.pages.screen import Screen

_ROUTE = "grading:grade"


@member_required(Role.GRADER)
@require_POST
def next_item(request: StudyRequest) -> HttpResponse:
    return go_to(request, _ROUTE, sheets.next_sheet(request.member))


@member_required(Role.SENIOR)
@require_POST
def next_settling(request: StudyRequest) -> HttpResponse:
    return go_to(request, _ROUTE, sheets.next_settling(request.member))


@member_required(Role.GRADER, Role.SENIOR)
def grade(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    sheet = _own(request, draft_id)
    if "revision" not in request.POST:
        if not sheet.is_open:
            return already_closed(request, sheet)
        warning = reveal(request, Case.objects.filter(pk=sheet.item.case_id), [Exposure.Kind.ANSWERS])
        return warning or _show(request, _restored(sheet))

    def submit() -> Screen | None:
        screen = Screen(sheet, drafts.posted(request))
        if not screen.is_valid():
            return screen
        assessments = [form.assessment for form in screen.forms]
        if screen.awaits_marks:
            fix_marks(sheet, [assessment.marks for assessment in assessments])
            return _restored(sheet)
        sheets.submit_grades(sheet, assessments)
        return None

    return _finish(request, sheet, Sheet.State.SUBMITTED, submit)


@member_required(Role.GRADER, Role.SENIOR)
@require_POST
def save(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    return drafts.autosave(request, _own(request, draft_id))


@member_required(Role.GRADER, Role.SENIOR)
@require_POST
def skip(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    sheet = _own(request, draft_id)
    return _finish(request, sheet, Sheet.State.SKIPPED, lambda: sheets.skip_sheet(sheet))


@member_required(Role.GRADER, Role.SENIOR)
@require_POST
def challenge(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    sheet = _own(request, draft_id)

    def send() -> None:
        challenges.challenge(sheet, *Screen(sheet, drafts.posted(request)).challenge.said)

    return _finish(request, sheet, Sheet.State.FLAGGED, send)


@member_required(Role.GRADER)
def signals_ahead(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    """The signals of the case that is likely to come next. Nothing is reserved or recorded."""
    return signals_of(request.study, likely_case_after(_own(request, draft_id)))


@member_required(Role.GRADER, Role.SENIOR)
def shown(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    """A fragment, fetched only when it is asked for."""
    sheet = _own(request, draft_id)
    context = {"sheet": sheet, "inputs": inputs.inputs_of(sheet), "masked": inputs.is_masked(sheet)}
    return render(request, "grading/inputs.html", context)


@member_required(Role.GRADER, Role.SENIOR)
def image(request: StudyRequest, draft_id: UUID, condition: int, position: int) -> HttpResponse:
    """Named by its place on the sheet, since a hash would tell the models' sizes apart."""
    sheet = _own(request, draft_id)
    found = inputs.inputs_of(sheet)
    if condition >= len(found) or position >= len(found[condition].images) or inputs.is_masked(sheet):
        raise Http404
    return HttpResponse(inputs.redrawn(found[condition].images[position]), content_type="image/jpeg")


def _own(request: StudyRequest, draft_id: UUID) -> Sheet:
    def own(member: int, pk: UUID) -> QuerySet[Sheet]:
        sheets = Sheet.objects.filter(member=member, pk=pk)
        return sheets.select_related("item__task", "item__case", "field", "reference")

    member = request.member
    sheet = fetch_first(own, member.pk, draft_id)
    if sheet is None or not (member.is_senior if sheet.settling else member.is_grader):
        raise Http404
    sheet.member = member
    return sheet


def _restored(sheet: Sheet) -> Screen:
    screen = Screen(sheet)
    screen.restore()
    return screen


def _finish(request: StudyRequest, sheet: Sheet, state: Sheet.State, step: Callable[[], Screen | None]) -> HttpResponse:
    """Save the form, take the step that ends in `state`, and show the next item, or the screen that the step gives."""
    try:
        with transaction.atomic():
            lock(sheet.item.case_id)
            saved = drafts.save(request, sheet)
            unfinished = step() if saved else None
    except Refusal as refusal:
        if not in_place(request):
            raise
        return JsonResponse({"refusal": str(refusal)}, status=409)
    if unfinished:
        return _show(request, unfinished)
    if not saved and not drafts.repeats(request, sheet, state):
        return drafts.conflict(sheet) if in_place(request) else go_to(request, _ROUTE, sheet)
    member = request.member
    following = sheets.next_settling(member) if sheet.settling else sheets.next_sheet(member)
    if not following or not in_place(request):
        return go_to(request, _ROUTE, following)
    # Someone who has yet to read the case is first warned, on a page of its own.
    if member.is_reader and left_to_read(member).filter(case=following.item.case_id).exists():
        return go_to(request, _ROUTE, following)
    return _show(request, _restored(following))


def _show(request: StudyRequest, screen: Screen) -> HttpResponse:
    sheet, member = screen.sheet, request.member
    case = sheet.item.case
    case.study = request.study
    expose(member, [case.pk], [Exposure.Kind.ANSWERS])
    context = {
        "draft": sheet,
        "case": case,
        "item": sheet.item,
        "screen": screen,
        "grid": grid_of(screen),
        "reference_text": sheet.reference.values.get(sheet.field.slug),
        "upheld": [] if screen.awaits_marks else challenges.upheld(sheet),
        "number": member.sheets.filter(state=Sheet.State.SUBMITTED, settling=sheet.settling).count() + 1,
        "knows_models": not is_blind(member, case, Exposure.Kind.MODELS),
        "is_own": is_own(sheet),
    }
    page = render_to_string("grading/grade.html", context, request)
    if in_place(request):
        return JsonResponse({"url": reverse(_ROUTE, args=[request.study.slug, sheet.pk]), "page": page})
    return HttpResponse(page)
