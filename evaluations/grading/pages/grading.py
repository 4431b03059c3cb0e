"""The grader's screen, which is also the senior's for grades that differ."""

from functools import cached_property
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Subquery
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from annotations.cases.exposure import expose_unseen
from annotations.cases.models import Case, Exposure
from annotations.cases.pages.attachments import signals_of
from annotations.reads.models import Reference
from annotations.reads.order import left_to_read
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.studies.pages.queues import Screens, already_closed, go_to, reply_with
from annotations.work import drafts
from evaluations.grading import challenges, sheets
from evaluations.grading.anonymity import Masker
from evaluations.grading.carrying import own_responses
from evaluations.grading.first_marks import fix_marks
from evaluations.grading.models import Challenge, Sheet
from evaluations.grading.pages import inputs
from evaluations.grading.pages.grid import grid_of
from evaluations.grading.pages.revealing import reveal
from evaluations.grading.pages.screen import Screen


class _Grading(Screens[Sheet, Screen]):
    route = "grading:grade"

    def own(self, draft_id: UUID, *, lock: bool = False) -> Sheet:
        member, own = self.request.member, Sheet.objects.select_related("item")
        if lock:
            own = own.select_related("item__case", "field__task").select_for_update(no_key=True, of=["item__case"])
            own = own.annotate(knows_models=self._has_seen(Exposure.Kind.MODELS))  # type: ignore[misc]
        sheet = get_object_or_404(own, member=member, pk=draft_id)
        if not (member.is_senior if sheet.settling else member.is_grader):
            raise Http404
        sheet.member = member
        if lock:
            sheet.item.task = sheet.field.task
        return sheet

    def following(self, ended: Sheet) -> Sheet | None:
        return (sheets.next_settling if ended.settling else sheets.next_sheet)(self.request.member)

    def show(self, draft: Sheet, screen: Screen | None = None) -> HttpResponse:
        request, member, case = self.request, self.request.member, draft.item.case
        done = Sheet.objects.filter(member=member, settling=draft.settling, state=Sheet.State.SUBMITTED)
        reference = Reference.objects.annotate(
            seen=self._has_seen(Exposure.Kind.ANSWERS, case),
            knows_models=self._has_seen(Exposure.Kind.MODELS, case),
            unread=Exists(left_to_read(member).filter(case=case) if member.is_reader else Case.objects.none()),
            challenged=Exists(Challenge.objects.filter(reference=draft.reference_id)),
            n_done=Subquery(done.values("member").annotate(n=Count("*")).values("n")),
        ).get(pk=draft.reference_id)
        if not reference.seen:
            if reference.unread and not screen:  # They are first warned, on a page of its own.
                return go_to(request, self.route, draft)
            expose_unseen(member, [case.pk], Exposure.Kind.ANSWERS)
        case.study, screen = request.study, screen or self._restored(draft)
        context = {
            "draft": draft,
            "case": case,
            "item": draft.item,
            "screen": screen,
            "grid": grid_of(screen),
            "reference_text": reference.values.get(draft.field.slug),
            "upheld": challenges.upheld(draft) if reference.challenged and not screen.awaits_marks else [],
            "number": (reference.n_done or 0) + 1,
            "knows_models": reference.knows_models,
            "is_own": bool(own_responses(draft)),
        }
        return reply_with(request, self.route, draft, render_to_string("grading/grade.html", context, request))

    def submit(self, sheet: Sheet) -> Screen | None:
        screen = self._posted(sheet)
        if not screen.is_valid():
            return screen
        assessments = [form.assessment for form in screen.forms]
        if screen.awaits_marks:
            fix_marks(sheet, [assessment.marks for assessment in assessments])
            return self._restored(sheet)
        sheets.submit_locked(sheet, assessments)
        return None

    def challenge(self, sheet: Sheet) -> None:
        challenges.challenge(sheet, *self._posted(sheet).challenge.said)

    @cached_property
    def _mask(self) -> Masker:
        return Masker(self.request.study)

    def _posted(self, sheet: Sheet) -> Screen:
        return Screen(sheet, self._mask, drafts.posted(self.request))

    def _restored(self, sheet: Sheet) -> Screen:
        screen = Screen(sheet, self._mask)
        screen.restore()
        return screen

    def _has_seen(self, kind: Exposure.Kind, case: Case | None = None) -> Exists:
        return Exists(
            Exposure.objects.filter(member=self.request.member, kind=kind, case=case or OuterRef("item__case"))
        )


@member_required(Role.GRADER)
@require_POST
def next_item(request: StudyRequest) -> HttpResponse:
    return go_to(request, _Grading.route, sheets.next_sheet(request.member))


@member_required(Role.SENIOR)
@require_POST
def next_settling(request: StudyRequest) -> HttpResponse:
    return go_to(request, _Grading.route, sheets.next_settling(request.member))


@member_required(Role.GRADER, Role.SENIOR)
def grade(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    grading = _Grading(request)
    if "revision" in request.POST:
        return grading.finish(draft_id, Sheet.State.SUBMITTED, grading.submit)
    sheet = grading.own(draft_id)
    if not sheet.is_open:
        return already_closed(request, sheet)
    return reveal(request, Case.objects.filter(pk=sheet.item.case_id), [Exposure.Kind.ANSWERS]) or grading.show(sheet)


@member_required(Role.GRADER, Role.SENIOR)
@require_POST
def save(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    return drafts.autosave(request, _Grading(request).own(draft_id))


@member_required(Role.GRADER, Role.SENIOR)
@require_POST
def skip(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    return _Grading(request).finish(draft_id, Sheet.State.SKIPPED, sheets.skip_sheet)


@member_required(Role.GRADER, Role.SENIOR)
@require_POST
def challenge(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    grading = _Grading(request)
    return grading.finish(draft_id, Sheet.State.FLAGGED, grading.challenge)


@member_required(Role.GRADER)
def signals_ahead(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    """The signals of the case that is likely to come next. Nothing is reserved or recorded."""
    return signals_of(request.study, sheets.likely_case_after(_Grading(request).own(draft_id)))


@member_required(Role.GRADER, Role.SENIOR)
def shown(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    """A fragment, fetched only when it is asked for."""
    sheet = _Grading(request).own(draft_id)
    context = {"sheet": sheet, "inputs": inputs.inputs_of(sheet), "masked": inputs.is_masked(sheet)}
    return render(request, "grading/inputs.html", context)


@member_required(Role.GRADER, Role.SENIOR)
def image(request: StudyRequest, draft_id: UUID, condition: int, position: int) -> HttpResponse:
    """Named by its place on the sheet, since a hash would tell the models' sizes apart."""
    sheet = _Grading(request).own(draft_id)
    found = inputs.inputs_of(sheet)
    if condition >= len(found) or position >= len(found[condition].images) or inputs.is_masked(sheet):
        raise Http404
    return HttpResponse(inputs.redrawn(found[condition].images[position]), content_type="image/jpeg")
