"""The lead's pages: the study's groups, and one group's design and progress."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.accounts.pages.forms import shown_on
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Member, Role, Study, Task
from evaluations.clinicians import groups, queue
from evaluations.clinicians.models import Group
from evaluations.runs.models import CLEAN, Run

_FIXED_ONCE_BEGUN = ("name", "design", "adviser", "condition")


class _RunChoice(forms.ModelChoiceField[Run]):
    def label_from_instance(self, run: Run) -> str:
        return f"{run.model.name}{'' if run.condition == CLEAN else f', {run.condition}'} (run {run.pk})"


class GroupForm(forms.Form):
    name = forms.CharField(max_length=groups.LONGEST_NAME, widget=forms.TextInput({"placeholder": "Residents"}))
    members = forms.ModelMultipleChoiceField(
        Member.objects.none(),
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="Any reader. Invite others as readers, under Members.",
    )
    answers_only = forms.BooleanField(required=False, initial=True, label="Give them no cases to read for references")
    tasks = forms.ModelMultipleChoiceField(
        Task.objects.none(), widget=forms.CheckboxSelectMultiple, error_messages={"required": "Choose a task."}
    )
    most_cases = forms.IntegerField(
        min_value=1,
        max_value=10**6,
        required=False,
        label="Number of cases",
        help_text="Drawn at random, and the same for everyone. Leave it blank for all that have a reference.",
    )
    design = forms.TypedChoiceField(
        choices=Group.Design.choices, coerce=Group.Design, widget=forms.RadioSelect, initial=Group.Design.UNAIDED
    )
    adviser = _RunChoice(Run.objects.none(), required=False, label="The run that advises", empty_label="None")
    condition = forms.ChoiceField(initial=CLEAN, help_text="They see the picture and text that a model gets under it.")

    def __init__(self, data: Any, study: Study, group: Group | None = None) -> None:
        super().__init__(data, initial=vars(groups.plan_of(group)) if group else {"tasks": study.tasks.all()})
        fields: dict[str, Any] = self.fields
        chosen = [member.pk for member in self.initial.get("members", ())]
        readers = Q(pk__in=study.members.able_to(Role.READER)) | Q(pk__in=chosen)
        fields["members"].queryset = study.members.filter(readers).order_by("name")
        fields["tasks"].queryset = study.tasks.all()
        fields["adviser"].queryset = groups.advisers(study).select_related("model").order_by("model__name", "-pk")
        fields["condition"].choices = [(name, name) for name in groups.conditions_for_people(study)]
        for name in _FIXED_ONCE_BEGUN if group and group.is_begun else ():
            fields[name].disabled = True

    def save(self, request: StudyRequest, group: Group | None = None) -> Group | None:
        """None if the form has faults, which it then shows."""
        if self.is_valid():
            with shown_on(self):
                return groups.save_group(request.study, groups.GroupPlan(**self.cleaned_data), request.user, group)
        return None


@member_required(Role.LEAD)
def listing(request: StudyRequest) -> HttpResponse:
    form = GroupForm(request.POST if request.method == "POST" else None, request.study)
    if made := form.save(request):
        return _saved(request, made)
    listed = request.study.groups.select_related("adviser__model").annotate(
        n_people=Count("clinicians", distinct=True, filter=Q(clinicians__is_active=True)),
        n_answers=Count("clinicians__authorships"),
    )
    return render(request, "clinicians/list.html", {"groups": listed.order_by("name"), "form": form})


@member_required(Role.LEAD)
def page(request: StudyRequest, group_id: int) -> HttpResponse:
    group = get_object_or_404(request.study.groups, pk=group_id)
    form = GroupForm(request.POST if request.method == "POST" else None, request.study, group)
    if form.save(request, group):
        return _saved(request, group)
    context = {
        "group": group,
        "form": form,
        "people": queue.progress_of(group),
        "n_cases": 0 if group.is_imported else queue.items_of(group).values("case").distinct().count(),
        "n_favoured": queue.later_authors(group).count(),
        "has_answers": group.arms.exists(),
    }
    return render(request, "clinicians/group.html", context)


@member_required(Role.LEAD)
@require_POST
def set_open(request: StudyRequest, group_id: int, is_open: bool) -> HttpResponse:
    groups.set_open(get_object_or_404(request.study.groups, pk=group_id), is_open, request.user)
    return redirect("clinicians:group", request.study.slug, group_id)


@member_required(Role.LEAD)
@require_POST
def remove(request: StudyRequest, group_id: int) -> HttpResponse:
    groups.remove_group(get_object_or_404(request.study.groups, pk=group_id), request.user)
    messages.success(request, "The group is removed.")
    return redirect("clinicians:groups", request.study.slug)


def _saved(request: StudyRequest, group: Group) -> HttpResponse:
    messages.success(request, "Saved. The group’s members find their cases on their home page.")
    return redirect("clinicians:group", request.study.slug, group.pk)
