"""Gathering what of a study may be shared, looking for identifiers in exactly that, and writing it out."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.accounts.models import User
from annotations.cases import storage
from annotations.cases.attachments import PaperScale
from annotations.cases.models import Attachment, Case, CaseAttachment, Item
from annotations.cases.passages import Passage, Place
from annotations.errors import Refusal
from annotations.reads.models import Reference
from annotations.studies import audit
from annotations.studies.definitions import spell_out
from annotations.studies.design import definition_of
from annotations.studies.models import Study
from annotations.tables.cells import as_text
from ecgreview.backup.archive import Progress, checksum_of
from ecgreview.sharing import archive
from ecgreview.sharing.records import (
    Additions,
    SharedAttachment,
    SharedCase,
    SharedDocument,
    SharedItem,
    SharedMaskRule,
    SharedReference,
    SharedSplitting,
    SharedStudy,
)
from evaluations.encoders.models import Splitting
from evaluations.results.planning.protocol import departures
from evaluations.runs.allowances import flagged_cases
from evaluations.runs.conditions.catalogue import BUILT_IN, conditions_of
from evaluations.runs.library import documents_of

_MOST_QUOTED = 5
_BATCH = 500


class Suspect(NamedTuple):
    """A part of the study that may identify someone."""

    case: str
    """The case's id. Blank for the design and the library."""
    where: str
    found: str

    def __str__(self) -> str:
        return f"{f'Case {self.case}, ' if self.case else ''}{self.where}: {self.found}"


def screen(shared: SharedStudy) -> list[Suspect]:
    parts = [("", _of_design(shared)), *((case.key, _of_case(case)) for case in shared.cases)]
    suspects = []
    for case, passages in parts:
        found: dict[str, dict[str, None]] = {}
        for where, passage in passages:
            for finding in passage.findings if passage.text else ():
                words = " ".join(passage.text[finding.start : finding.end].split())
                found.setdefault(where, {})[f"“{words}” ({finding.kind})"] = None
        for where, quotes in found.items():
            more = f" and {len(quotes) - _MOST_QUOTED:,} more" if len(quotes) > _MOST_QUOTED else ""
            suspects.append(Suspect(case, where, ", ".join(list(quotes)[:_MOST_QUOTED]) + more))
    return suspects


def _of_design(shared: SharedStudy) -> Iterator[tuple[str, Passage]]:
    design, additions = shared.design, shared.additions
    yield from _texts("Study name", design.name)
    yield from _texts("Instructions", design.instructions)
    yield from _texts("Protocol", design.protocol and design.protocol.model_dump())
    for task in design.tasks:
        yield from _texts(f"Task {task.slug}", task.model_dump())
    for condition in additions.conditions:
        yield from _texts(f"Condition {condition.name}", condition.model_dump())
    yield from _texts("Words masked in replies", [rule.words for rule in additions.mask_rules])
    for document in shared.library:
        yield from _texts(f"Library, {document.name}", document.model_dump())


def _of_case(case: SharedCase) -> Iterator[tuple[str, Passage]]:
    yield from _texts(Place.KEY.label, case.key)
    yield from _texts(Place.CONTEXT.label, case.context)
    for name, value in case.metadata.items():
        yield f"Metadata: {spell_out(name)}", Passage(Place.METADATA, as_text(value), name)
    for item in case.items:
        yield from _texts(f"Question of {item.task}", [item.key, item.question, item.context, item.options, item.turns])
        if reference := item.reference:
            points = [[point.text, point.category] for point in reference.key_points]
            yield from _texts(f"Reference of {item.task}", [reference.values, points])


def _texts(where: str, value: object) -> Iterator[tuple[str, Passage]]:
    """Every text within the value, however deep."""
    if isinstance(value, str):
        yield where, Passage(Place.CONTEXT, value)
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(where, part)


@dataclass(frozen=True)
class StudyExport:
    """Read once, so that what is written is what was screened."""

    study: Study
    shared: SharedStudy
    suspects: list[Suspect]
    n_unmasked: int
    """Pictures of which no part has been masked."""

    @property
    def fingerprint(self) -> str:
        """Of the suspects, so that going on despite these does not cover any that turn up later."""
        return storage.digest(repr(self.suspects).encode())


def shared_cases(study: Study, with_cases: bool) -> QuerySet[Case]:
    """Neither the excluded ones, nor those that a senior has yet to accept."""
    items = Item.objects.filter(case=OuterRef("pk"))
    cases = study.cases.filter(Q(Exists(items.filter(accepted=True))) | ~Exists(items), exclusion="")
    return cases if with_cases else cases.none()


def prepare_export(study: Study, *, with_cases: bool) -> StudyExport:
    cases = shared_cases(study, with_cases)
    design = definition_of(study).model_copy(update={"simulated": study.simulated and with_cases})
    library = [
        SharedDocument(name=document.name, passages=list(document.passages.order_by("pk").values_list("place", "text")))
        for document in documents_of(study).order_by("pk")  # Of passages that match equally, the earlier is given.
    ]
    shared = SharedStudy(design, _additions(study, with_cases), library, _cases(cases))
    shared.check()
    _refuse_originals(study, shared)
    flagged = study.cases.filter(pk__in=flagged_cases(cases)).order_by("pk").values_list("key", flat=True)
    suspects = [Suspect(key, "Flag", "A reader says that it shows identifiers.") for key in flagged]
    pictures = CaseAttachment.objects.filter(case__in=cases, attachment__kind=Attachment.Kind.PICTURE)
    n_unmasked = pictures.filter(original_sha256="").values("attachment").distinct().count()
    return StudyExport(study, shared, suspects + screen(shared), n_unmasked)


def write_export(
    export: StudyExport,
    file: IO[bytes],
    actor: User | None,
    progress: Progress = lambda done, total: None,
    *,
    despite_findings: bool = False,
) -> str:
    """Returns the SHA-256 of the zip, which both sides log. The file must be open for reading too."""
    if export.suspects and not despite_findings:
        raise Refusal("Nothing was exported. Correct what screening found, or confirm that it may be shared.")
    archive.write(export.shared, file, len(export.suspects), progress)
    sha256, study = checksum_of(file), export.study
    counts = {name: export.shared.counts[name] for name in ("cases", "attachments", "references")}
    audit.record(study, actor, "study.exported", study, **counts, findings=len(export.suspects), sha256=sha256)
    return sha256


def _additions(study: Study, with_cases: bool) -> Additions:
    locked = study.protocol_versions.in_force()
    splitting = Splitting.objects.filter(study=study).values("rule", "stated").first() if with_cases else None
    return Additions(
        conditions=[each for name, each in conditions_of(study).items() if each != BUILT_IN.get(name)],
        mask_rules=[SharedMaskRule(words=rule.words, hide=rule.hide) for rule in study.mask_rules.order_by("pk")],
        # To lock it again after a departure would pass the departure off as planned.
        protocol_locked_at=locked.locked_at if locked and not departures(locked) else None,
        splitting=SharedSplitting.model_validate(splitting) if splitting else None,
    )


def _cases(cases: QuerySet[Case]) -> list[SharedCase]:
    ids = list(cases.order_by("pk").values_list("pk", flat=True))
    patients: dict[str, int] = {}
    records = []
    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH]
        items, attachments = _items(batch), _attachments(batch)
        records += [
            SharedCase(
                key=case.key,
                patient=patients.setdefault(case.patient, len(patients) + 1) if case.patient else None,
                context=case.context,
                metadata=case.metadata,
                split=Case.Split(case.split) if case.split else None,
                random_order=case.random_order,
                attachments=attachments[case.pk],
                items=items[case.pk],
            )
            for case in cases.filter(pk__in=batch).order_by("pk")
        ]
    return records


def _items(case_ids: list[int]) -> dict[int, list[SharedItem]]:
    current = Reference.objects.current().filter(item__case__in=case_ids).with_points()
    references = {reference.item_id: _reference(reference) for reference in current}
    items = Item.objects.filter(case__in=case_ids, accepted=True).order_by("pk")
    columns = SharedItem.model_fields.keys() - {"task", "reference"}
    by_case = defaultdict(list)
    for row in items.values("pk", "case", "task__slug", *columns):
        own = {name: row[name] for name in columns}
        by_case[row["case"]].append(SharedItem(task=row["task__slug"], reference=references.get(row["pk"]), **own))
    return by_case


def _reference(reference: Reference) -> SharedReference:
    return SharedReference(
        values=reference.values,
        key_points=[point.model_copy(update={"drafted_as": ""}) for point in reference.answer.points],
        unknown=reference.unknown,
        certainty=reference.certainty,
        source=Reference.Source(reference.source),
        blind=reference.blind,
    )


def _attachments(case_ids: list[int]) -> dict[int, list[SharedAttachment]]:
    by_case = defaultdict(list)
    for link in CaseAttachment.objects.filter(case__in=case_ids).select_related("calibration"):
        by_case[link.case_id].append(
            SharedAttachment(
                sha256=link.attachment_id, calibration=PaperScale.of(link), masked=bool(link.original_sha256)
            )
        )
    return by_case


def _refuse_originals(study: Study, shared: SharedStudy) -> None:
    """Masking a picture in one case leaves it as it was in any other case that has it."""
    masked = CaseAttachment.objects.filter(case__study=study).exclude(original_sha256="")
    originals = set(masked.values_list("original_sha256", flat=True))
    for case in shared.cases:
        if any(attachment.sha256 in originals for attachment in case.attachments):
            raise Refusal(
                f"Case “{case.key}” has the original of a picture that was masked in another case. "
                "Mask it there too, or exclude the case, and export again."
            )
