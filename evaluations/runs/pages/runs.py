"""A study's runs and their responses. Seeing a response under its model's name unblinds a reader or grader."""

from collections.abc import Callable

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotations.accounts.models import User
from annotations.accounts.pages.forms import shown_on
from annotations.cases.models import Exposure
from annotations.cases.pages.answers import exchange_of
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Field, Role
from evaluations.grading.pages.revealing import reveal
from evaluations.runs import lifecycle
from evaluations.runs.allowances import is_allowed
from evaluations.runs.erasure import files_in_use
from evaluations.runs.jobs import dispatch
from evaluations.runs.models import Call, Model, Response, Run, RunTask
from evaluations.runs.models.runs import Options
from evaluations.runs.pages.launching import LaunchForm, cap_field
from evaluations.runs.plans import Selection
from evaluations.runs.progress import Progress, progress_of
from evaluations.runs.prompts import Setup
from evaluations.runs.resolving import unresolved
from evaluations.runs.sent import in_words
from evaluations.runs.starting import extend_run, repeat_run, unasked
from evaluations.runs.versions import change_of_version, versions_returned

_PER_PAGE = 50


class CapForm(forms.Form):
    spending_cap = cap_field("Spending cap", "In US dollars. Blank: none.")


class RepeatForm(CapForm):
    version = forms.CharField(
        required=False,
        label="Model id",
        help_text="Leave it to ask the same id today, or type the provider’s id of another version.",
    )
    field_order = ["version"]


@member_required(Role.LEAD)
def runs(request: StudyRequest) -> HttpResponse:
    study = request.study
    listed = list(study.runs.answering().select_related("model").order_by("-pk"))
    real = [run for run in listed if not run.trial]
    live = any(run.state == Run.State.RUNNING for run in real) or Call.objects.held().filter(run__in=real).exists()
    context = {
        "runs": progress_of(real),
        "live": live,
        "counting": set(RunTask.objects.last_chosen().filter(run__study=study).values_list("run", flat=True)),
    }
    if "HX-Request" in request.headers:
        return render(request, "runs/table.html", context)
    trials = Response.objects.filter(run__in=[run.pk for run in listed if run.trial]).select_related("run__model")
    page = {
        "form": LaunchForm(request.GET, study),
        "trials": trials.defer("text").order_by("-pk"),
        "allowances": study.allowances.filter(model__kind__in=Model.OUTSIDE).select_related("model").order_by("model"),
    }
    return render(request, "runs/list.html", context | page)


@member_required(Role.LEAD)
def run(request: StudyRequest, run_id: int) -> HttpResponse:
    shown = _find_run(request, run_id)
    # Asked before the counts are, so that a reply which lands between the two is not missed.
    live = shown.state in (Run.State.RUNNING, Run.State.PAUSED) or shown.calls.held().exists()
    progress = progress_of([shown])[0]
    withheld = progress.counts[Response.Status.WITHHELD]
    context = {
        "run": shown,
        "progress": progress,
        "counts": _by_status(progress),
        "live": live,
        "withheld": withheld,
        "done": progress.ended - withheld,
        "due": progress.total - withheld,
    }
    if "HX-Request" in request.headers:
        # Every button depends on the state, so a change of state takes a new page.
        unchanged = shown.state == request.GET.get("state", Run.State.RUNNING)
        return render(request, "runs/progress.html", context) if unchanged else HttpResponseClientRefresh()
    is_asked = not shown.imported and shown.model.kind != Model.Kind.ENCODER
    sent = shown.calls.filter(state=Call.State.DONE).order_by()
    extendable = is_asked and not (shown.trial or shown.state == Run.State.CANCELLED)
    siblings = request.study.runs.answering().filter(model=shown.model).exclude(pk=shown.pk)
    page = {
        "run_tasks": shown.run_tasks.select_related("task"),
        "superseded": not shown.trial and shown.run_tasks.exclude(pk__in=RunTask.objects.last_chosen()).exists(),
        "selection": Selection.model_validate(shown.selection),
        "setup": Setup.model_validate(shown.settings) if shown.settings else None,
        "options": Options(**shown.options),
        "sent": sorted({in_words(each) for each in sent.values_list("settings_sent", flat=True).distinct()[:50]}),
        "allowed": is_allowed(request.study, shown.model),
        "extendable": extendable,
        "controllable": extendable and shown.state != Run.State.FINISHED,
        "unasked": unasked(shown) if extendable else 0,
        "unresolved": unresolved(request.study).filter(run=shown).count(),
        "versions": (versions := versions_returned([shown.pk])[shown.pk]),
        "change_of_version": change_of_version(versions),
        "has_siblings": not shown.trial and siblings.filter(trial=False, development=shown.development).exists(),
        "cap_form": CapForm(initial={"spending_cap": shown.spending_cap}),
    }
    return render(request, "runs/run.html", context | page)


@member_required(Role.LEAD)
@require_POST
def pause(request: StudyRequest, run_id: int) -> HttpResponse:
    lifecycle.pause_run(_find_run(request, run_id), f"{request.member} paused it.", request.user)
    return redirect("runs:run", request.study.slug, run_id)


@member_required(Role.LEAD)
@require_POST
def control(request: StudyRequest, run_id: int, step: Callable[[Run, User], object]) -> HttpResponse:
    """Resume, retry, cancel or pick the run."""
    step(controlled := _find_run(request, run_id), request.user)
    return _dispatch_and_show(controlled)


@member_required(Role.LEAD)
@require_POST
def cap(request: StudyRequest, run_id: int) -> HttpResponse:
    capped, form = _find_run(request, run_id), CapForm(request.POST)
    if not form.is_valid():
        raise Refusal("A spending cap must be a number above 0.")
    lifecycle.set_spending_cap(capped, form.cleaned_data["spending_cap"], request.user)
    if "resume" in request.POST:
        capped.refresh_from_db()
        lifecycle.resume_run(capped, request.user)
    return _dispatch_and_show(capped)


@member_required(Role.LEAD)
@require_POST
def extend(request: StudyRequest, run_id: int) -> HttpResponse:
    extended = _find_run(request, run_id)
    if queued := extend_run(extended, request.user):
        messages.success(request, f"{queued:,} more response{pluralize(queued)} will be asked for.")
    else:
        messages.info(request, "Nothing more can be asked. What may identify a patient is still withheld.")
    return _dispatch_and_show(extended)


@member_required(Role.LEAD)
def repeat(request: StudyRequest, run_id: int) -> HttpResponse:
    if not (earlier := _find_run(request, run_id)).can_be_repeated:
        raise Http404
    initial = {"version": earlier.asked_id, "spending_cap": earlier.spending_cap}
    form = RepeatForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with shown_on(form):
            return _dispatch_and_show(repeat_run(earlier, request.user, **form.cleaned_data))
    context = {"run": earlier, "form": form, "progress": progress_of([earlier])[0]}
    return render(request, "runs/repeat.html", context | {"allowed": is_allowed(request.study, earlier.model)})


def _find_run(request: StudyRequest, run_id: int) -> Run:
    return get_object_or_404(request.study.runs.answering().select_related("model"), pk=run_id)


def _by_status(progress: Progress) -> list[tuple[Response.Status, int]]:
    return [(status, n) for status in Response.Status if (n := progress.counts[status])]


def _dispatch_and_show(run: Run) -> HttpResponse:
    dispatch(run.model)
    return redirect("runs:run", run.study.slug, run.pk)


@member_required(Role.LEAD)
def responses(request: StudyRequest, run_id: int) -> HttpResponse:
    run, wanted = _find_run(request, run_id), request.GET.get("status", "")
    listed = run.responses.filter(status=wanted) if wanted in Response.Status.values else run.responses.all()
    listed = listed.select_related("item__case").prefetch_related("item__task__fields")
    page = Paginator(listed.order_by("item__case", "item", "repeat"), _PER_PAGE).get_page(request.GET.get("page"))
    # A response that is missing gives nothing away.
    cases = {response.item.case_id for response in page if response.status not in Response.MISSING}
    if warning := reveal(request, request.study.cases.filter(pk__in=cases), list(Exposure.Kind)):
        return warning
    counts = _by_status(progress_of([run])[0])
    return render(request, "runs/responses.html", {"run": run, "page": page, "wanted": wanted, "counts": counts})


@member_required(Role.LEAD)
def response(request: StudyRequest, response_id: int) -> HttpResponse:
    responses = Response.objects.filter(run__study=request.study).select_related("run__model", "item__case")
    shown = get_object_or_404(responses, pk=response_id)
    given = list(shown.given_examples.select_related("example__item__case"))
    cases = [shown.item.case_id, *(each.example.item.case_id for each in given)]
    if warning := reveal(request, request.study.cases.filter(pk__in=cases), list(Exposure.Kind)):
        return warning
    exchange, condition = exchange_of(shown), Setup.model_validate(shown.run.settings).condition
    was_sent = any(call.finished_at for call in shown.calls.all())
    context = {
        "exchange": exchange,
        "response": exchange.response,
        "item": shown.item,
        "entry": {"references": list(shown.item.references.current().with_points())},
        "counts": Response.objects.counting(request.study, ()).filter(pk=response_id).exists(),
        "unread": _unread(shown),
        "system": condition.system if was_sent else "",
        "erased_examples": condition.examples - len(given) if was_sent else 0,
        "given": [(each, _still_kept(each.images)) for each in given],
        "back": return_address(request),
    }
    return render(request, "runs/response.html", context)


def _still_kept(images: list[str]) -> list[tuple[str, bool]]:
    kept = files_in_use(images)
    return [(sha256, sha256 in kept) for sha256 in images]


def _unread(response: Response) -> list[Field]:
    """The fields that a reply which answered others has left without a value."""
    accounted_for = {*response.values, *response.missing}
    fields = response.item.task.field_list if response.status == Response.Status.ANSWERED else []
    return [field for field in fields if field.slug not in accounted_for]


def return_address(request: HttpRequest) -> str:
    """The page of this site that sent the visitor here and wants them back, or blank."""
    origin = request.GET.get("next", "")
    return origin if origin.startswith("/") and url_has_allowed_host_and_scheme(origin, None) else ""
