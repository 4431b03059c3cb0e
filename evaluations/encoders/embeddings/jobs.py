"""Computing what a set lacks. Each batch is committed, so the work goes on from there after any interruption."""

import io
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

import numpy as np
from celery import shared_task
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from PIL import Image

from annotations.cases import storage
from annotations.cases.models import Case
from annotations.ecg.recording import Recording
from annotations.errors import Refusal
from annotations.work import leases, workers
from annotations.work.models import Job, LeasedQuerySet
from annotations.work.outages import cause_of_failure
from evaluations.encoders.embeddings import hugging_face, random_weights
from evaluations.encoders.embeddings.stored import Floats, inputs_of, to_bytes
from evaluations.encoders.inputs import report_new_vectors
from evaluations.encoders.models import Embedding, EmbeddingSet
from evaluations.runs.conditions.catalogue import find_condition
from evaluations.runs.conditions.images import images_of_case

Progress = Callable[[int, int | None], None]
State, Source = EmbeddingSet.State, EmbeddingSet.Source
_Job = TypeVar("_Job", bound=Job)

_BATCH = 16
_WAIT_SECONDS = 0.5

logger = logging.getLogger(__name__)


@shared_task  # type: ignore[untyped-decorator]
def compute_embeddings(set_id: int) -> None:
    try:
        work_on(set_id)
    finally:
        connection.close()


def sweep() -> None:
    """Wake the sets that nobody is working on."""
    for set_id in waiting().unheld().values_list("pk", flat=True):
        workers.wake(compute_embeddings, set_id)


def waiting() -> LeasedQuerySet[EmbeddingSet]:
    return EmbeddingSet.objects.filter(state__in=EmbeddingSet.ACTIVE)


def complete(embeddings: EmbeddingSet, progress: Progress | None = None) -> None:
    """Do the set's work here, or wait for whoever is doing it. It returns early only if this worker is stopping."""
    while not workers.stopping.is_set():
        worked = work_on(embeddings.pk, progress)
        try:
            embeddings.refresh_from_db()
        except EmbeddingSet.DoesNotExist:
            raise Refusal(f"The embeddings of {embeddings} have been removed.") from None
        if progress:
            progress(embeddings.done, embeddings.total)
        if embeddings.state == State.FAILED:
            raise Refusal(embeddings.error)
        if not embeddings.is_active:
            return
        if not worked:
            time.sleep(_WAIT_SECONDS)


def work_on(set_id: int, progress: Progress | None = None) -> bool:
    """False if the set has no work, or someone else holds it."""
    if workers.stopping.is_set() or not (embeddings := leases.claim(waiting().filter(pk=set_id))):
        return False
    with attempting(embeddings) as running:
        if _Computation(embeddings).run(progress):
            with transaction.atomic():
                running.update(state=State.DONE, finished_at=timezone.now())
                report_new_vectors(embeddings)
    return True


@contextmanager
def attempting(job: _Job) -> Iterator[QuerySet[_Job]]:
    """Hold a claimed job, and fail it on any error. Yields its row, for as long as that is still running."""
    held = leases.still_held(job)
    held.filter(state__in=Job.ACTIVE).update(state=State.RUNNING)
    running = held.filter(state=State.RUNNING)
    try:
        with leases.renewing(job):
            yield running
    except Refusal as refusal:
        running.update(state=State.FAILED, error=str(refusal), finished_at=timezone.now())
    except Exception as error:  # Left running, the job would be claimed and fail again for ever.
        logger.exception("The work on %s %s failed", job._meta.verbose_name, job.pk)
        running.update(state=State.FAILED, error=cause_of_failure(error), finished_at=timezone.now())
    finally:
        held.update(lease_until=None, lease_token=None)


class _Computation:
    def __init__(self, embeddings: EmbeddingSet) -> None:
        self.embeddings = embeddings
        self.condition = find_condition(embeddings.study, embeddings.condition)
        self.held = leases.still_held(embeddings)

    def run(self, progress: Progress | None) -> bool:
        """Whether it got to the end."""
        today = inputs_of(self.embeddings)
        tried = dict(self.embeddings.embeddings.values_list("case", "inputs"))
        lacking = sorted(case_id for case_id, inputs in today.items() if tried.get(case_id) != inputs)
        done = len(today) - len(lacking)
        self.held.update(done=done, total=len(today))
        for start in range(0, len(lacking), _BATCH):
            if progress:
                progress(done, len(today))
            batch = lacking[start : start + _BATCH]
            done += len(batch)
            if workers.stopping.is_set() or not self._store_batch(self._encode(batch, today), done):
                return False
        if self.embeddings.source == Source.HUGGING_FACE:
            self._encode_texts()
        return True

    @cached_property
    def _pretrained(self) -> hugging_face.Encoder:
        encoder = hugging_face.Encoder(self.embeddings.checkpoint)
        namesakes = self.embeddings.study.embedding_sets.filter(name=self.embeddings.name)
        if namesakes.exclude(weights_sha256__in=("", encoder.weights_sha256)).exists():
            raise Refusal(
                f"The weights of {self.embeddings.checkpoint} have changed since these embeddings were begun, "
                "and the two cannot be mixed. Compute them under another name."
            )
        self.held.update(weights_sha256=encoder.weights_sha256)
        return encoder

    def _encode(self, case_ids: Sequence[int], inputs: dict[int, str]) -> list[Embedding]:
        rows = []
        for case in Case.objects.filter(pk__in=case_ids).order_by("pk"):
            row = Embedding(embedding_set=self.embeddings, case=case, inputs=inputs[case.pk], vector=b"")
            rows.append(row)
            try:
                files = self._files_of(case)
            except Refusal as refusal:
                row.fault = str(refusal)
                continue
            vector = self._vectors(files).mean(axis=0)
            if np.isfinite(vector).all():
                row.vector, self.embeddings.dimensions = to_bytes(vector), len(vector)
            else:
                row.fault = "The encoder gave values that are not numbers."
        return rows

    def _files_of(self, case: Case) -> list[bytes]:
        if self.embeddings.source == Source.RANDOM_SIGNAL:
            files = [storage.get(attachment.sha256) for attachment in case.attachments() if attachment.is_signal]
        else:
            files = [image.data for image in images_of_case(case, self.condition)]
        if not files:
            raise Refusal("The case has nothing to encode under this condition.")
        return files

    def _vectors(self, files: Sequence[bytes]) -> Floats:
        if self.embeddings.source == Source.RANDOM_SIGNAL:
            return np.stack([random_weights.encode_signal(Recording.from_bytes(file)) for file in files])
        images = (Image.open(io.BytesIO(file), formats=("PNG", "JPEG")) for file in files)
        if self.embeddings.source == Source.RANDOM:
            return np.stack([random_weights.encode_image(image) for image in images])
        return np.stack([self._pretrained.encode_image(image) for image in images])

    @transaction.atomic
    def _store_batch(self, rows: Sequence[Embedding], done: int) -> bool:
        """False if the set has been removed, or another worker has taken it over."""
        if not self.held.update(done=done, dimensions=self.embeddings.dimensions):
            return False
        # Locked, so that a case is erased either before this or with its new embedding.
        cases = Case.objects.select_for_update(no_key=True).filter(pk__in=[row.case_id for row in rows])
        present = set(cases.order_by("pk").values_list("pk", flat=True))
        self.embeddings.embeddings.filter(case__in=present).delete()
        Embedding.objects.bulk_create(row for row in rows if row.case_id in present)
        return True

    def _encode_texts(self) -> None:
        lacking = self.embeddings.texts.filter(vector=None)
        try:
            for description in set(lacking.values_list("description", flat=True)):
                lacking.filter(description=description).update(
                    vector=to_bytes(self._pretrained.encode_text(description))
                )
        except Refusal as refusal:  # The cases' embeddings are none the worse for it.
            self.held.update(error=str(refusal))
