"""Who may grade or settle what. It is worked out from the grades, so no step elsewhere has to announce a change."""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cached_property
from math import inf

from django.db.models import Q, QuerySet
from django.utils import timezone

from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Member, Role, Study
from annotations.work.queries import fetch
from evaluations.grading.models import Challenge, Grade, ReaderRun, Sheet
from evaluations.grading.selection import chosen
from evaluations.grading.texts import Text, load_texts
from evaluations.runs.models import ResponseQuerySet, RunTask


class Backlog:
    """A study's grading, for the length of one request."""

    def __init__(self, study: Study) -> None:
        self.study = study

    @cached_property
    def responses(self) -> ResponseQuerySet:
        return chosen(self.study)

    @cached_property
    def repeats(self) -> dict[tuple[int, int], float]:
        """By run and task, the last repeat that is graded. It is what `responses` selects, for use without a join."""

        def quotas(study: int) -> QuerySet[RunTask, tuple[int, int, int | None]]:
            counting = RunTask.objects.counting().filter(run__study=study)
            return counting.values_list("run", "task", "run__quota__repeats")

        rows = fetch(quotas, self.study.pk)
        return {(run, task): inf if quota is None else quota for run, task, quota in rows}

    @cached_property
    def fields(self) -> list[Field]:
        return fetch(lambda study: Field.objects.filter(task__study=study, kind=Kind.TEXT), self.study.pk)

    @cached_property
    def texts(self) -> list[Text]:
        return self.load(None)

    @cached_property
    def disputed(self) -> list[Text]:
        raised = Q(spread__gt=self.study.grade_threshold) | Q(source=Grade.Source.ADJUDICATED)
        grades = Grade.objects.standing().filter(raised, field__in=self.fields)
        items = set(grades.values_list("response__item", flat=True))
        return [text for text in self.load(items) if text.is_disputed(self.study.grade_threshold)] if items else []

    @cached_property
    def authors(self) -> dict[int, int]:
        """By run, the member whose own reports it holds."""
        return dict(
            fetch(lambda study: ReaderRun.objects.filter(run__study=study).values_list("run", "author"), self.study.pk)
        )

    @cached_property
    def graders(self) -> frozenset[int]:
        def able(study: int) -> QuerySet[Member, int]:
            return Member.objects.able_to(Role.GRADER).filter(study=study).values_list("pk", flat=True)

        return frozenset(fetch(able, self.study.pk))

    @cached_property
    def seniors(self) -> list[Member]:
        return list(self.study.members.able_to(Role.SENIOR))

    def load(self, item_ids: Collection[int] | None) -> list[Text]:
        """The texts of these items as they are now, or with None all."""
        return load_texts(self.study, self.repeats, self.fields, item_ids)

    def may_grade(self, member: Member, text: Text) -> bool:
        """An author grades their own report only where there is no other grader."""
        is_own = self.authors.get(text.run) == member.pk
        return text.referenced and text.is_due_from(member.pk) and not (is_own and self.graders - {member.pk})

    def left_to_others(self, member: Member, text: Text) -> bool:
        """Other graders' grades will be enough, once they have marked the new key points."""
        return bool(text.grades) and member.pk not in text.graders and len(text.graders & self.graders) >= text.wanted

    def may_settle(self, senior: Member, text: Text) -> bool:
        """A dispute in which they have no part. One who holds every role also gets those that no other senior may."""
        if not text.is_disputed(self.study.grade_threshold):
            return False
        involved = text.graders | {self.authors.get(text.run)}
        return senior.pk not in involved or (
            len(senior.roles) == len(Role) and all(other.pk in involved for other in self.seniors)
        )

    def blocked(self, member: Member, *, settling: bool) -> set[int]:
        """The items whose reference is challenged, and those that someone else has open."""

        def challenged(study: int) -> QuerySet[Challenge, int]:
            return Challenge.objects.open().filter(member__study=study).values_list("reference__item", flat=True)

        def held(member: int, now: datetime) -> QuerySet[Sheet, int]:
            role = {"member__is_senior" if settling else "member__is_grader": True}
            sheets = Sheet.objects.filter(state=Sheet.State.OPEN, settling=settling, lease_until__gt=now, **role)
            return sheets.exclude(member=member).values_list("item", flat=True)

        return {*fetch(challenged, self.study.pk), *fetch(held, member.pk, timezone.now())}

    def gradable(self, member: Member) -> list[Text]:
        blocked = self.blocked(member, settling=False)
        return [text for text in self.texts if text.item not in blocked and self.may_grade(member, text)]

    def settleable(self, senior: Member) -> list[Text]:
        blocked = self.blocked(senior, settling=True) if self.disputed else set()
        return [text for text in self.disputed if text.item not in blocked and self.may_settle(senior, text)]


def count_items(texts: Iterable[Text]) -> int:
    return len({text.item for text in texts})


def count_responses(texts: Iterable[Text]) -> int:
    return len({text.response for text in texts})
