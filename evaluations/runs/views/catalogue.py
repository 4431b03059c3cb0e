from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from annotations.accounts.access import SignedInRequest, admin_required
from evaluations.runs.catalogue import save_model
from evaluations.runs.forms import ModelForm
from evaluations.runs.models import Model


@admin_required
def models(request: SignedInRequest) -> HttpResponse:
    return render(request, "runs/models.html", {"models": Model.objects.filter(kind=Model.Kind.LANGUAGE)})


@admin_required
def edit_model(request: SignedInRequest, model_id: int | None = None) -> HttpResponse:
    model = get_object_or_404(Model, kind=Model.Kind.LANGUAGE, pk=model_id) if model_id else None
    form = ModelForm(request.POST or None, instance=model)
    if form.is_valid():
        saved = save_model(form.instance, form.cleaned_data["key"], request.user)
        messages.success(request, f"Saved {saved}.")
        origin = request.GET.get("next", "")
        local = origin.startswith("/") and url_has_allowed_host_and_scheme(origin, None)
        return redirect(origin if local else "runs:models")
    return render(request, "runs/model.html", {"form": form})
