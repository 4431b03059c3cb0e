"""Which cases the lead is looking at. The filters live in the URL, so that a view of the list can be shared."""

import re
from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet, TextChoices
from django.http import QueryDict

from annotations.cases.curation import TAGS, has_value, split_values
from annotations.cases.models import Attachment, Case, CaseAttachment, Item
from annotations.cases.pseudonyms import what_became_of
from annotations.errors import Refusal
from annotations.reads.models import Reference
from annotations.reads.queue import awaiting_reads, fully_read
from annotations.studies.models import Study
from annotations.tables.cells import as_text

ANY = ("", "Any")
_NUMERAL = re.compile(r"[0-9]+")
_SAMPLE = 500
_SUGGESTIONS = 50


class CaseStage(TextChoices):
    READS = "reads", "Awaiting reads"
    SENIOR = "senior", "Awaiting a senior"
    REFERENCE = "reference", "With a reference"
    NO_TASK = "no-task", "In no task"


class IdsField(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: list[str] | None) -> list[int]:
        return [forms.IntegerField(min_value=0, max_value=2**63 - 1).clean(text) for text in value or []]


class CaseFilter(forms.Form):
    q = forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": "Id or context"}))
    stage = forms.ChoiceField(choices=[ANY, *CaseStage.choices])
    kind = forms.ChoiceField(label="Attachment", choices=[ANY, *Attachment.Kind.choices, ("none", "None")])
    excluded = forms.ChoiceField(choices=[ANY, ("no", "No"), ("yes", "Yes")])
    tag = forms.CharField(widget=forms.TextInput({"list": "tags"}))
    name = forms.CharField(label="Metadata", widget=forms.TextInput({"list": "metadata-names", "placeholder": "Name"}))
    value = forms.CharField(label="Has the value", widget=forms.TextInput({"list": "metadata-values"}))
    case = IdsField()

    def __init__(self, study: Study, query: QueryDict) -> None:
        super().__init__(query, auto_id="filter-%s")
        self.study = study
        for field in self.fields.values():
            field.required = False
        if not self.is_valid():
            raise Refusal("This address has a filter that does not exist. Open the list of cases again.")

    @property
    def is_active(self) -> bool:
        return any(self.cleaned_data.values())

    def case_ids(self) -> list[int]:
        """The matching cases in the natural order of their ids, which the two databases could not agree on."""
        cases, chosen = self._narrowed(), self.cleaned_data
        wanted = [(TAGS, chosen["tag"])] if chosen["tag"] else []
        wanted += [(chosen["name"], chosen["value"])] if chosen["name"] else []
        if wanted:
            rows = [
                (pk, key)
                for pk, key, metadata in cases.values_list("pk", "key", "metadata").iterator(2000)
                if all(has_value(metadata, name, value) for name, value in wanted)
            ]
        else:
            rows = list(cases.values_list("pk", "key"))
        return [pk for pk, _ in sorted(rows, key=lambda row: natural(row[1]))]

    def known_tags(self) -> list[str]:
        joined = self.study.cases.filter(metadata__has_key=TAGS).values_list(f"metadata__{TAGS}", flat=True).distinct()
        return sorted({tag for tags in joined for tag in split_values(tags)}, key=natural)

    def suggested_names(self) -> list[str]:
        return sorted({name for metadata in self._sample for name in metadata} - {TAGS}, key=natural)

    def suggested_values(self) -> list[str]:
        values = {as_text(metadata.get(self.cleaned_data["name"])) for metadata in self._sample} - {""}
        return sorted(values, key=natural)[:_SUGGESTIONS]

    @cached_property
    def _sample(self) -> list[dict[str, Any]]:
        return list(self.study.cases.order_by("random_order").values_list("metadata", flat=True)[:_SAMPLE])

    def _narrowed(self) -> QuerySet[Case]:
        cases, chosen = self.study.cases.all(), self.cleaned_data
        if chosen["case"]:
            cases = cases.filter(pk__in=chosen["case"])
        if words := chosen["q"]:
            renamed = [key for key in what_became_of(self.study, [words]).values() if key]
            cases = cases.filter(
                Q(key__icontains=words) | Q(context__icontains=words) | Q(patient=words) | Q(key__in=renamed)
            )
        if chosen["stage"] == CaseStage.NO_TASK:
            cases = cases.filter(~Exists(Item.objects.filter(case=OuterRef("pk"))))
        elif chosen["stage"] == CaseStage.REFERENCE:
            cases = cases.filter(pk__in=Reference.objects.values("item__case"))
        elif chosen["stage"] == CaseStage.SENIOR:
            cases = cases.filter(pk__in=fully_read(self.study).values("case"))
        elif chosen["stage"] == CaseStage.READS:
            cases = cases.filter(pk__in=awaiting_reads(self.study).values("case"))
        links = CaseAttachment.objects.filter(case=OuterRef("pk"))
        if chosen["kind"] == "none":
            cases = cases.filter(~Exists(links))
        elif chosen["kind"]:
            cases = cases.filter(Exists(links.filter(attachment__kind=chosen["kind"])))
        if chosen["excluded"]:
            cases = cases.filter(exclusion="") if chosen["excluded"] == "no" else cases.exclude(exclusion="")
        return cases


def natural(key: str) -> tuple[str, str]:
    """Sorts ecg2 before ecg10."""
    return _NUMERAL.sub(lambda numeral: numeral[0].zfill(30), key.casefold()), key
