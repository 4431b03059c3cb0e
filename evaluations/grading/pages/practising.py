"""The grader's screen, for practice."""

from django.http import HttpResponse

from annotations.reads.models import PracticeAttempt
from annotations.reads.pages.practising import Practising
from annotations.reads.practice import FeedbackSection
from annotations.studies.models import Role
from annotations.work import drafts
from evaluations.grading.anonymity import Masker
from evaluations.grading.pages.grid import grid_of
from evaluations.grading.pages.screen import Screen
from evaluations.grading.practice import grading_feedback, sheet_of, submit_practice


class GradingPractice(Practising[Screen]):
    route, role, roles = "grading:practice", Role.GRADER, (Role.GRADER, Role.SENIOR)

    def show(self, draft: PracticeAttempt, screen: Screen | None = None) -> HttpResponse:
        screen = screen or self._restored(draft)
        sheet = screen.sheet
        text = sheet.reference.values.get(sheet.field.slug)
        context = {"item": sheet.item, "screen": screen, "grid": grid_of(screen), "reference_text": text}
        return self.render(draft, "grading/practice.html", self.context(draft) | context)

    def submit(self, attempt: PracticeAttempt) -> Screen | None:
        screen = Screen(sheet_of(attempt), Masker(self.request.study), drafts.posted(self.request), attempt)
        if not screen.is_valid():
            return screen
        if screen.awaits_marks:
            attempt.first_marks = [form.marks for form in screen.forms]
            attempt.save(update_fields=["first_marks"])
            return self._restored(attempt)
        submit_practice(attempt, [form.assessment for form in screen.forms])
        return None

    def compare(self, attempt: PracticeAttempt) -> list[FeedbackSection]:
        return grading_feedback(attempt, attempt.answers)

    def _restored(self, attempt: PracticeAttempt) -> Screen:
        screen = Screen(sheet_of(attempt), Masker(self.request.study), attempt=attempt)
        screen.restore()
        return screen
