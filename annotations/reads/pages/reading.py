"""The reader's screen."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.datastructures import MultiValueDict
from django.views.decorators.http import require_POST

from annotations.cases.exposure import is_blind
from annotations.cases.models import Exposure
from annotations.cases.pages.attachments import signals_of
from annotations.errors import Refusal
from annotations.reads import assignment as assigning
from annotations.reads import flags, revisions
from annotations.reads.models.reading import Assignment, Flag, Read
from annotations.reads.pages.forms import AnswerForm, RemarksForm
from annotations.reads.reading_order import next_turn
from annotations.reads.references import lock
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Field, Role, Task
from annotations.studies.pages.queues import already_closed, go_to, in_place
from annotations.work import drafts
from annotations.work.queries import fetch, fetch_first


@dataclass(frozen=True)
class _Screen:
    assignment: Assignment
    reads: list[Read]
    forms: list[AnswerForm]
    remarks: RemarksForm

    @classmethod
    def of(cls, assignment: Assignment, tasks: dict[int, Task], data: MultiValueDict[str, str] | None = None) -> Self:
        """`tasks` gathers those loaded by id, since a submit shows two screens that mostly have the same."""
        if assignment.reopened:
            reads = list(
                revisions.revisable(assignment.member).filter(item__case=assignment.case_id).select_related("item")
            )
        else:
            reads = fetch(lambda pk: Read.objects.filter(assignment=pk).select_related("item"), assignment.pk)
        reads.sort(key=lambda read: (read.item.task_id, read.item_id))
        if lacking := {read.item.task_id for read in reads} - tasks.keys():
            tasks |= _tasks_with_fields(list(lacking))
        for read in reads:
            read.item.task = tasks[read.item.task_id]
        return cls(assignment, reads, [AnswerForm(data, read.item) for read in reads], RemarksForm(data))

    def restored(self) -> Self:
        """Filled with the draft, or else with the read that is being revised."""
        for read, form in zip(self.reads, self.forms, strict=True) if self.assignment.reopened else ():
            form.start_from(read.answer)
            calipers = read.assignment.measurements if read.assignment else []
            self.remarks.initial = {"comment": read.comment, "measurements": json.dumps(calipers)}
        drafts.restore(self.assignment, [*self.forms, self.remarks])
        return self


@member_required(Role.READER)
@require_POST
def next_case(request: StudyRequest) -> HttpResponse:
    assignment = assigning.next_assignment(request.member)
    # Counting takes a pass over the whole study, so it is done once for a sitting.
    waiting = assigning.left_to_read(request.member).values("case").distinct().count()
    request.session[_total_key(request)] = _n_done(request) + waiting
    return go_to(request, "reads:read", assignment)


@member_required(Role.READER)
def read(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    assignment = _own(request, draft_id)
    if request.method != "POST":
        if not assignment.is_open:
            return already_closed(request, assignment)
        return _show(request, _Screen.of(assignment, {}).restored())

    tasks: dict[int, Task] = {}

    def submit() -> _Screen | None:
        screen = _Screen.of(assignment, tasks, drafts.posted(request))
        if not all(form.is_valid() for form in [*screen.forms, screen.remarks]):
            return screen
        said = screen.remarks.cleaned_data
        remarks = assigning.Remarks(said["comment"].replace("\r\n", "\n"), said["measurements"])
        answers = {form.item.pk: form.answer for form in screen.forms}
        assigning.submit_reads(assignment, answers, remarks, screen.reads)
        if {name.partition("-")[0] for name in assignment.typed if "-" in name} - {f.prefix for f in screen.forms}:
            messages.warning(request, "Part of that case settled while you revised it. There your earlier read stands.")
        return None

    return _finish(request, assignment, Assignment.State.SUBMITTED, submit, tasks)


@member_required(Role.READER)
@require_POST
def save_read(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    return drafts.autosave(request, _own(request, draft_id))


@member_required(Role.READER)
@require_POST
def skip_read(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    assignment = _own(request, draft_id)
    return _finish(request, assignment, Assignment.State.SKIPPED, lambda: assigning.skip_assignment(assignment))


@member_required(Role.READER)
@require_POST
def flag_case(request: StudyRequest, draft_id: UUID, kind: str) -> HttpResponse:
    assignment = _own(request, draft_id)
    if kind not in Flag.Kind.values:
        raise Http404

    def flag() -> None:
        flags.flag(assignment, Flag.Kind(kind), "".join(assignment.typed.get("flag_comment", [])).strip())

    return _finish(request, assignment, Assignment.State.FLAGGED, flag)


@member_required(Role.READER)
def signals_ahead(request: StudyRequest) -> JsonResponse:
    """The signals of the case that is likely to come next. Nothing is reserved or recorded."""
    turn = next_turn(request.member)
    return signals_of(request.study, turn.case_id if turn else None)


def _own(request: StudyRequest, draft_id: UUID) -> Assignment:
    own = fetch_first(lambda member, pk: Assignment.objects.filter(member=member, pk=pk), request.member.pk, draft_id)
    if own is None:
        raise Http404
    own.member = request.member
    return own


def _tasks_with_fields(ids: list[int]) -> dict[int, Task]:
    tasks = fetch(lambda ids: Task.objects.filter(pk__in=ids), ids)
    fields = fetch(lambda ids: Field.objects.filter(task__in=ids), ids)
    for task in tasks:
        task.field_list = [field for field in fields if field.task_id == task.pk]
    return {task.pk: task for task in tasks}


def _finish(
    request: StudyRequest,
    assignment: Assignment,
    state: Assignment.State,
    step: Callable[[], _Screen | None],
    tasks: dict[int, Task] | None = None,
) -> HttpResponse:
    """Save the form, take the step that ends in `state`, and show the next case, or the screen that the step gives."""
    try:
        with transaction.atomic():
            lock(assignment.case_id)
            saved = drafts.save(request, assignment)
            faulty = step() if saved else None
    except Refusal as refusal:
        if not in_place(request):
            raise
        return JsonResponse({"refusal": str(refusal)}, status=409)
    if faulty:
        return _show(request, faulty)
    if not saved and not drafts.repeats(request, assignment, state):
        if in_place(request):
            return drafts.conflict(assignment)
        return go_to(request, "reads:read", assignment)
    following = assigning.next_assignment(request.member)
    if following and in_place(request):
        return _show(request, _Screen.of(following, tasks or {}).restored())
    return go_to(request, "reads:read", following)


def _show(request: StudyRequest, screen: _Screen) -> HttpResponse:
    assignment, version = screen.assignment, request.study.instructions_version
    if assignment.instructions_version != version:
        Assignment.objects.filter(pk=assignment.pk).update(instructions_version=version)
    assignment.case.study = request.study
    context = {
        "draft": assignment,
        "case": assignment.case,
        "forms": screen.forms,
        "remarks": screen.remarks,
        "flag_kinds": Flag.Kind.choices,
        "has_normal": any(field.normal for form in screen.forms for field in form.asked),
        "number": _n_done(request) + 1,
        "total": request.session.get(_total_key(request), 0),
        "blind": is_blind(request.member, assignment.case, Exposure.Kind.ANSWERS),
        "partly_settled": assignment.reopened and revisions.hints_at_others(assignment),
    }
    page = render_to_string("reads/read.html", context, request)
    if in_place(request):
        return JsonResponse({"url": reverse("reads:read", args=[request.study.slug, assignment.pk]), "page": page})
    return HttpResponse(page)


def _n_done(request: StudyRequest) -> int:
    return request.member.assignments.filter(state=Assignment.State.SUBMITTED).count()


def _total_key(request: StudyRequest) -> str:
    return f"cases_to_read.{request.member.pk}"
