from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import F
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.response import Response

from annotations.ecg.channels import Hints
from annotations.errors import Refusal
from ecgreview.api.endpoint import StudyEndpoint, many, operation, page_of
from ecgreview.api.inputs import MOST_VALUES, Input, Paged, any_of
from ecgreview.imports import batches, jobs, receiving
from ecgreview.imports.entries import ImportOptions, Upload, roles_from
from ecgreview.imports.folders import list_files
from ecgreview.imports.models import Batch, Outcome, counts_of

_ONLY_FOR = {
    **dict.fromkeys(("rate_hz", "unit", "lead_order", "case_per_page", "case_per_file", "seed"), Batch.Kind.CASES),
    "reader": Batch.Kind.READS,
    "model": Batch.Kind.RESPONSES,
}


@extend_schema_field(OpenApiTypes.BINARY)
class _File(serializers.FileField):
    pass


class NewImport(Input):
    kind = serializers.ChoiceField(Batch.Kind.values)
    files = serializers.ListField(
        child=_File(allow_empty_file=True), min_length=1, help_text="ECGs, pictures, tables or zips. Zip a folder."
    )
    task = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        max_length=MOST_VALUES,
        help_text="For cases, the tasks to give them. For a table with no such column, its task.",
    )
    reader = serializers.CharField(required=False, max_length=150, help_text="For reads with no such column.")
    model = serializers.CharField(required=False, max_length=100, help_text="For responses with no such column.")
    rate_hz = serializers.FloatField(required=False, help_text="For signals that do not state it.")
    unit = serializers.CharField(required=False, help_text="Likewise: mV, uV, V or 0.1mV.")
    lead_order = serializers.CharField(required=False, help_text="Likewise, such as `I, II, V1`.")
    case_per_page = serializers.BooleanField(required=False, help_text="Make a case of each page of a PDF or TIFF.")
    case_per_file = serializers.BooleanField(required=False, help_text="Make one case of it, however long it is.")
    sheet = serializers.ListField(
        child=serializers.CharField(), required=False, max_length=MOST_VALUES, help_text="The only sheets to import."
    )
    column = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        max_length=MOST_VALUES,
        help_text="Read a column as another, such as `Number=case_id` or `Notes=ignore`.",
    )
    seed = serializers.IntegerField(
        required=False, min_value=0, max_value=2**31, help_text="For the options that a benchmark draws at random."
    )

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        if stray := [name for name, kind in _ONLY_FOR.items() if name in given and given["kind"] != kind]:
            raise serializers.ValidationError({stray[0]: f"This is only for {_ONLY_FOR[stray[0]]}."})
        kind, files, tasks = given.pop("kind"), given.pop("files"), tuple(given.pop("task", ()))
        order = tuple(given.pop("lead_order", "").replace(",", " ").split())
        hints = Hints(given.pop("rate_hz", None), given.pop("unit", None), order or None)
        sheets, columns = tuple(given.pop("sheet", ())), roles_from(given.pop("column", ()))
        # A client goes by the count of rejected rows, and would overlook a warning that files are missing.
        options = ImportOptions(tasks, hints, sheets=sheets, columns=columns, requires_files=True, **given)
        return {"kind": kind, "files": files, "options": options}


class ImportQuery(Paged):
    kind = any_of(lookup="kind", choices=Batch.Kind.values)
    state = any_of(lookup="state", choices=Batch.State.values)


class OutcomeQuery(Paged):
    status = any_of(lookup="status", choices=Outcome.Status.values)


class ImportSerializer(serializers.ModelSerializer[Batch]):
    kind = serializers.ChoiceField(Batch.Kind.values)
    state = serializers.ChoiceField(Batch.State.values, help_text="It has ended when it is `done` or `failed`.")
    warnings = serializers.ListField(child=serializers.CharField())
    counts = serializers.SerializerMethodField(help_text="Files and rows by outcome. Look at `rejected`.")

    class Meta:
        model = Batch
        fields = [
            *("id", "kind", "state", "done", "total", "counts", "error", "warnings", "benchmark", "file_count"),
            *("created_at", "finished_at"),
        ]

    def get_counts(self, batch: Batch) -> dict[str, int]:
        return dict(self.context["counts"][batch.pk])


class OutcomeSerializer(serializers.ModelSerializer[Outcome]):
    status = serializers.ChoiceField(Outcome.Status.values)
    case_id = serializers.CharField(source="case_key", allow_null=True)

    class Meta:
        model = Outcome
        fields = ["origin", "status", "case_id", "reason", "warnings", "other_files"]


class Imports(StudyEndpoint):
    parser_classes = [MultiPartParser]

    @operation("list_imports", page_of(ImportSerializer), query=ImportQuery)
    def get(self) -> Response:
        """List imports, oldest first."""
        return self.page(self.study.batches.filter(**self.filters).order_by("created_at", "pk"), _described)

    @operation("start_import", ImportSerializer, body=NewImport, status=202)
    def post(self) -> Response:
        """Upload cases, references, reads, responses or grades.

        A worker imports them. Ask for the import until it has ended, then for its rejected outcomes.
        Good rows are kept, and importing the same again duplicates nothing.
        """
        batch = receiving.receive_whole(self.study, self.body["kind"], self.user, self.body["files"])
        with receiving.discarding_if_refused(batch, self.user):
            upload = Upload(self.study, batch.root, list_files(batch.root), self.body["options"], self.user)
            batches.confirm(batch, upload)
        jobs.dispatch(batch)
        return Response(_described([batch])[0], 202)


class OneImport(StudyEndpoint):
    @operation("get_import", ImportSerializer)
    def get(self, batch: UUID) -> Response:
        """Get an import's state and counts."""
        return Response(_described([get_object_or_404(self.study.batches, pk=batch)])[0])


class ImportOutcomes(StudyEndpoint):
    @operation("list_outcomes", page_of(OutcomeSerializer), query=OutcomeQuery)
    def get(self, batch: UUID) -> Response:
        """List what became of each file and row."""
        outcomes = get_object_or_404(self.study.batches, pk=batch).outcomes.annotate(case_key=F("case__key"))
        page = self.page(outcomes.filter(**self.filters), many(OutcomeSerializer))
        self.log_export("imports", len(page.data["results"]))
        return page


class ResumeImport(StudyEndpoint):
    @operation("resume_import", ImportSerializer, status=202)
    def post(self, batch: UUID) -> Response:
        """Go on with an import that has failed."""
        found = get_object_or_404(self.study.batches, pk=batch)
        if found.state != Batch.State.FAILED:
            raise Refusal(f"Only a failed import can be resumed, and this one is {found.state}.")
        batches.resume(found, self.user)
        jobs.dispatch(found)
        return Response(_described([found])[0], 202)


class DiscardImport(StudyEndpoint):
    @operation("discard_import", None, status=204)
    def post(self, batch: UUID) -> Response:
        """Stop an import and delete its upload.

        What it has stored stays.
        """
        found = get_object_or_404(self.study.batches, pk=batch)
        if found.state == Batch.State.DONE:
            raise Refusal("This import is done, and its upload has been deleted.")
        batches.discard(found, self.user)
        return Response(status=204)


def _described(listed: Sequence[Batch]) -> Any:
    return ImportSerializer(listed, many=True, context={"counts": counts_of(listed)}).data
