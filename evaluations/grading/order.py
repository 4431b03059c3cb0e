"""Which entries of the queue a member may take, and in which order: at random by case, with some left for last."""

from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.lookups import GreaterThanOrEqual

from annotations.reads.order import left_to_read
from annotations.studies.models import Member, Role, Study
from evaluations.grading.models import Challenge, Grade, GradingEntry, Sheet

Entries = QuerySet[GradingEntry]
Need = GradingEntry.Need


def entries_of(study: Study) -> Entries:
    """All that are to be graded, whether or not they have been."""
    return study.grading_entries.exclude(needs=Need.LEFT_OUT)


def due_from(member: Member) -> Q:
    """Entries that lack a grade which this member could give, once they have a reference."""
    return Q(needs__in=GradingEntry.DUE) & ~Q(graded_by=member)


def open_to_senior(senior: Member) -> Q:
    """Disputes in which they have no part. One who holds every role also gets those that no other senior may."""
    allowed = ~_involves(senior)
    if len(senior.roles) == len(Role):
        allowed |= Q(*map(_involves, senior.study.members.able_to(Role.SENIOR)))
    return Q(needs=Need.SENIOR) & allowed


def available(member: Member, *, settling: bool) -> Entries:
    """What the member may grade or settle now: no item whose reference is challenged, or that someone else has open."""
    if settling:
        wanted = open_to_senior(member)
    else:
        # An author grades their own report only where there is no other grader.
        others = Member.objects.able_to(Role.GRADER).filter(study=member.study_id).exclude(pk=member.pk)
        wanted = Q(needs=Need.GRADE) & ~Q(graded_by=member) & (~Q(author=member) | ~Exists(others))
    challenged = Challenge.objects.filter(reference=OuterRef("reference"), upheld_by=None)
    role = {"member__is_senior" if settling else "member__is_grader": True}
    held = Sheet.objects.held().filter(item=OuterRef("item"), settling=settling, **role).exclude(member=member)
    return GradingEntry.objects.filter(wanted, ~Exists(challenged), ~Exists(held), study=member.study_id)


def left_to_others(member: Member) -> Case:
    """Of an entry: whether other graders' grades will be enough, once they have marked the new key points."""
    grades = _independent_grades()
    able = grades.filter(grader__is_grader=True, grader__removed_at=None, grader__user__is_active=True)
    enough = GreaterThanOrEqual(Subquery(able.values("field").annotate(n=Count("*")).values("n")), F("grades_due"))
    return Case(When(Q(n_grades=0) | Exists(grades.filter(grader=member)), False), When(enough, True), default=False)


def first_choices(member: Member) -> Entries:
    """A grader's entries that have no reason to wait, in order. The index gives the first without sorting the rest."""
    entries = available(member, settling=False).alias(skipped_at=_skipped_at(member, settling=False))
    entries = entries.filter(*(~each for each in _unread(member)), ~left_to_others(member), skipped_at=None)
    return entries.order_by("random_order", "item_id")


def in_order(member: Member, *, settling: bool) -> Entries:
    """All that are available. Last come those left to others, then those skipped, then those of cases yet to read."""
    waits = [*_unread(member), _skipped_at(member, settling).asc(nulls_first=True)]
    waits += [] if settling else [left_to_others(member)]
    return available(member, settling=settling).order_by(*waits, "random_order", "item_id")


def _independent_grades() -> QuerySet[Grade]:
    return Grade.objects.filter(
        response=OuterRef("response"), field=OuterRef("field"), source=Grade.Source.HUMAN, superseded=False
    )


def _involves(member: Member) -> Q:
    return Q(author=member) | Exists(_independent_grades().filter(grader=member))


def _skipped_at(member: Member, settling: bool) -> Subquery:
    """When the member skipped an entry's item, unless they have done it since."""
    states = Sheet.State.SKIPPED, Sheet.State.SUBMITTED
    ended = Sheet.objects.filter(item=OuterRef("item"), member=member, settling=settling, state__in=states)
    return Subquery(ended.order_by("-closed_at").values(at=Case(When(state=states[0], then="closed_at")))[:1])


def _unread(member: Member) -> list[Exists]:
    """A reference would unblind a member who has yet to read its case, so those cases wait."""
    return [Exists(left_to_read(member).filter(case=OuterRef("case")))] if member.is_reader else []
