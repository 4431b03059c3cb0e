from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotations.accounts.access import SignedInRequest, admin_required
from evaluations.runs.catalogue import save_model
from evaluations.runs.models import Model
from evaluations.runs.pages.model_form import ModelForm
from evaluations.runs.pages.returning import way_back


@admin_required
def models(request: SignedInRequest) -> HttpResponse:
    return render(request, "runs/models.html", {"models": Model.objects.filter(kind__in=Model.OUTSIDE)})


@admin_required
def edit_model(request: SignedInRequest, model_id: int | None = None) -> HttpResponse:
    model = get_object_or_404(Model, kind__in=Model.OUTSIDE, pk=model_id) if model_id else None
    form = ModelForm(request.POST or None, instance=model)
    back = way_back(request) or reverse("runs:models")
    if form.is_valid():
        saved = save_model(form.instance, form.cleaned_data["key"], request.user)
        messages.success(request, f"Saved {saved}.")
        return redirect(back)
    return render(request, "runs/model.html", {"form": form, "back": back})
