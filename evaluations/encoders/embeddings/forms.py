from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django import forms
from django.http import QueryDict

from annotations.studies.models import Field, Study
from evaluations.encoders.embeddings.texts import labelled_fields
from evaluations.encoders.models.embeddings import EmbeddingSet, LabelText
from evaluations.runs.conditions.catalogue import conditions_of

Source = EmbeddingSet.Source


class ConditionForm(forms.Form):
    condition = forms.ChoiceField()

    def __init__(self, study: Study, data: QueryDict | None = None, files: Any = None, *, prefix: str) -> None:
        super().__init__(data, files, prefix=prefix, label_suffix="")
        # Conditions that change only the words would show an encoder the clean image again.
        conditions = conditions_of(study).values()
        clean = next(iter(conditions))
        names = [each.name for each in conditions if each is clean or (each.image and each.look != clean.look)]
        self.fields["condition"] = forms.ChoiceField(choices=[(name, name) for name in names])


class ComputeForm(ConditionForm):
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


class ImportForm(ConditionForm):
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
        self._kept = {(text.field_id, text.label): text for text in embeddings.texts}
        for field in self.labelled:
            for option in field.options:
                text = self._kept.get((field.pk, option.value))
                self.fields[_input_name(field, option.value)] = forms.CharField(
                    label=option.title, required=False, max_length=2000, initial=text and text.description
                )

    def sections(self) -> Iterator[tuple[Field, list[tuple[forms.BoundField, LabelText | None]], int]]:
        """Each field, its labels with what is kept of them, and how many of those have a vector."""
        for field in self.labelled:
            rows = [(self[_input_name(field, o.value)], self._kept.get((field.pk, o.value))) for o in field.options]
            yield field, rows, sum(bool(text and text.vector) for _, text in rows)

    def texts(self) -> Sequence[LabelText]:
        """A vector that was imported without a description stays for as long as its line is left blank."""
        return [
            LabelText(field=field, label=option.value, description=typed)
            for field in self.labelled
            for option in field.options
            if (typed := self.cleaned_data[_input_name(field, option.value)])
            or ((kept := self._kept.get((field.pk, option.value))) and not kept.description)
        ]


def _input_name(field: Field, label: str) -> str:
    return f"{field.pk}-{label.encode().hex()}"


@contextmanager
def uploaded(form: forms.Form) -> Iterator[Path]:
    """The form's file on disk. Django has put a large one there already."""
    file = form.cleaned_data["file"]
    if hasattr(file, "temporary_file_path"):
        yield Path(file.temporary_file_path())
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(file.read())
        yield path
