"""The pages on which a lead imports, computes and removes embeddings, and describes labels for zero-shot."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotations.accounts.pages.forms import shown_on
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Field, Role, Study
from evaluations.encoders.embeddings import hugging_face
from evaluations.encoders.embeddings.exporting import export_images
from evaluations.encoders.embeddings.importing import import_embeddings, import_texts, labelled_fields, save_texts
from evaluations.encoders.embeddings.sets import coverages, queue, remove_set, request_embeddings
from evaluations.encoders.models import EmbeddingSet, LabelText
from evaluations.runs.conditions.catalogue import conditions_of
from evaluations.runs.models import CLEAN

Source = EmbeddingSet.Source


class ImageConditionForm(forms.Form):
    condition = forms.ChoiceField()

    def __init__(self, study: Study, data: QueryDict | None = None, files: Any = None, *, prefix: str) -> None:
        super().__init__(data, files, prefix=prefix, label_suffix="")
        # Conditions that change only the words would show an encoder the clean image again.
        conditions = conditions_of(study).values()
        clean = next(iter(conditions))
        names = [each.name for each in conditions if each is clean or (each.image and each.look != clean.look)]
        self.fields["condition"] = forms.ChoiceField(choices=[(name, name) for name in names])


class ComputeForm(ImageConditionForm):
    source = forms.ChoiceField(
        label="Encoder",
        choices=[(each.value, each.label) for each in Source if each != Source.FILE],
        initial=Source.HUGGING_FACE,
        widget=forms.RadioSelect,
    )
    checkpoint = forms.CharField(
        label="Hugging Face id",
        required=False,
        max_length=100,
        help_text="Such as facebook/dinov2-small. The worker downloads the weights; no case is sent anywhere.",
    )
    field_order = ["source", "checkpoint", "condition"]

    def clean_checkpoint(self) -> str:
        checkpoint: str = self.cleaned_data["checkpoint"].removeprefix("https://huggingface.co/").rstrip("/")
        if self.cleaned_data.get("source") == Source.HUGGING_FACE and not checkpoint:
            raise forms.ValidationError("Name the model, or choose random weights.")
        return checkpoint

    @property
    def encoder(self) -> str:
        source = self.cleaned_data["source"]
        return str(self.cleaned_data["checkpoint"] if source == Source.HUGGING_FACE else source)


class ImportForm(ImageConditionForm):
    file = forms.FileField(
        help_text="An npz with the arrays case_id and embeddings, or Parquet or a table with case_id, e0, e1…"
    )
    name = forms.CharField(label="Name of the encoder", max_length=100)
    skip_unknown = forms.BooleanField(label="Skip ids that the study does not have", required=False)
    replace = forms.BooleanField(label="Replace embeddings of this name and condition", required=False)
    field_order = ["file", "name", "condition"]


class TextFileForm(forms.Form):
    file = forms.FileField(
        help_text="As for cases, but keyed by label. The columns task, field and description are optional."
    )
    task = forms.ChoiceField(required=False)

    def __init__(self, study: Study, data: QueryDict | None, files: Any) -> None:
        super().__init__(data, files, label_suffix="")
        tasks = {field.task.slug: field.task.name for field in labelled_fields(study)}
        self.fields["task"] = forms.ChoiceField(required=False, choices=[("", "As the file says"), *tasks.items()])


class DescriptionsForm(forms.Form):
    """A line for each label of each field. A blank one leaves its label out of zero-shot."""

    def __init__(self, embeddings: EmbeddingSet, data: QueryDict | None) -> None:
        super().__init__(data, label_suffix="")
        self.labelled = labelled_fields(embeddings.study)
        self._stored = {(text.field_id, text.label): text for text in embeddings.texts}
        for field in self.labelled:
            for option in field.options:
                text = self._stored.get((field.pk, option.value))
                self.fields[_input_name(field, option.value)] = forms.CharField(
                    label=option.title, required=False, max_length=2000, initial=text and text.description
                )

    def sections(self) -> Iterator[tuple[Field, list[tuple[forms.BoundField, LabelText | None]], int]]:
        """Each field, its labels with their stored texts, and how many of those have a vector."""
        for field in self.labelled:
            rows = [(self[_input_name(field, o.value)], self._stored.get((field.pk, o.value))) for o in field.options]
            yield field, rows, sum(bool(text and text.vector) for _, text in rows)

    def texts(self) -> Sequence[LabelText]:
        """A vector that was imported without a description stays for as long as its line is left blank."""
        return [
            LabelText(field=field, label=option.value, description=typed)
            for field in self.labelled
            for option in field.options
            if (typed := self.cleaned_data[_input_name(field, option.value)])
            or ((stored := self._stored.get((field.pk, option.value))) and not stored.description)
        ]


def _input_name(field: Field, label: str) -> str:
    return f"{field.pk}-{label.encode().hex()}"


@contextmanager
def _uploaded(form: forms.Form) -> Iterator[Path]:
    """The form's file on disk. Django has put a large one there already."""
    file = form.cleaned_data["file"]
    if hasattr(file, "temporary_file_path"):
        yield Path(file.temporary_file_path())
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(file.read())
        yield path


@member_required(Role.LEAD)
def index(request: StudyRequest) -> HttpResponse:
    study = request.study
    compute = ComputeForm(study, _posted(request, "compute"), prefix="compute")
    if compute.is_valid():
        with shown_on(compute):
            request_embeddings(study, compute.encoder, compute.cleaned_data["condition"], request.user)
            return redirect("embeddings:index", study.slug)

    upload = ImportForm(study, _posted(request, "import"), request.FILES or None, prefix="import")
    if upload.is_valid():
        with shown_on(upload), _uploaded(upload) as path:
            chosen = {name: value for name, value in upload.cleaned_data.items() if name != "file"}
            imported = import_embeddings(study, path, actor=request.user, **chosen)
            _report(request, imported.summary, imported.warnings)
            return redirect("embeddings:index", study.slug)

    context = {
        "coverages": coverages(study),
        "compute": compute,
        "upload": upload,
        "export": ImageConditionForm(study, prefix="export"),
        "has_extra": hugging_face.is_installed(),
    }
    return render(request, "encoders/embeddings/index.html", context)


@member_required(Role.LEAD)
def progress(request: StudyRequest, set_id: int) -> HttpResponse:
    embeddings = _set(request, set_id)
    if not embeddings.is_active:
        return HttpResponseClientRefresh()
    return render(request, "components/job.html", {"job": embeddings, "url": request.path})


@member_required(Role.LEAD)
@require_POST
def resume(request: StudyRequest, set_id: int) -> HttpResponse:
    queue(_set(request, set_id), request.user)
    return redirect("embeddings:index", request.study.slug)


@member_required(Role.LEAD)
@require_POST
def remove(request: StudyRequest, set_id: int) -> HttpResponse:
    embeddings = _set(request, set_id)
    remove_set(embeddings, request.user)
    messages.success(request, f"The embeddings of {embeddings} are removed.")
    return redirect("embeddings:index", request.study.slug)


@member_required(Role.LEAD)
def labels(request: StudyRequest, set_id: int) -> HttpResponse:
    embeddings = _set(request, set_id)
    typed = DescriptionsForm(embeddings, _posted(request, "describe"))
    if typed.is_valid():
        save_texts(embeddings, typed.labelled, typed.texts(), request.user)
        messages.success(request, "The descriptions are saved.")
        return redirect(request.path)

    upload = TextFileForm(request.study, _posted(request, "import"), request.FILES or None)
    if upload.is_valid():
        with shown_on(upload), _uploaded(upload) as path:
            count, warnings = import_texts(embeddings, path, upload.cleaned_data["task"], request.user)
            _report(request, f"Labels imported: {count:,}.", warnings)
            return redirect(request.path)
    return render(
        request, "encoders/embeddings/labels.html", {"embeddings": embeddings, "typed": typed, "upload": upload}
    )


@member_required(Role.LEAD)
@require_POST
def images(request: StudyRequest) -> StreamingHttpResponse:
    condition = request.POST.get("export-condition", CLEAN)
    response = StreamingHttpResponse(export_images(request.study, condition, request.user), "application/zip")
    response["Content-Disposition"] = content_disposition_header(True, f"{request.study.slug}-{condition}.zip") or ""
    return response


def _posted(request: StudyRequest, button: str) -> QueryDict | None:
    return request.POST if button in request.POST else None


def _set(request: StudyRequest, set_id: int) -> EmbeddingSet:
    return get_object_or_404(request.study.embedding_sets, pk=set_id)


def _report(request: StudyRequest, summary: str, warnings: list[str]) -> None:
    messages.success(request, summary)
    for warning in warnings:
        messages.warning(request, warning)
