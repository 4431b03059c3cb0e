"""The reading screen as a group's members have it: with what a model is sent, and without key points."""

from dataclasses import dataclass
from uuid import UUID

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.datastructures import MultiValueDict
from django.views.decorators.http import require_POST

from annotations.cases.models import Case
from annotations.errors import Refusal
from annotations.reads.answers import Answer
from annotations.reads.models import Flag
from annotations.reads.pages.forms import AnswerForm, KeyPointsField, RemarksForm
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Role
from annotations.studies.pages.queues import Screens, go_to
from annotations.work import drafts
from evaluations.clinicians import attempts, queue
from evaluations.clinicians.models import Attempt, Group
from evaluations.grading.anonymity import Masker
from evaluations.parsing.reply import strip_reasoning
from evaluations.runs.conditions.images import images_of_case
from evaluations.runs.models import Response
from evaluations.runs.prompts import Setup

BARRED = (
    "You can no longer answer that case: you have seen answers to it, or it was flagged as showing identifiers. "
    "What you typed is kept, but not scored."
)


class ClinicianForm(AnswerForm):
    """It takes what a model can answer: no key points, and no degrees of certainty."""

    def _inputs(self) -> dict[str, forms.Field]:
        inputs = {name: each for name, each in super()._inputs().items() if not isinstance(each, KeyPointsField)}
        for each in inputs.values():
            if getattr(each.widget, "allow_multiple_selected", False):
                each.widget.attrs["definite"] = True
        return inputs


@dataclass(frozen=True)
class _Screen:
    forms: list[ClinicianForm]
    remarks: RemarksForm


@dataclass(frozen=True)
class _Advice:
    """A reply without its model's name. `answer` has its values, to be shown in the form's words."""

    text: str
    answer: Answer

    @property
    def is_only_codes(self) -> bool:
        return all(line.partition(":")[0].strip() in self.answer.values for line in self.text.splitlines() if line)


class _Answering(Screens[Attempt, _Screen]):
    route, model, roles = "clinicians:answer", Attempt, (Role.READER,)

    def own(self, draft_id: UUID, *, lock: bool = False) -> Attempt:
        own = self.request.member.attempts.select_related("case", "clinician__group")
        attempt = get_object_or_404(own, pk=draft_id)
        if lock:
            attempts.lock_case(attempt)
            attempt = get_object_or_404(own, pk=draft_id)
        return attempt

    def case_of(self, draft: Attempt) -> Case:
        return draft.case

    def changes(self, draft: Attempt) -> list[str]:
        return [BARRED] if draft.is_open and attempts.is_barred(draft) else super().changes(draft)

    def why_closed(self, draft: Attempt) -> str:
        if draft.state != Attempt.State.RELEASED:
            return super().why_closed(draft)
        if attempts.is_barred(draft):
            return BARRED
        return "That case has left your queue. If it comes back to you, so does your saved draft."

    def following(self, ended: Attempt) -> Attempt | None:
        return attempts.next_attempt(self.request.member)

    def gate(self, draft: Attempt) -> HttpResponse | None:
        if attempts.is_due(draft):
            return None
        drafts.close(draft, Attempt.State.RELEASED)
        return self.open(draft.pk)

    def show(self, draft: Attempt, screen: _Screen | None = None) -> HttpResponse:
        clinician, case, screen = draft.clinician, draft.case, screen or self._restored(draft)
        setup, advice = Setup.model_validate(clinician.group.settings), self._advice(draft)
        try:
            images, fault = images_of_case(case, setup.condition), ""
        except Refusal as refusal:
            images, fault = [], str(refusal)
        has_context = setup.condition.context and not all(form.item.verbatim for form in screen.forms)
        for item in (form.item for form in screen.forms):  # Only for this page: these items are never saved.
            item.context = item.context if has_context and not item.verbatim else ""
            item.task.prompt = setup.condition.prompts.get(item.task.slug, item.task.prompt)
        done, revises = queue.cases_done(clinician), clinician.group.design == Group.Design.REVISE
        context = {
            "draft": draft,
            "images": images,
            "fault": fault,
            "is_withheld": not setup.condition.image,
            "facts": case.facts(setup.shown_metadata) if has_context else {},
            "record": case.context if has_context else "",
            "sections": [(form, advice.get(form.item.pk)) for form in screen.forms],
            "remarks": screen.remarks,
            "flag_kinds": Flag.Kind.choices,
            "has_normal": any(field.normal for form in screen.forms for field in form.asked),
            "commits": revises and not draft.assisted,
            "revises": revises and draft.assisted,
            "number": done + 1,
            "total": done + queue.left_to_answer(clinician).values("case").distinct().count(),
        }
        return self.render(draft, "clinicians/answer.html", context)

    def submit(self, attempt: Attempt) -> _Screen | None:
        if attempts.is_barred(attempt):
            drafts.close(attempt, Attempt.State.RELEASED)
            return None
        screen = self._screen(attempt, drafts.posted(self.request))
        if not all(form.is_valid() for form in screen.forms):
            return screen
        attempts.submit_attempt(attempt, {form.item.pk: form.answer.values for form in screen.forms})
        return None

    def skip(self, draft: Attempt) -> None:
        attempts.skip_attempt(draft)

    def _screen(self, attempt: Attempt, data: MultiValueDict[str, str] | None) -> _Screen:
        return _Screen([ClinicianForm(data, item) for item in attempts.items_on(attempt)], RemarksForm(data))

    def _restored(self, attempt: Attempt) -> _Screen:
        screen, first = self._screen(attempt, None), attempts.first_answers(attempt)
        for form in screen.forms:
            if form.item.pk in first:
                form.start_from(Answer(first[form.item.pk].response.values))
        drafts.restore(attempt, [*screen.forms, screen.remarks])
        return screen

    def _advice(self, attempt: Attempt) -> dict[int, _Advice]:
        mask, adviser = Masker(self.request.study), attempt.clinician.group.adviser
        is_json = bool(adviser and Setup.model_validate(adviser.settings).condition.structured)

        def shown(reply: Response) -> _Advice:
            values = {slug: mask(each) if isinstance(each, str) else each for slug, each in reply.values.items()}
            if is_json and values:
                return _Advice("", Answer(values))
            written = Field.objects.filter(task__items=reply.item_id, kind=Kind.TEXT).values_list("slug", flat=True)
            closed = {slug: value for slug, value in values.items() if slug not in written}
            return _Advice(mask(strip_reasoning(reply.text).strip()), Answer(closed))

        return {item_id: shown(reply) for item_id, reply in attempts.advice_on(attempt).items()}


@member_required(Role.READER)
@require_POST
def next_case(request: StudyRequest) -> HttpResponse:
    return go_to(request, _Answering.route, attempts.next_attempt(request.member))


answer = _Answering.screen_view()
save = _Answering.autosave_view()
skip = _Answering.step_view(Attempt.State.SKIPPED, _Answering.skip)


@member_required(Role.READER)
@require_POST
def flag(request: StudyRequest, draft_id: UUID, kind: str) -> HttpResponse:
    if kind not in Flag.Kind.values:
        raise Http404

    def step(attempt: Attempt) -> None:
        attempts.flag_attempt(attempt, Flag.Kind(kind), "".join(attempt.typed.get("flag_comment", [])).strip())

    return _Answering(request).finish(draft_id, Attempt.State.FLAGGED, step)
