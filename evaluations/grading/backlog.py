"""What people have left to grade and to settle. It is all queries, so no step elsewhere has to announce a change."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.lookups import LessThan

from annotations.cases.models import lot_below
from annotations.reads.models import ListedPoint, Reference
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Member, Role, Study
from evaluations.grading.models import Challenge, Grade, ReaderRun, Sheet
from evaluations.grading.models.grades import GradeQuerySet
from evaluations.grading.selection import chosen
from evaluations.runs.models import ResponseQuerySet

# A multiplier of the Lehmer generator. The lot itself orders the queue and picks the cases that are read twice.
_REDRAW = 48271

_Test = Callable[[Sequence[Field]], Q]
"""A condition on a response's text, for text fields that share a slug."""


class Backlog:
    """Responses by what they wait for. One with several texts waits while any does, unless a `field` is named."""

    def __init__(self, study: Study) -> None:
        self.study = study

    @cached_property
    def responses(self) -> ResponseQuerySet:
        return chosen(self.study)

    @cached_property
    def fields(self) -> list[Field]:
        return list(Field.objects.filter(task__study=self.study, kind=Kind.TEXT))

    def texts(self) -> ResponseQuerySet:
        """Those with something to grade. A refusal or an empty reply scores 0 and needs no grader."""
        return self._where(lambda _: Q())

    def ungraded(self) -> ResponseQuerySet:
        """Those without a complete grade by a person, whether or not they have a reference yet."""
        return self._where(lambda fields: ~Q(Exists(_grades(fields).complete())))

    def unreferenced(self) -> ResponseQuerySet:
        return self._where(lambda fields: ~Q(Exists(_references(fields))))

    def stale(self) -> ResponseQuerySet:
        """Those whose grades all lack a verdict on some key point of the present reference."""
        return self._where(
            lambda fields: Q(Exists(_grades(fields).standing())) & ~Q(Exists(_grades(fields).complete()))
        )

    def graded_once(self) -> ResponseQuerySet:
        """Those that wait for their second grade."""
        if not self.study.double_grade_share:
            return self.responses.none()
        return self._where(lambda fields: self._short(fields, None) & Q(Exists(_grades(fields).complete())))

    def due(self, member: Member | None = None) -> ResponseQuerySet:
        """Those that lack a first or a second grade. For a member, one that they could give."""
        return self._where(lambda fields: self._short(fields, member))

    def gradable(
        self, member: Member | None = None, field: Field | None = None, *, leave_to_others: bool = False
    ) -> ResponseQuerySet:
        """Those due that can be handed out now. `leave_to_others` omits stale grades that their graders can mend."""

        def test(fields: Sequence[Field]) -> Q:
            wanted = self._short(fields, member) & Q(Exists(_references(fields)))
            return wanted & ~self._begun_by_others(fields, member) if member and leave_to_others else wanted

        responses = _free(self._where(test, field), member, settling=False)
        if member and (own := self._own_runs(member)) and self._others(member, Role.GRADER).exists():
            responses = responses.exclude(run__in=own)
        return responses

    def disputed(self, field: Field | None = None) -> ResponseQuerySet:
        """Those whose graders differ by more than the threshold, or whose settled grade has gone stale."""
        return self._where(self._in_dispute, field)

    def settleable(self, senior: Member, field: Field | None = None) -> ResponseQuerySet:
        return _free(self.open_to(senior, field), senior, settling=True)

    def open_to(self, senior: Member, field: Field | None = None) -> ResponseQuerySet:
        """Disputes in which the senior has no part. One who holds every role also gets those that nobody else may."""
        allowed = ~self._involves(senior)
        if len(senior.roles) == len(Role):
            nobody_else = Q(pk__isnull=False)
            for other in self._others(senior, Role.SENIOR):
                nobody_else &= self._involves(other)
            allowed |= nobody_else
        return self.disputed(field).filter(allowed)

    def without_a_senior(self) -> ResponseQuerySet:
        stuck = self.disputed()
        for senior in self.study.members.able_to(Role.SENIOR):
            stuck = stuck.exclude(pk__in=self.open_to(senior).values("pk"))
        return stuck

    def graded_twice(self) -> Q:
        """For a query on responses. A case stays in the share when the share is raised."""
        redrawn = F("item__case__lot") * _REDRAW % lot_below(1)
        return Q(LessThan(redrawn, lot_below(self.study.double_grade_share)))

    def _where(self, test: _Test, field: Field | None = None) -> ResponseQuerySet:
        by_slug = defaultdict(list)
        for each in [field] if field else self.fields:
            by_slug[each.slug].append(each)
        wanted = Q(pk__in=[])
        for slug, fields in by_slug.items():
            wanted |= Q(item__task__in=[each.task_id for each in fields]) & test(fields) & Q(values__has_key=slug)
        return self.responses.filter(wanted)

    def _short(self, fields: Sequence[Field], member: Member | None) -> Q:
        complete = _grades(fields).complete()
        short = ~Q(Exists(complete))
        if self.study.double_grade_share:
            enough = Q(source=Grade.Source.ADJUDICATED) | (Q(grader=member) if member else Q())
            short |= self.graded_twice() & ~Q(Exists(complete.filter(enough))) & ~Q(Exists(complete[1:]))
        return short

    def _begun_by_others(self, fields: Sequence[Field], member: Member) -> Q:
        """Other graders' grades would be enough, once they have marked the new key points."""
        grades = _grades(fields).standing().filter(source=Grade.Source.HUMAN)
        others = grades.filter(grader__in=self._others(member, Role.GRADER))
        enough = Q(Exists(others))
        if self.study.double_grade_share:
            enough &= ~self.graded_twice() | Q(Exists(others[1:]))
        return enough & ~Q(Exists(grades.filter(grader=member)))

    def _in_dispute(self, fields: Sequence[Field]) -> Q:
        standing = Grade.objects.standing().filter(field__in=fields)
        apart = standing.filter(spread__gt=self.study.grade_threshold).complete()
        once_settled = standing.filter(source=Grade.Source.ADJUDICATED)
        return (
            (Q(pk__in=apart.values("response")) | Q(pk__in=once_settled.values("response")))
            & ~Q(Exists(_grades(fields).complete().filter(source=Grade.Source.ADJUDICATED)))
            & ~self._short(fields, None)
        )

    def _involves(self, member: Member) -> Q:
        graded = member.grades.filter(response=OuterRef("pk"), source=Grade.Source.HUMAN)
        return Q(Exists(graded)) | Q(run__in=self._own_runs(member))

    def _own_runs(self, member: Member) -> list[int]:
        return [run for run, author in self._authors.items() if author == member.pk]

    @cached_property
    def _authors(self) -> dict[int, int]:
        return dict(ReaderRun.objects.filter(run__study=self.study).values_list("run", "author"))

    def _others(self, member: Member, role: Role) -> QuerySet[Member]:
        return self.study.members.able_to(role).exclude(pk=member.pk)


def count_items(responses: ResponseQuerySet) -> int:
    return responses.values("item").distinct().count()


def _grades(fields: Sequence[Field]) -> GradeQuerySet:
    return Grade.objects.by_people().filter(response=OuterRef("pk"), field__in=fields)


def _references(fields: Sequence[Field]) -> QuerySet[Reference]:
    """The item's reference, if it has the field as a text or as key points."""
    points = ListedPoint.objects.filter(reference=OuterRef("pk"), key_point__field__in=fields)
    return Reference.objects.current().filter(Q(values__has_key=fields[0].slug) | Exists(points), item=OuterRef("item"))


def _free(responses: ResponseQuerySet, member: Member | None, *, settling: bool) -> ResponseQuerySet:
    """Less those whose reference is challenged and, for a member, those whose item someone else has open."""
    responses = responses.exclude(item__in=Challenge.objects.open().values("reference__item"))
    if member is None:
        return responses
    role = {"member__is_senior" if settling else "member__is_grader": True}
    taken = Sheet.objects.held().filter(state=Sheet.State.OPEN, settling=settling, **role).exclude(member=member)
    return responses.exclude(item__in=taken.values("item"))
