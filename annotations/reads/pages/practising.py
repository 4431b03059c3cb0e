"""Practice on the screens of work, and the feedback after each item. The grader's extends what is here."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, TypeVar
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import URLPattern, path, reverse
from django.utils.datastructures import MultiValueDict
from django.views.decorators.http import require_POST

from annotations.cases.exposure import is_blind
from annotations.cases.models import Case, Exposure
from annotations.reads import practice
from annotations.reads.models import PracticeAttempt, Reference
from annotations.reads.pages.forms import ReadingForm, RemarksForm
from annotations.reads.references import lock as lock_case
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.studies.pages.queues import Screens, go_to, leave_for
from annotations.work import drafts

_Screen = TypeVar("_Screen")
State = PracticeAttempt.State


class Practising(Screens[PracticeAttempt, _Screen]):
    model = PracticeAttempt
    role: ClassVar[Role]

    @abstractmethod
    def compare(self, attempt: PracticeAttempt) -> list[practice.FeedbackSection]: ...

    def own(self, draft_id: UUID, *, lock: bool = False) -> PracticeAttempt:
        member = self.request.member
        attempt = get_object_or_404(member.practice_attempts, pk=draft_id, practice__role=self.role)
        if (Role.SENIOR if attempt.is_key else self.role) not in member.roles:
            raise Http404
        if lock:
            lock_case(attempt.practice.case_id)
            attempt.refresh_from_db()
            attempt.member = member
        return attempt

    def case_of(self, draft: PracticeAttempt) -> Case:
        return draft.practice.case

    def why_closed(self, draft: PracticeAttempt) -> str:
        return "That practice item was withdrawn." if draft.state == State.RELEASED else super().why_closed(draft)

    def following(self, ended: PracticeAttempt) -> PracticeAttempt | None:
        return practice.next_attempt(self.request.member, self.role, is_key=ended.is_key)

    def onwards(self, ended: PracticeAttempt) -> HttpResponse:
        if ended.state == State.SUBMITTED and not ended.is_key:
            return leave_for(self.request, self.address(ended))
        return super().onwards(ended)

    def context(self, draft: PracticeAttempt) -> dict[str, object]:
        items, key = practice.items_of(self.request.study, self.role), draft.is_key
        left = practice.unanswered(self.request.study, self.role) if key else practice.left_for(draft.member, self.role)
        total = items.count() if key else practice.keys().filter(practice__in=items).count()
        return {"draft": draft, "case": draft.practice.case, "number": total - left.count() + 1, "total": total}

    def open(self, draft_id: UUID) -> HttpResponse:
        """The address of an attempt shows its screen until it is submitted, and its feedback after that."""
        marked = self.request.member.practice_attempts.filter(is_key=False, state=State.SUBMITTED)
        if marked.filter(pk=draft_id, practice__in=practice.items_of(self.request.study, self.role)).exists():
            return self.feedback(self.own(draft_id))
        return super().open(draft_id)

    def feedback(self, attempt: PracticeAttempt) -> HttpResponse:
        member = self.request.member
        context = {
            "attempt": attempt,
            "case": attempt.practice.case,
            "sections": self.compare(attempt),
            "explanation": practice.key_of(attempt.practice).comment,
            "standing": practice.standing_of(member, self.role),
            "pass_mark": member.study.pass_mark(self.role),
            "obstacle": practice.why_held_back(member, self.role),
            "next_url": reverse(f"{self.route}_next", args=[member.study.slug]),
            "work": "reading" if self.role == Role.READER else "grading",
            "work_route": "reads:next" if self.role == Role.READER else "grading:next",
        }
        return render(self.request, "reads/feedback.html", context)

    @classmethod
    def urls(cls, prefix: str) -> list[URLPattern]:
        @member_required(cls.role)
        @require_POST
        def start(request: StudyRequest) -> HttpResponse:
            return go_to(request, cls.route, practice.next_attempt(request.member, cls.role))

        @member_required(Role.SENIOR)
        @require_POST
        def answer(request: StudyRequest) -> HttpResponse:
            return go_to(request, cls.route, practice.next_attempt(request.member, cls.role, is_key=True))

        return [
            path(f"{prefix}/", start, name="practice_next"),
            path(f"{prefix}/answer/", answer, name="practice_answer"),
            path(f"{prefix}/<uuid:draft_id>/", cls.screen_view(), name="practice"),
            path(f"{prefix}/<uuid:draft_id>/save/", cls.autosave_view(), name="practice_save"),
            path(f"{prefix}/<uuid:draft_id>/skip/", cls.step_view(State.SKIPPED, cls.skip), name="practice_skip"),
        ]


@dataclass(frozen=True)
class _Forms:
    forms: list[ReadingForm]
    remarks: RemarksForm


class ReadingPractice(Practising[_Forms]):
    route, role, roles = "reads:practice", Role.READER, (Role.READER, Role.SENIOR)

    def show(self, draft: PracticeAttempt, screen: _Forms | None = None) -> HttpResponse:
        screen = screen or self._restored(draft)
        has_normal = any(field.normal for form in screen.forms for field in form.asked)
        context = {"forms": screen.forms, "remarks": screen.remarks, "has_normal": has_normal}
        return self.render(draft, "reads/practice.html", self.context(draft) | context)

    def submit(self, attempt: PracticeAttempt) -> _Forms | None:
        screen = self._forms(attempt, drafts.posted(self.request))
        if not all(form.is_valid() for form in [*screen.forms, screen.remarks]):
            return screen
        answers = {form.item.pk: form.answer for form in screen.forms}
        practice.submit_read(attempt, answers, screen.remarks.cleaned_data["comment"].replace("\r\n", "\n"))
        return None

    def compare(self, attempt: PracticeAttempt) -> list[practice.FeedbackSection]:
        return practice.reading_feedback(attempt.practice, attempt.answers)

    def _forms(self, attempt: PracticeAttempt, data: MultiValueDict[str, str] | None) -> _Forms:
        return _Forms([ReadingForm(data, item) for item in practice.items_to_read(attempt.practice)], RemarksForm(data))

    def _restored(self, attempt: PracticeAttempt) -> _Forms:
        """A senior starts from the references, where the case had any when they opened it."""
        screen = self._forms(attempt, None)
        if attempt.is_key and not is_blind(attempt.member, attempt.practice.case_id, Exposure.Kind.ANSWERS):
            for form in screen.forms:
                if reference := Reference.objects.current().with_points().filter(item=form.item).first():
                    form.start_from(reference.answer)
        drafts.restore(attempt, [*screen.forms, screen.remarks])
        return screen
