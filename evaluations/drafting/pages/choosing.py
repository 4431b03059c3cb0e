"""The lead's page: which model drafts key points, under what cap, and what has come of it."""

from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.db.models import Count, Sum
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.accounts.pages.forms import shown_on
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role, Study
from evaluations.drafting import origins, steps
from evaluations.drafting.handler import write_prompt
from evaluations.runs.allowances import is_allowed
from evaluations.runs.models import Call, Model
from evaluations.runs.pages.launching import LanguageModelChoice, cap_field


class _ModelChoice(LanguageModelChoice):
    def __init__(self, study: Study) -> None:
        self.study = study
        super().__init__()

    def label_from_instance(self, model: Model) -> str:
        return super().label_from_instance(model) + ", under test" * origins.under_test(self.study, model)


class DraftingForm(forms.Form):
    spending_cap = cap_field("Spending cap in dollars", "Drafting pauses before it would spend more. Blank for no cap.")


@member_required(Role.LEAD)
def page(request: StudyRequest) -> HttpResponse:
    study, run = request.study, steps.current_run(request.study)
    initial = {"model": run.model_id, "spending_cap": run.spending_cap} if run else {}
    form = DraftingForm(request.POST if request.method == "POST" else None, initial=initial | request.GET.dict())
    form.fields["model"] = _ModelChoice(study)
    if form.is_valid():
        model, cap = form.cleaned_data["model"], form.cleaned_data["spending_cap"]
        if not is_allowed(study, model):
            back = f"{request.path}?{urlencode({'model': model.pk, 'spending_cap': cap or ''})}"
            return redirect(reverse("runs:allow", args=[study.slug, model.pk], query={"next": back, "as": "drafter"}))
        with shown_on(form):
            steps.choose_model(study, model, cap, request.user)
            messages.success(request, f"{model} now drafts key points for whoever asks.")
            return redirect("drafting:page", study.slug)
    last = run and run.calls.order_by("pk").last()
    context = {
        "form": form,
        "run": run,
        "usage": run and run.calls.aggregate(requests=Count("pk"), spent=Sum("cost")),
        "fault": last.error if last and last.state == Call.State.FAILED else "",
        "origins": origins.origins_of(study),
        "bias": origins.bias_warning(study),
        "prompt": write_prompt("[The expert’s answer]", ["[The task’s categories]"]),
    }
    return render(request, "drafting/page.html", context)


@member_required(Role.LEAD)
@require_POST
def stop(request: StudyRequest) -> HttpResponse:
    steps.stop_drafting(request.study, request.user)
    messages.success(request, "No model drafts key points now. The points that experts accepted stay.")
    return redirect("drafting:page", request.study.slug)
