from typing import Any

from django import forms
from django.utils.html import format_html
from django.utils.text import slugify

from annotations.accounts.models import User
from annotations.errors import Refusal
from annotations.studies.definitions import StudyDefinition
from annotations.studies.design import definition_of
from annotations.studies.models import Role, Study
from annotations.studies.templates import USUAL_TEMPLATE, built_in_templates, load_template, parse_template

ROLE_DUTIES = {
    Role.LEAD: "sets up the study, imports cases, runs models and reads the results",
    Role.READER: "reads cases blind, and writes reports and key points",
    Role.SENIOR: "settles readers’ disagreements",
    Role.GRADER: "grades anonymous responses against the reference",
}
_LARGEST_TEMPLATE = 2**20
_EMPTY = "empty"


def explained(name: str, explanation: str) -> str:
    return format_html('<span>{} <span class="muted">{}</span></span>', name, explanation)


class NewStudyForm(forms.Form):
    name = forms.CharField(max_length=200)
    slug = forms.SlugField(
        max_length=60,
        required=False,
        label="Short name",
        help_text="Used in addresses and commands. Left blank, it is made from the name.",
    )
    template = forms.ChoiceField(initial=USUAL_TEMPLATE, widget=forms.RadioSelect)
    own_template = forms.FileField(required=False, label="Or a template of your own (YAML)")

    def __init__(self, data: Any, files: Any, user: User) -> None:
        super().__init__(data, files)
        leading = user.memberships.able_to(Role.LEAD).select_related("study").order_by("-study__created_at")
        self._led = {f"study:{member.study.slug}": member.study for member in leading}
        designs = {name: (template.name, template.description) for name, template in built_in_templates().items()}
        for key, study in self._led.items():
            designs[key] = (f"Like “{study}”", "Its present settings and tasks, without cases, answers or members.")
        designs[_EMPTY] = ("Empty", "No tasks yet. You build them in the browser.")
        template = self.fields["template"]
        assert isinstance(template, forms.ChoiceField)
        template.choices = [(key, explained(f"{name}.", description)) for key, (name, description) in designs.items()]

    def clean_slug(self) -> str:
        slug = self.cleaned_data["slug"] or slugify(self.cleaned_data.get("name", ""))[:60]
        if not slug:
            raise forms.ValidationError("Give a short name in Latin letters or digits.")
        if Study.objects.filter(slug__iexact=slug).exists():
            raise forms.ValidationError(f"“{slug}” is taken. Choose another short name.")
        return str(slug)

    def clean_own_template(self) -> StudyDefinition | None:
        upload = self.cleaned_data["own_template"]
        if not upload:
            return None
        if upload.size > _LARGEST_TEMPLATE:
            raise forms.ValidationError("A template is at most 1 MB.")
        try:
            return parse_template(upload.read(), upload.name)
        except Refusal as error:
            raise forms.ValidationError(str(error)) from error

    @property
    def definition(self) -> StudyDefinition:
        template: StudyDefinition = self.cleaned_data["own_template"] or self._chosen(self.cleaned_data["template"])
        return template.model_copy(update={"name": self.cleaned_data["name"]})

    def _chosen(self, key: str) -> StudyDefinition:
        if key == _EMPTY:
            return StudyDefinition.model_validate({"name": key})
        return definition_of(self._led[key]) if key in self._led else load_template(key)


class RolesForm(forms.Form):
    roles = forms.TypedMultipleChoiceField(choices=Role.choices, coerce=Role, required=False)


class InvitationForm(forms.Form):
    note = forms.CharField(max_length=150, required=False, label="Who is it for?", help_text="Only leads see this.")
    roles = forms.TypedMultipleChoiceField(
        choices=[(role.value, explained(role.label, duty)) for role, duty in ROLE_DUTIES.items()],
        coerce=Role,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one role."},
    )
