"""The grader's screen, which is also the senior's for grades that differ."""

from functools import cached_property
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from annotations.cases.exposure import expose_unseen
from annotations.cases.models import Case, Exposure, Item
from annotations.cases.pages.attachments import signals_of
from annotations.errors import Refusal
from annotations.reads.models import Reference
from annotations.reads.practice import why_held_back
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Field, Role, Task
from annotations.studies.pages.queues import Screens, go_to
from annotations.work import drafts, sql
from evaluations.grading import challenges, sheets
from evaluations.grading.anonymity import Masker
from evaluations.grading.carrying import own_responses
from evaluations.grading.models import Sheet
from evaluations.grading.order import needs_blindness
from evaluations.grading.pages import inputs
from evaluations.grading.pages.grid import grid_of
from evaluations.grading.pages.practising import GradingPractice
from evaluations.grading.pages.revealing import reveal
from evaluations.grading.pages.screen import Screen
from evaluations.grading.practice import sheet_of
from evaluations.grading.sheets import fix_marks

_HAS_SEEN = "EXISTS (SELECT 1 FROM cases_exposure WHERE member_id = s.member_id AND case_id = c.id AND kind = '{}')"


class _Grading(Screens[Sheet, Screen]):
    route, model, roles = "grading:grade", Sheet, (Role.GRADER, Role.SENIOR)

    def own(self, draft_id: UUID, *, lock: bool = False) -> Sheet:
        query = f""", {_HAS_SEEN.format("models")} FROM grading_sheet s JOIN cases_item i ON i.id = s.item_id
            JOIN cases_case c ON c.id = i.case_id JOIN studies_field f ON f.id = s.field_id
            JOIN studies_task t ON t.id = f.task_id JOIN reads_reference r ON r.id = s.reference_id
            WHERE s.id = %s AND s.member_id = %s {sql.lock("c") if lock else ""}"""
        member = self.request.member
        rows = sql.select(query, [draft_id.hex, member.pk], s=Sheet, i=Item, c=Case, f=Field, t=Task, r=Reference)
        if not rows or not (member.is_senior if rows[0][0].settling else member.is_grader):
            raise Http404
        sheet: Sheet = rows[0][0]
        item, case, field, task, sheet.reference, knows_models = rows[0][1:]
        item.case, item.task, field.task = case, task, task
        sheet.member, sheet.item, sheet.field, sheet.knows_models = member, item, field, bool(knows_models)
        return sheet

    def case_of(self, draft: Sheet) -> Case:
        return draft.item.case

    def changes(self, draft: Sheet) -> list[str]:
        amended = "The reference has been amended meanwhile. Your grades are kept, and new key points are asked later."
        return super().changes(draft) + ([] if draft.reference.is_current else [amended])

    def why_closed(self, draft: Sheet) -> str:
        if draft.state != Sheet.State.RELEASED:
            return super().why_closed(draft)
        if draft.revision:  # A sheet on which something was typed is released for no other reason.
            return "A reply to that item was corrected meanwhile. The item comes back with your other entries."
        return "That item was changed, or left for too long, and has gone back to the queue."

    def following(self, ended: Sheet) -> Sheet | None:
        return (sheets.next_settling if ended.settling else sheets.next_sheet)(self.request.member)

    def why_no_more(self, ended: Sheet) -> str:
        return "" if ended.settling else why_held_back(self.request.member, Role.GRADER)

    def gate(self, draft: Sheet) -> HttpResponse | None:
        return reveal(self.request, Case.objects.filter(pk=draft.item.case_id), [Exposure.Kind.ANSWERS])

    def open_or_submit(self, draft_id: UUID) -> HttpResponse:
        """The gate's warning is answered by a POST too, which has no revision."""
        return super().open_or_submit(draft_id) if "revision" in self.request.POST else self.open(draft_id)

    def show(self, draft: Sheet, screen: Screen | None = None) -> HttpResponse:
        request, member, case = self.request, self.request.member, draft.item.case
        is_unread, parameters = needs_blindness(member, "c.id")
        query = f""", {_HAS_SEEN.format("answers")}, {_HAS_SEEN.format("models")}, {is_unread},
            EXISTS (SELECT 1 FROM grading_challenge WHERE reference_id = r.id),
            (SELECT COUNT(*) FROM grading_sheet
             WHERE member_id = s.member_id AND settling = s.settling AND state = 'submitted')
            FROM grading_sheet s JOIN reads_reference r ON r.id = s.reference_id, cases_case c
            WHERE s.id = %s AND c.id = %s"""
        if not (rows := sql.select(query, [*parameters, draft.pk.hex, case.pk], r=Reference)):
            raise Http404
        reference, seen, knows_models, unread, challenged, n_done = rows[0]
        if not seen:
            if unread and not screen:  # They are first warned, on a page of its own.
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
            "upheld": challenges.upheld(draft) if challenged and not screen.awaits_marks else [],
            "number": n_done + 1,
            "knows_models": knows_models,
            "is_own": bool(own_responses(draft)),
        }
        return self.render(draft, "grading/grade.html", context)

    def submit(self, sheet: Sheet) -> Screen | None:
        screen = self._posted(sheet)
        if not screen.is_valid():
            return screen
        if screen.awaits_marks:
            fix_marks(sheet, [form.marks for form in screen.forms])
            return self._restored(sheet)
        sheets.submit_locked(sheet, [form.assessment for form in screen.forms])
        return None

    def skip(self, draft: Sheet) -> None:
        sheets.skip_sheet(draft)

    def challenge(self, sheet: Sheet) -> None:
        challenges.challenge(sheet, *self._posted(sheet).challenge.said)
        messages.success(self.request, "Your challenge has gone to a senior. That item returns once they answer.")

    @cached_property
    def _mask(self) -> Masker:
        return Masker(self.request.study)

    def _posted(self, sheet: Sheet) -> Screen:
        return Screen(sheet, self._mask, drafts.posted(self.request))

    def _restored(self, sheet: Sheet) -> Screen:
        screen = Screen(sheet, self._mask)
        screen.restore()
        return screen


@member_required(Role.GRADER)
@require_POST
def next_item(request: StudyRequest) -> HttpResponse:
    sheet = sheets.next_sheet(request.member)
    if sheet is None and (obstacle := why_held_back(request.member, Role.GRADER)):
        raise Refusal(obstacle)
    return go_to(request, _Grading.route, sheet)


@member_required(Role.SENIOR)
@require_POST
def next_settling(request: StudyRequest) -> HttpResponse:
    return go_to(request, _Grading.route, sheets.next_settling(request.member))


grade = _Grading.screen_view()
save = _Grading.autosave_view()
skip = _Grading.step_view(Sheet.State.SKIPPED, _Grading.skip)
challenge = _Grading.step_view(Sheet.State.FLAGGED, _Grading.challenge)


@member_required(Role.GRADER)
def signals_ahead(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    """The signals of the case that is likely to come next. Nothing is reserved or recorded."""
    return signals_of(request.study, sheets.likely_case_after(_Grading(request).own(draft_id)))


@member_required(Role.GRADER, Role.SENIOR)
def shown(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    """A fragment, fetched only when it is asked for."""
    sheet = _on_screen(request, draft_id)
    context = {"sheet": sheet, "inputs": inputs.inputs_of(sheet), "masked": inputs.is_masked(sheet)}
    return render(request, "grading/inputs.html", context)


@member_required(Role.GRADER, Role.SENIOR)
def image(request: StudyRequest, draft_id: UUID, condition: int, position: int) -> HttpResponse:
    """Named by its place on the sheet, since a hash would tell the models' sizes apart."""
    sheet = _on_screen(request, draft_id)
    found = inputs.inputs_of(sheet)
    if condition >= len(found) or position >= len(found[condition].images) or inputs.is_masked(sheet):
        raise Http404
    return HttpResponse(inputs.redrawn(found[condition].images[position]), content_type="image/jpeg")


def _on_screen(request: StudyRequest, draft_id: UUID) -> Sheet:
    """The member's sheet, at work or in practice."""
    try:
        return _Grading(request).own(draft_id)
    except Http404:
        return sheet_of(GradingPractice(request).own(draft_id))
