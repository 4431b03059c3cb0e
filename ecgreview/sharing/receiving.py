"""Making a study from the zip of another installation, wholly or not at all."""

import io
import secrets
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import IO

import numpy as np
from django.db import transaction
from django.utils.text import slugify
from PIL import Image

from annotations.accounts.models import User
from annotations.cases import storage
from annotations.cases.attachments import SIGNAL_MEDIA_TYPE
from annotations.cases.changes import gathered, tasks_changed
from annotations.cases.erasure import discard
from annotations.cases.models import Attachment, Calibration, Case, CaseAttachment, Item
from annotations.ecg import limits
from annotations.ecg.pictures import JPEG, PNG
from annotations.ecg.recording import Recording
from annotations.errors import Refusal
from annotations.reads.answers import Answer
from annotations.reads.models import Reference
from annotations.reads.references import store_references
from annotations.studies import audit
from annotations.studies.design import create_study, find_tasks
from annotations.studies.models import Study
from ecgreview.backup.archive import Progress, checksum_of
from ecgreview.erasure import sweep
from ecgreview.sharing import archive
from ecgreview.sharing.records import SharedCase, SharedStudy
from evaluations.encoders.models import Splitting
from evaluations.grading.masking import set_rule
from evaluations.results.glossary import many
from evaluations.results.planning.protocol import lock_protocol
from evaluations.runs.library import add_passages

_BATCH = 500
_LONGEST_LEAD_NAME = 100
_UNREADABLE = (
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    RecursionError,
    SyntaxError,
    OSError,
    struct.error,
    Image.DecompressionBombError,
)


def create_from_zip(
    slug: str, file: IO[bytes], name: str, lead: User | None, progress: Progress = lambda done, total: None
) -> tuple[Study, str]:
    """Returns the study, and what to tell its lead. A blank `slug` is made from the study's name."""
    with archive.opened(file, name) as (shared, content_of):
        slug = slug or slugify(shared.design.name)[:60] or "study"
        with transaction.atomic():  # A rehearsal, so that a taken name is refused before any file is stored.
            _create_design(slug, shared, lead)
            transaction.set_rollback(True)
        sha256, hashes = checksum_of(file), shared.files
        attachments: dict[str, Attachment] = {}
        try:
            for each in hashes:  # Outside the transaction, for which every other writer may have to wait.
                attachments[each] = _attachment(each, content := content_of(each), name)
                storage.put(content)
                progress(len(attachments), len(hashes))
            with gathered():
                study = _create_design(slug, shared, lead)
                Attachment.objects.bulk_create(attachments.values(), _BATCH, ignore_conflicts=True)
                _create_cases(study, shared.cases)
                audit.record(study, lead, "study.received", study, cases=len(shared.cases), sha256=sha256)
                tasks_changed(study)
        except BaseException:
            discard(attachments)
            sweep()
            raise
    counts = shared.counts
    held = ", ".join(many(counts[f"{part}s"], part) for part in ("task", "case", "reference"))
    locked = " Its protocol is locked, as it was at the sender’s." if study.protocol_versions.in_force() else ""
    return study, f"Created {study.slug}: {held}.{locked} The zip’s SHA-256 is {sha256}."


def _create_design(slug: str, shared: SharedStudy, lead: User | None) -> Study:
    study, additions = create_study(slug, shared.design, lead), shared.additions
    # Not `save_condition`: one may reword a task that is gone, or have a name that is built in on this side.
    for condition in additions.conditions:
        definition = condition.model_dump(mode="json", exclude_defaults=True)
        row = study.own_conditions.create(name=condition.name, definition=definition)
        audit.record(study, lead, "condition.saved", row, name=condition.name)
    for document in shared.library:
        add_passages(study, document.name, document.passages, lead)
    for rule in additions.mask_rules:
        set_rule(study, rule.words, lead, hide=rule.hide)
    if splitting := additions.splitting:
        splitting.rule.check()
        Splitting.objects.create(study=study, rule=asdict(splitting.rule), stated=splitting.stated)
    if additions.protocol_locked_at:
        lock_protocol(study, lead)
        # Locking takes the protocol's weight, but the sender may have another for tasks outside the primary outcome.
        study.recall_weight = shared.design.recall_weight
        study.save(update_fields=["recall_weight"])
    return study


def _create_cases(study: Study, records: Sequence[SharedCase]) -> None:
    tasks = {task.slug: task for task in find_tasks(study, ())}
    # Drawn at random, so that no patient who is imported here later can fall together with one of these.
    pseudonyms: Mapping[int, str] = defaultdict(lambda: f"pt-{secrets.token_hex(10)}")
    for start in range(0, len(records), _BATCH):
        cases, links, calibrations, items, references = [], [], [], [], []
        for record in records[start : start + _BATCH]:
            patient = "" if record.patient is None else pseudonyms[record.patient]
            columns = record.model_dump(include={"key", "context", "metadata", "random_order"})
            cases.append(case := Case(study=study, patient=patient, split=record.split or "", **columns))
            for position, attachment in enumerate(record.attachments):
                links.append(link := CaseAttachment(case=case, attachment_id=attachment.sha256, position=position))
                if attachment.masked:  # The original's hash stays with the sender, so one of no file stands in.
                    link.original_sha256 = storage.digest(f"original of {attachment.sha256}".encode())
                if attachment.calibration:
                    calibrations.append((link, attachment.calibration))
            for given in record.items:
                wording = given.model_dump(exclude={"task", "reference"})
                items.append(item := Item(case=case, task=tasks[given.task], **wording))
                if known := given.reference:
                    answer = Answer(known.values, tuple(known.key_points), known.unknown, known.certainty)
                    references.append((Reference(item=item, version=1, source=known.source, blind=known.blind), answer))
        Case.objects.bulk_create(cases)
        CaseAttachment.objects.bulk_create(links)
        Calibration.objects.bulk_create(Calibration(link=link, **asdict(scale)) for link, scale in calibrations)
        Item.objects.bulk_create(items)
        store_references(references)


def _attachment(sha256: str, content: bytes, zip_name: str) -> Attachment:
    """The bytes stay unchanged, since their hash seeds the artefacts. So they must be as an import leaves them."""
    try:
        return _picture(sha256, content) if content.startswith((b"\x89PNG", b"\xff\xd8")) else _signal(sha256, content)
    except Refusal as refusal:
        raise Refusal(f"{zip_name}, file {sha256[:12]}: {refusal}") from refusal
    except _UNREADABLE as error:
        raise Refusal(f"{zip_name} is damaged: its file {sha256[:12]} is no readable ECG or picture.") from error


def _picture(sha256: str, content: bytes) -> Attachment:
    with Image.open(io.BytesIO(content), formats=("PNG", "JPEG")) as image:
        limits.check_pixels(*image.size)
        image.load()
        if image.mode not in ("L", "RGB") or any(not str(key).startswith("jfif") for key in image.info):
            raise Refusal("The picture has metadata or transparency, so it is not as ecgreview exported it.")
        return Attachment(
            sha256, Attachment.Kind.PICTURE, PNG if image.format == "PNG" else JPEG, image.width, image.height
        )


def _signal(sha256: str, content: bytes) -> Attachment:
    limits.check_signal(1, len(content) // 2 - limits.MB)  # Before it is decoded to four times its size.
    recording = Recording.from_bytes(content)
    limits.check_rate(recording.rate_hz)
    limits.check_signal(len(recording.leads), recording.n_samples, recording.rate_hz)
    named = all(isinstance(lead, str) and 0 < len(lead) <= _LONGEST_LEAD_NAME for lead in recording.leads)
    samples = np.stack(list(recording.leads.values()))
    if not named or np.isinf(samples).any() or np.isnan(samples).all():
        raise ValueError("not a recording")
    return Attachment(sha256, Attachment.Kind.SIGNAL, SIGNAL_MEDIA_TYPE)
