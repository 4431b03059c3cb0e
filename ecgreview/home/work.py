"""The lead's page of who has done what, who reads what, and what readers have flagged."""

from dataclasses import dataclass
from statistics import median

from django.contrib import messages
from django.db.models import Count, Max
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.errors import Refusal
from annotations.reads import shares
from annotations.reads.assignment import held_by, release, resolve_flag
from annotations.reads.models import Flag
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Member, Role
from ecgreview.home.progress import Queue, queues_of


@dataclass(frozen=True)
class Person:
    member: Member
    queues: dict[str, Queue]
    median_seconds: float | None
    task_ids: set[int]
    n_cases: int
    n_held: int


@member_required(Role.LEAD)
def page(request: StudyRequest) -> HttpResponse:
    members = request.study.members.current().filter(user__is_active=True).select_related("study").order_by("name")
    people = [_person(member) for member in members if set(member.roles) - {Role.LEAD}]
    flags = Flag.objects.filter(case__study=request.study, resolved_at=None).select_related("case", "member")
    context = {
        "people": people,
        "readers": [person for person in people if person.member.is_reader],
        "tasks": list(request.study.tasks.all()),
        "flags": flags.order_by("kind", "created_at"),
    }
    return render(request, "home/work.html", context)


@member_required(Role.LEAD)
@require_POST
def share(request: StudyRequest, member_id: int) -> HttpResponse:
    reader = _reader(request, member_id)
    if "all_cases" in request.POST:
        shares.clear_cases(reader, request.user)
    else:
        shares.set_tasks(reader, request.study.tasks.filter(slug__in=request.POST.getlist("tasks")), request.user)
    return _back(request, f"Saved the share of {reader}. A case that they have open stays as it is.")


@member_required(Role.LEAD)
@require_POST
def deal(request: StudyRequest) -> HttpResponse:
    chosen = request.POST.getlist("readers")
    readers = [reader for reader in request.study.members.able_to(Role.READER) if str(reader.pk) in chosen]
    if not readers:
        raise Refusal("Tick the readers among whom to divide the cases.")
    return _back(request, f"Cases divided: {shares.deal_cases(request.study, readers, request.user):,}.")


@member_required(Role.LEAD)
@require_POST
def release_places(request: StudyRequest, member_id: int) -> HttpResponse:
    reader = _reader(request, member_id)
    for assignment in held_by(reader):
        release(assignment, request.user)
    return _back(request, f"Others can now read what {reader} was holding. What they had typed is kept.")


@member_required(Role.LEAD)
@require_POST
def resolve(request: StudyRequest, flag_id: int) -> HttpResponse:
    resolve_flag(get_object_or_404(Flag, case__study=request.study, pk=flag_id), request.user)
    return _back(request, "The flag is resolved. Unless it is excluded, the case is back in the queues.")


def _person(member: Member) -> Person:
    timed = member.reads.submitted().exclude(active_seconds=None).values("item__case").annotate(s=Max("active_seconds"))
    seconds = list(timed.values_list("s", flat=True))
    return Person(
        member=member,
        queues={queue.title.lower(): queue for queue in queues_of(member)},
        median_seconds=median(seconds) if seconds else None,
        task_ids=set(member.shares.exclude(task=None).values_list("task", flat=True)),
        n_cases=member.shares.aggregate(n=Count("case"))["n"],
        n_held=held_by(member).values("case").distinct().count(),
    )


def _reader(request: StudyRequest, member_id: int) -> Member:
    return get_object_or_404(request.study.members.able_to(Role.READER), pk=member_id)


def _back(request: StudyRequest, news: str) -> HttpResponse:
    messages.success(request, news)
    return redirect("home:work", request.study.slug)
