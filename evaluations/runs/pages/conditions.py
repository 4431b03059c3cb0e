"""The gallery of conditions and their editor. Both try a condition on one of the study's own cases, without any run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpResponse, HttpResponseBadRequest
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from annotations.accounts.pages.forms import shown_on
from annotations.cases import storage
from annotations.cases.models import Attachment, Case, Item
from annotations.ecg.artefacts import Artefact, Strength
from annotations.ecg.layouts import LAYOUTS
from annotations.ecg.pictures import SizeLimit
from annotations.ecg.recording import Recording
from annotations.ecg.render import USUAL_DPI
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role, Study
from evaluations.runs.conditions import definition
from evaluations.runs.conditions.catalogue import (
    BUILT_IN,
    GROUPS,
    conditions_in_use,
    conditions_of,
    remove_condition,
    save_condition,
)
from evaluations.runs.conditions.definition import Condition, Look, PrintedHeader, parse_condition
from evaluations.runs.conditions.images import USUAL_LAYOUT, draw, image_of, true_rate
from evaluations.runs.conditions.sizes import limit_of
from evaluations.runs.models import Model, Rendering
from evaluations.runs.plans import applicable, left_out
from evaluations.runs.prompts import Setup, first_question, library_for, setup_under

_THUMBNAIL = SizeLimit(long_side=900)


@dataclass(frozen=True)
class PreviewImage:
    address: str

    @property
    def id(self) -> str:
        """Lets the page keep an image while only words are being changed."""
        return f"sample-{storage.digest(self.address.encode())[:16]}"


@dataclass(frozen=True)
class ConditionPreview:
    condition: Condition
    obstacle: str = ""
    """Why there is nothing to show."""
    questions: list[tuple[str, str]] = field(default_factory=list)
    """The name of a task, and what is asked for it."""
    samples: list[PreviewImage] = field(default_factory=list)

    @property
    def only_words(self) -> bool:
        """Whether the text is all that tells it from the clean condition."""
        return bool(self.condition.changes) and not self.condition.look.model_dump(exclude_defaults=True)


class Previewer:
    """The case and model that previews use, as chosen in a request's `case` and `model`."""

    def __init__(self, study: Study, chosen: Mapping[str, object]) -> None:
        self.study = study
        self._cases = study.cases.filter(exclusion="").order_by("pk")
        key = str(chosen.get("case", "")).strip().replace("\0", "")
        named = self._cases.filter(key=key).first() if key else None
        self.unknown_key = "" if named else key
        self.case = named or self._best_example()
        self.model = next((model for model in self.models if str(model.pk) == chosen.get("model")), None)

    @cached_property
    def models(self) -> QuerySet[Model]:
        return Model.objects.filter(kind__in=(Model.Kind.LANGUAGE, Model.Kind.MANUAL))

    @cached_property
    def next_case(self) -> Case | None:
        others = self._cases.exclude(pk=self.case.pk) if self.case else self._cases
        return (self.case and others.filter(pk__gt=self.case.pk).first()) or others.first()

    def preview(self, condition: Condition, *, thumbnail: bool = False) -> ConditionPreview:
        """A thumbnail's preview has only the first image."""
        if self.case is None:
            return ConditionPreview(condition, "The study has no case to try it on yet.")
        try:
            setup = setup_under(self.study, self.model, condition) if self.model else self._unlimited(condition)
            setup = setup.model_copy(update={"library": library_for(self.study, condition)})
            items = self._items(self.case, setup)
            if condition.header:
                for signal in filter(lambda attachment: attachment.is_signal, self._attachments):
                    true_rate(Recording.from_bytes(storage.get(signal.sha256)))
        except Refusal as refusal:
            return ConditionPreview(condition, str(refusal))
        options = {"look": condition.look.model_dump_json(exclude_defaults=True)}
        options |= {"thumbnail": "1"} if thumbnail else {"model": str(self.model.pk)} if self.model else {}
        shown = (self._attachments[:1] if thumbnail else self._attachments) if condition.image else []
        addresses = (
            reverse("conditions:sample", args=[self.study.slug, self.case.pk, position])
            for position in range(len(shown))
        )
        return ConditionPreview(
            condition,
            questions=[(item.task.name, first_question(item, item.task.prompt, setup)) for item in items],
            samples=[PreviewImage(f"{address}?{urlencode(options)}") for address in addresses],
        )

    def left_out(self, condition: Condition) -> dict[str, int]:
        """Of all the study's items, by reason."""
        return left_out(Item.objects.included(self.study), self._unlimited(condition))

    @cached_property
    def _attachments(self) -> list[Attachment]:
        return self.case.attachments() if self.case else []

    def _unlimited(self, condition: Condition) -> Setup:
        return Setup(shown_metadata=self.study.shown_metadata, condition=condition)

    def _items(self, case: Case, setup: Setup) -> list[Item]:
        """The first of each task."""
        items = Item.objects.included(self.study, ()).filter(case=case)
        asked = applicable(items, setup).select_related("case", "task").order_by("-task", "-pk")
        if firsts := {item.task_id: item for item in asked}:
            return list(reversed(firsts.values()))
        reason = next(iter(left_out(items, setup)), "it has no item")
        raise Refusal(f"Left out, because {reason}.")

    def _best_example(self) -> Case | None:
        """Every condition can be shown on a signal, and many on a picture."""
        drawn = self._cases.filter(attachment_links__attachment__kind=Attachment.Kind.SIGNAL)
        return drawn.first() or self._cases.filter(attachment_links__isnull=False).first() or self._cases.first()


def _text(label: str, hint: str) -> forms.CharField:
    widget = forms.Textarea({"rows": 2, "placeholder": hint})
    return forms.CharField(label=label, required=False, max_length=definition.MAX_TEXT, widget=widget)


class ConditionForm(forms.Form):
    name = forms.RegexField(
        definition.NAME_PATTERN,
        max_length=60,
        help_text="As it will appear in results, such as ward-photo.",
        error_messages={"invalid": f"{definition.NAME_RULE.capitalize()}."},
    )
    image = forms.BooleanField(label="Send the image", required=False)
    context = forms.BooleanField(label="Send the clinical context", required=False)
    layout = forms.ChoiceField(
        required=False,
        choices=[("" if name == USUAL_LAYOUT else name, layout.title) for name, layout in LAYOUTS.items()],
    )
    dpi = forms.IntegerField(
        label="Dots per inch",
        required=False,
        min_value=definition.MIN_DPI,
        max_value=definition.MAX_DPI,
        widget=forms.NumberInput({"placeholder": USUAL_DPI}),
    )
    header = forms.ChoiceField(
        label="Printed header",
        required=False,
        choices=[("", "None"), (PrintedHeader.TRUE_RATE, "The true rate"), (PrintedHeader.WRONG_RATE, "A wrong rate")],
    )
    grid = forms.BooleanField(label="Draw the grid", required=False)
    width = forms.IntegerField(
        label="Shrink to width",
        required=False,
        min_value=definition.MIN_WIDTH,
        max_value=definition.MAX_WIDTH,
        help_text="In pixels.",
    )
    seed = forms.IntegerField(
        required=False, min_value=0, max_value=definition.MAX_SEED, help_text="Varies artefacts and examples."
    )
    system = _text("System prompt", "You are a careful cardiologist.")
    examples = forms.IntegerField(
        label="Solved examples",
        required=False,
        min_value=0,
        max_value=definition.MAX_EXAMPLES,
        help_text="Training cases, with their images and references.",
    )
    passages = forms.IntegerField(
        label="Library passages",
        required=False,
        min_value=0,
        max_value=definition.MAX_PASSAGES,
        help_text="Those that best match the case and the question.",
    )
    structured = forms.BooleanField(label="Ask for structured output (JSON)", required=False)
    before = _text("Before the case", "You are an emergency physician.")
    after = _text("After the question", "Be brief.")

    condition: Condition

    def __init__(self, study: Study, data: Mapping[str, Any] | None, start: Condition, name: str = "") -> None:
        """With a `name` it edits that condition, which cannot be renamed."""
        initial = start.model_dump(mode="json") | {"name": name}
        initial |= {artefact.value: strength.value for artefact, strength in start.artefacts.items()}
        initial |= {f"prompt-{task}": prompt for task, prompt in start.prompts.items()}
        super().__init__(data, initial=initial)
        self.fields["name"].disabled = bool(name)
        strengths = [("", "Off"), *((strength.value, strength.title()) for strength in Strength)]
        for artefact in Artefact:
            label = "JPEG" if artefact == Artefact.JPEG else artefact.title()
            self.fields[artefact.value] = forms.ChoiceField(label=label, required=False, choices=strengths)
        self._tasks = list(study.tasks.all())
        for task in self._tasks:
            self.fields[f"prompt-{task.slug}"] = _text(task.name, task.prompt)

    @property
    def sending(self) -> list[forms.BoundField]:
        return [self["image"], self["context"]]

    @property
    def artefacts(self) -> list[forms.BoundField]:
        return [self[artefact.value] for artefact in Artefact]

    @property
    def prompts(self) -> list[forms.BoundField]:
        return [self[f"prompt-{task.slug}"] for task in self._tasks]

    @property
    def rewords(self) -> bool:
        return any(field.value() for field in self.prompts)

    def clean(self) -> None:
        if self.errors:
            return
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        settings = {name: value for name, value in given.items() if name in Condition.model_fields}
        settings["artefacts"] = {artefact: given[artefact] for artefact in Artefact if artefact in given}
        settings["prompts"] = {t.slug: given[f"prompt-{t.slug}"] for t in self._tasks if f"prompt-{t.slug}" in given}
        if not given["image"]:  # The page hides these settings then.
            hidden = definition.Look.model_fields.keys() - ({"seed"} if given.get("examples") else set())
            settings = {name: value for name, value in settings.items() if name not in hidden}
        with shown_on(self):
            self.condition = parse_condition(settings)


@member_required(Role.LEAD)
def gallery(request: StudyRequest) -> HttpResponse:
    previewer, conditions = Previewer(request.study, request.GET), conditions_of(request.study)
    names = {"This study’s own": [name for name in conditions if name not in BUILT_IN]}
    names |= {title: [condition.name for condition in group] for title, group in GROUPS.items()}
    groups = {title: [previewer.preview(conditions[name], thumbnail=True) for name in names[title]] for title in names}
    context = {"previewer": previewer, "groups": groups, "in_use": conditions_in_use(request.study)}
    return render(request, "runs/conditions/gallery.html", context)


@member_required(Role.LEAD)
def show(request: StudyRequest, name: str) -> HttpResponse:
    condition, previewer = _named(request, name), Previewer(request.study, request.GET)
    context = {
        "condition": condition,
        "previewer": previewer,
        "preview": previewer.preview(condition),
        "left_out": previewer.left_out(condition),
        "own": name not in BUILT_IN,
        "in_use": name in conditions_in_use(request.study),
    }
    return render(request, "runs/conditions/show.html", context)


@member_required(Role.LEAD)
def edit(request: StudyRequest, name: str = "") -> HttpResponse:
    """Without a name, a new condition, which starts from the one in `?from=`."""
    copied = request.GET.get("from", "")
    start = _named(request, name or copied) if name or copied else Condition()
    posted = request.POST if request.method == "POST" else None
    form, previewer = ConditionForm(request.study, posted, start, name), Previewer(request.study, posted or request.GET)
    if form.is_valid():
        with shown_on(form):
            save_condition(request.study, form.condition, request.user, replace=bool(name))
            messages.success(request, f"The condition {form.condition.name} is saved.")
            address = reverse("conditions:show", args=[request.study.slug, form.condition.name])
            return redirect(f"{address}?{urlencode({'case': previewer.case.key})}" if previewer.case else address)
    return render(request, "runs/conditions/edit.html", {"form": form, "name": name, "previewer": previewer})


@member_required(Role.LEAD)
@require_POST
def preview(request: StudyRequest) -> HttpResponse:
    form = ConditionForm(request.study, request.POST, Condition(), "unsaved")
    previewer = Previewer(request.study, request.POST)
    context: dict[str, object] = {"form": form, "previewer": previewer}
    if form.is_valid():
        context |= {"preview": previewer.preview(form.condition), "left_out": previewer.left_out(form.condition)}
    return render(request, "runs/conditions/preview.html", context)


@member_required(Role.LEAD)
@require_POST
def remove(request: StudyRequest, name: str) -> HttpResponse:
    remove_condition(request.study, _named(request, name).name, request.user)
    messages.success(request, f"The condition {name} is removed.")
    return redirect("conditions:list", request.study.slug)


@member_required(Role.LEAD)
def sample(request: StudyRequest, case_id: int, position: int) -> HttpResponse:
    """Only the gallery's thumbnails are kept: the editor asks for another image at every change."""
    attachments = get_object_or_404(request.study.cases, pk=case_id).attachments()
    if position >= len(attachments):
        raise Http404
    try:
        look = Look.model_validate_json(request.GET.get("look", "{}"))
    except ValidationError:
        return HttpResponseBadRequest("These are not the settings of an image.")
    if "thumbnail" in request.GET:
        thumbnail = image_of(attachments[position], look, _THUMBNAIL)
        return HttpResponse(thumbnail.data, content_type=thumbnail.media_type)
    model = Previewer(request.study, request.GET).model
    picture = draw(attachments[position], look, limit_of(model, look) if model else SizeLimit()).picture
    return HttpResponse(picture.data, content_type=picture.media_type)


@member_required()
def image(request: StudyRequest, sha256: str) -> HttpResponse:
    """Like the attachment that it was made from, it gives no answer away to a member whom a page gave its hash."""
    made = Rendering.objects.filter(sha256=sha256, attachment__case_links__case__study=request.study)
    rendering = get_object_or_404(made[:1])
    return HttpResponse(storage.get(sha256), content_type=rendering.media_type)


def _named(request: StudyRequest, name: str) -> Condition:
    if condition := conditions_of(request.study).get(name):
        return condition
    raise Http404
