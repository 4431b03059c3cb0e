"""Listing, adding, editing and removing a study's tasks."""

from dataclasses import dataclass

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Exists, OuterRef
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from annotations.accounts.pages.forms import shown_on
from annotations.cases.models import Case, Item
from annotations.reads.models import Read
from annotations.reads.pages.forms import AnswerForm
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.definitions import TaskDefinition
from annotations.studies.design import add_task, build_task, task_definition_of
from annotations.studies.models import Role, Study, Task
from annotations.studies.pages.editor.task_form import TaskForm, blank_rows
from annotations.studies.templates import built_in_templates
from annotations.work.drafts import posted
from ecgreview.design.rules import Usage, consequences
from ecgreview.design.tasks import ChangeRefusal, ask_of_every_case, change_task, check_task, remove_task
from ecgreview.imports.cases import needs_options
from evaluations.results.glossary import term
from evaluations.runs.models import RunTask
from evaluations.runs.prompts import Setup, first_question


@dataclass(frozen=True)
class TaskPreview:
    """How a task that is not saved would look to a reader and to a model."""

    item: Item
    form: AnswerForm
    question: str


@member_required(Role.LEAD)
def index(request: StudyRequest) -> HttpResponse:
    study = request.study
    tasks = study.tasks.prefetch_related("fields").order_by("pk")
    counted = tasks.annotate(
        n_cases=Count("items__case", distinct=True), has_reads=Exists(Read.objects.filter(item__task=OuterRef("pk")))
    )
    cases = study.cases.count()
    outdated = RunTask.objects.counting().outdated().filter(run__study=study).select_related("run__model")
    rows = [
        {
            "task": task,
            "metric": term(task.primary_metric, task).name,
            "lacking": 0 if task.benchmark or needs_options(task) else cases - task.n_cases,
            "outdated": [each.run.model.name for each in outdated if each.task_id == task.pk],
        }
        for task in counted
    ]
    return render(request, "studies/editor/tasks.html", {"rows": rows, "templates": built_in_templates()})


@member_required(Role.LEAD)
def add(request: StudyRequest) -> HttpResponse:
    study, typed = request.study, posted(request)
    form = TaskForm(typed, None if typed is not None else _start(study, request.GET.get("from", "")))
    if form.is_bound and (definition := form.definition()) and _passes(form, study, None, definition):
        with shown_on(form):
            with transaction.atomic():
                task = add_task(study, definition, request.user)
                cases = ask_of_every_case(task, request.user) if "every_case" in request.POST else 0
            messages.success(request, f"Added “{task}”" + (f" to {cases:,} case{pluralize(cases)}." if cases else "."))
            return redirect("editor:tasks", study.slug)
    every_case = "every_case" in request.POST if form.is_bound else not form["benchmark"].value()
    context = {"form": form, "blank": blank_rows(), "cases": study.cases.count(), "every_case": every_case}
    return render(request, "studies/editor/task.html", context)


@member_required(Role.LEAD)
def edit(request: StudyRequest, task_id: int) -> HttpResponse:
    task = get_object_or_404(request.study.tasks, pk=task_id)
    old, usage = task_definition_of(task), Usage(task)
    form = TaskForm(posted(request), old)
    if form.is_bound and (definition := form.definition()):
        try:
            saved = change_task(task, definition, request.user, seen=form.cleaned_data["seen"])
        except ChangeRefusal as refusal:
            form.show_objections(refusal.objections)
        else:
            messages.success(request, " ".join([f"Saved “{saved}”.", *consequences(old, definition, usage)]))
            return redirect("editor:tasks", request.study.slug)
    return render(
        request, "studies/editor/task.html", {"form": form, "blank": blank_rows(), "task": task, "usage": usage}
    )


@member_required(Role.LEAD)
@require_POST
def preview(request: StudyRequest, task_id: int | None = None) -> HttpResponse:
    study = request.study
    task = None if task_id is None else get_object_or_404(study.tasks, pk=task_id)
    form = TaskForm(posted(request))
    context: dict[str, object] = {"form": form}
    if definition := form.definition():
        context["preview"] = _preview_of(study, task, definition)
        if _passes(form, study, task, definition) and task:
            context["consequences"] = list(consequences(task_definition_of(task), definition, Usage(task)))
    return render(request, "studies/editor/preview.html", context)


@member_required(Role.LEAD)
@require_POST
def extend(request: StudyRequest, task_id: int) -> HttpResponse:
    task = get_object_or_404(request.study.tasks, pk=task_id)
    cases = ask_of_every_case(task, request.user)
    messages.success(request, f"Added “{task}” to {cases:,} case{pluralize(cases)}.")
    return redirect("editor:tasks", request.study.slug)


@member_required(Role.LEAD)
@require_POST
def remove(request: StudyRequest, task_id: int) -> HttpResponse:
    task = get_object_or_404(request.study.tasks, pk=task_id)
    remove_task(task, request.user)
    messages.success(request, f"Removed “{task}”.")
    return redirect("editor:tasks", request.study.slug)


def _passes(form: TaskForm, study: Study, task: Task | None, definition: TaskDefinition) -> bool:
    form.show_objections(check_task(study, task, definition, form.cleaned_data.get("seen", "")))
    return not form.has_faults


def _start(study: Study, source: str) -> TaskDefinition | None:
    """What a new task starts as: nothing, one of the study's tasks by its slug, or a template's as `template/slug`."""
    if not source:
        return None
    own = {task.slug: task for task in study.tasks.all()}
    built_in = {f"{name}/{t.slug}": t for name, template in built_in_templates().items() for t in template.tasks}
    start = task_definition_of(own[source]) if source in own else built_in.get(source)
    if start is None:
        raise Http404
    if start.slug in own:
        return start.model_copy(update={"slug": "", "name": f"{start.name} (copy)"})
    return start


def _preview_of(study: Study, task: Task | None, definition: TaskDefinition) -> TaskPreview:
    """On the task's first item, or else on the study's first case, or else on an empty one."""
    item = task.items.filter(case__exclusion="").order_by("pk").first() if task else None
    if item is None:
        item = Item(pk=0, case=study.cases.filter(exclusion="").order_by("pk").first() or Case(study=study))
    item.task = build_task(study, definition)
    question = first_question(item, definition.prompt, Setup(shown_metadata=study.shown_metadata))
    return TaskPreview(item, AnswerForm(None, item), question)
