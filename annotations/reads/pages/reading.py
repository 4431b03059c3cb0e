"""The reader's screen, and their list of what they have read."""

import json
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.utils.datastructures import MultiValueDict
from django.views.decorators.http import require_POST

from annotations.cases.models import Case
from annotations.cases.pages.attachments import signals_of
from annotations.errors import Refusal
from annotations.reads import assignment as assigning
from annotations.reads import practice, repeats
from annotations.reads.models import Assignment, Flag, Read, RepeatRead
from annotations.reads.order import left_to_read, next_turn
from annotations.reads.pages.forms import ReadingForm, RemarksForm
from annotations.reads.references import lock as lock_case
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Field, Role, Task
from annotations.studies.pages.queues import Screens, go_to
from annotations.work import drafts, sql
from evaluations.clinicians.queue import only_answers

_PER_PAGE = 25
_Draft = Assignment | RepeatRead
"""A repeat has the same addresses and the same screen as a first read, so that nothing announces it."""


@dataclass(frozen=True)
class _Screen:
    reads: list[Read]
    forms: list[ReadingForm]
    remarks: RemarksForm


class _Reading(Screens[_Draft, _Screen]):
    route, model, roles = "reads:read", Assignment, (Role.READER,)

    def own(self, draft_id: UUID, *, lock: bool = False) -> _Draft:
        query = f""", NOT EXISTS (
                SELECT 1 FROM cases_exposure WHERE member_id = a.member_id AND case_id = c.id
            ) FROM reads_assignment a JOIN cases_case c ON c.id = a.case_id
            WHERE a.id = %s AND a.member_id = %s {sql.lock("c") if lock else ""}"""
        if not (rows := sql.select(query, [draft_id.hex, self.request.member.pk], a=Assignment, c=Case)):
            return self._own_repeat(draft_id, lock)
        assignment: Assignment = rows[0][0]
        assignment.member, assignment.case, assignment.blind = self.request.member, rows[0][1], bool(rows[0][2])
        return assignment

    def _own_repeat(self, draft_id: UUID, lock: bool) -> RepeatRead:
        repeat = get_object_or_404(self.request.member.repeat_reads, pk=draft_id)
        if lock:
            lock_case(repeat.case_id)
            repeat.refresh_from_db()
        return repeat

    def case_of(self, draft: _Draft) -> Case:
        return draft.case

    def changes(self, draft: _Draft) -> list[str]:
        if (changes := super().changes(draft)) or isinstance(draft, RepeatRead) or draft.reopened:
            return changes
        own = assigning.own_reads(draft)
        if not (late := [read for read in own if not assigning.has_place(read)]):
            return []
        part = "" if len(late) == len(own) else f" of {', '.join(sorted({read.item.task.name for read in late}))}"
        return [f"Another reader took your place while you were away. Your read{part} is kept, but does not count."]

    def why_closed(self, draft: _Draft) -> str:
        if draft.state != Assignment.State.RELEASED:
            return super().why_closed(draft)
        if draft.case.flags.filter(kind=Flag.Kind.IDENTIFIERS, resolved_at=None).exists():
            return "That case was withdrawn from all readers, because it was flagged as showing identifiers."
        return "That case was released for other readers. If it comes back to you, so does your saved draft."

    def following(self, ended: _Draft) -> _Draft | None:
        return assigning.next_screen(self.request.member)

    def why_no_more(self, ended: _Draft) -> str:
        return practice.why_held_back(self.request.member, Role.READER)

    def show(self, draft: _Draft, screen: _Screen | None = None) -> HttpResponse:
        request, screen = self.request, screen or self._restored(draft)
        version = request.study.instructions_version
        if isinstance(draft, Assignment) and draft.instructions_version != version:
            Assignment.objects.filter(pk=draft.pk).update(instructions_version=version)
        draft.case.study = request.study
        context = {
            "draft": draft,
            "case": draft.case,
            "forms": screen.forms,
            "remarks": screen.remarks,
            "flag_kinds": Flag.Kind.choices,
            "has_normal": any(field.normal for form in screen.forms for field in form.asked),
            "number": draft.number,
            "total": request.session.get(_total_key(request), 0),
            "blind": draft.blind,
            "partly_settled": isinstance(draft, Assignment) and draft.reopened and assigning.hints_at_others(draft),
        }
        return self.render(draft, "reads/read.html", context)

    def submit(self, assignment: _Draft) -> _Screen | None:
        screen = self._screen(assignment, drafts.posted(self.request))
        if not all(form.is_valid() for form in [*screen.forms, screen.remarks]):
            return screen
        answers = {form.item.pk: form.answer for form in screen.forms}
        if isinstance(assignment, RepeatRead):
            repeats.submit_repeat(assignment, answers)
            return None
        said = screen.remarks.cleaned_data
        remarks = assigning.Remarks(said["comment"].replace("\r\n", "\n"), said["measurements"])
        assigning.submit_locked(assignment, answers, remarks)
        if {name.partition("-")[0] for name in assignment.typed if "-" in name} - {f.prefix for f in screen.forms}:
            settled = "Part of that case settled while you revised it. There your earlier read stands."
            messages.warning(self.request, settled)
        return None

    def skip(self, draft: _Draft) -> None:
        if isinstance(draft, RepeatRead):
            super().skip(draft)
        else:
            assigning.skip_assignment(draft)

    @cached_property
    def _tasks(self) -> dict[int, Task]:
        """With their fields. A submit shows two screens, which need the same."""
        tasks: dict[int, Task] = {}
        query = """FROM studies_task t JOIN studies_field f ON f.task_id = t.id
            WHERE t.study_id = %s ORDER BY f.position, f.id"""
        for task, field in sql.select(query, [self.request.study.pk], t=Task, f=Field):
            if task.pk not in tasks:
                tasks[task.pk], task.field_list = task, []
            task.field_list.append(field)
        return tasks

    def _screen(self, assignment: _Draft, data: MultiValueDict[str, str] | None) -> _Screen:
        if isinstance(assignment, RepeatRead):
            reads = list(Read.objects.filter(assignment=assignment.original_id).select_related("item"))
        elif assignment.reopened:
            revisable = assigning.revisable(assignment.member).filter(item__case=assignment.case_id)
            reads = list(revisable.select_related("item"))
        else:
            reads = assigning.own_reads(assignment)
        reads.sort(key=lambda read: (read.item.task_id, read.item_id))
        for read in reads:
            read.item.task = self._tasks.get(read.item.task_id) or read.item.task
        return _Screen(reads, [ReadingForm(data, read.item) for read in reads], RemarksForm(data))

    def _restored(self, assignment: _Draft) -> _Screen:
        """Filled with the draft, or else with the read that is being revised."""
        screen = self._screen(assignment, None)
        revising = isinstance(assignment, Assignment) and assignment.reopened
        for read, form in zip(screen.reads, screen.forms, strict=True) if revising else ():
            form.start_from(read.answer)
            calipers = read.assignment.measurements if read.assignment else []
            screen.remarks.initial = {"comment": read.comment, "measurements": json.dumps(calipers)}
        drafts.restore(assignment, [*screen.forms, screen.remarks])
        return screen


@member_required(Role.READER)
@require_POST
def next_case(request: StudyRequest) -> HttpResponse:
    if only_answers(request.member):
        raise Refusal("You answer cases in a group of clinicians, and are given none to read for the references.")
    if assignment := assigning.next_screen(request.member):
        # Counting takes a pass over the whole queue, so it is done once for a sitting.
        waiting = left_to_read(request.member).values("case").distinct().count()
        request.session[_total_key(request)] = (
            assignment.number - 1 + waiting + round(waiting * request.study.reader_repeat_share)
        )
    elif obstacle := practice.why_held_back(request.member, Role.READER):
        raise Refusal(obstacle)
    return go_to(request, _Reading.route, assignment)


read = _Reading.screen_view()
save_read = _Reading.autosave_view()
skip_read = _Reading.step_view(Assignment.State.SKIPPED, _Reading.skip)


@member_required(Role.READER)
@require_POST
def flag_case(request: StudyRequest, draft_id: UUID, kind: str) -> HttpResponse:
    if kind not in Flag.Kind.values:
        raise Http404

    def flag(assignment: _Draft) -> None:
        assigning.flag(assignment, Flag.Kind(kind), "".join(assignment.typed.get("flag_comment", [])).strip())

    return _Reading(request).finish(draft_id, Assignment.State.FLAGGED, flag)


@member_required(Role.READER)
def signals_ahead(request: StudyRequest) -> JsonResponse:
    """The signals of the case that is likely to come next. Nothing is reserved or recorded."""
    return signals_of(request.study, next_turn(request.member).case_id)


@member_required(Role.READER)
def mine(request: StudyRequest) -> HttpResponse:
    """Shows nothing of other reads, nor which items have settled."""
    member = request.member
    submitted = member.assignments.filter(state=Assignment.State.SUBMITTED).order_by("-closed_at")
    page = Paginator(submitted, _PER_PAGE).get_page(request.GET.get("page"))
    open_to_change = assigning.revisable(member).filter(item__case=OuterRef("case"))
    rows = list(
        submitted.filter(pk__in=[assignment.pk for assignment in page]).annotate(
            revisable=Exists(open_to_change), sent_back=Exists(open_to_change.filter(state=Read.State.RETURNED))
        )
    )
    reads = (
        member.reads.filter(item__case__in=[row.case_id for row in rows])
        .exclude(state__in=[Read.State.DRAFT, Read.State.WITHDRAWN])
        .select_related("item__task")
        .prefetch_related("item__task__fields")
        .order_by("item__task", "item")
    )
    listed = [(row, [read for read in reads if read.item.case_id == row.case_id]) for row in rows]
    return render(request, "reads/mine.html", {"page": page, "rows": listed})


@member_required(Role.READER)
@require_POST
def reopen(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    assignment = get_object_or_404(request.member.assignments, pk=draft_id)
    return go_to(request, "reads:read", assigning.reopen(assignment, request.user))


def _total_key(request: StudyRequest) -> str:
    return f"cases_to_read.{request.member.pk}"
