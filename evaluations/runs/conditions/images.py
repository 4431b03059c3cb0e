"""The images of a case under a condition. Each is made once and kept in the file store."""

import json
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db import IntegrityError
from django.db.models import FilteredRelation, Q

from annotations.cases import storage
from annotations.cases.erasure import discard
from annotations.cases.models import Attachment, Case, CaseAttachment
from annotations.ecg.sizing import SizeLimit
from annotations.errors import Refusal
from annotations.studies.models import Study
from evaluations.llm.messages import Image
from evaluations.runs.conditions.definition import Condition, Look
from evaluations.runs.conditions.drawing import draw
from evaluations.runs.conditions.limits import REQUEST_BYTES
from evaluations.runs.models import Rendering

_NO_LIMIT = SizeLimit()
# Threads that want the same image share a lock, so one draws it while the others wait.
_locks = [threading.Lock() for _ in range(256)]


@dataclass(frozen=True)
class KeptImage(Image):
    sha256: str
    width: int
    height: int


@dataclass(frozen=True)
class PrintedRate:
    printed: int
    measured: int


def images_of_case(case: Case, condition: Condition, limit: SizeLimit = _NO_LIMIT) -> list[KeptImage]:
    """In the order of the case's attachments. Call it outside a transaction: the first time, it draws."""
    if not condition.image:
        return []
    links = CaseAttachment.objects.filter(case=case.pk).select_related("attachment")
    attachments = [link.attachment for link in links]
    if condition.needs_signal and not any(attachment.is_signal for attachment in attachments):
        raise Refusal(f"The condition {condition.name} does not apply to this case, which has no signal to draw.")
    images = [image_of(attachment, condition.look, limit) for attachment in attachments]
    if _too_heavy(images, limit):
        shared = limit.model_copy(update={"image_bytes": REQUEST_BYTES // len(images)})
        return [image_of(attachment, condition.look, shared) for attachment in attachments]
    return images


def images_in_store(case_ids: Collection[int], condition: Condition, limit: SizeLimit) -> dict[int, list[KeptImage]]:
    """`images_of_case` for many cases in one query. It leaves out those that need drawing, refusing or squeezing."""
    if not condition.image:
        return {case_id: [] for case_id in case_ids}
    same_recipe = Q(attachment__renderings__recipe=_recipe(condition.look, limit))
    links = CaseAttachment.objects.filter(case__in=case_ids).annotate(
        kept=FilteredRelation("attachment__renderings", condition=same_recipe)
    )
    columns = ("case", "attachment__kind", "kept__media_type", "kept__sha256", "kept__width", "kept__height")
    rows: dict[int, list[tuple[Any, ...]]] = {case_id: [] for case_id in case_ids}
    for case_id, *row in links.values_list(*columns):
        rows[case_id].append(tuple(row))
    found = {}
    for case_id, kept in rows.items():
        refused = condition.needs_signal and not any(kind == Attachment.Kind.SIGNAL for kind, *_ in kept)
        if refused or not all(sha256 for _, _, sha256, *_ in kept):
            continue
        with suppress(Refusal):  # A missing file fails its own case, later, and not the batch.
            images = [KeptImage(storage.get(sha256), media, sha256, *size) for _, media, sha256, *size in kept]
            if not _too_heavy(images, limit):
                found[case_id] = images
    return found


def image_of(attachment: Attachment, look: Look, limit: SizeLimit = _NO_LIMIT) -> KeptImage:
    recipe = _recipe(look, limit)
    kept = Rendering.objects.filter(attachment=attachment.pk, recipe=recipe)
    if (rendering := next(iter(kept), None)) is None:
        with _locks[hash((attachment.pk, recipe)) % len(_locks)]:
            rendering = kept.all().first() or _render(attachment, look, limit, recipe)
    data = storage.get(rendering.sha256)
    return KeptImage(data, rendering.media_type, rendering.sha256, rendering.width, rendering.height)


def printed_rates(study: Study) -> dict[str, PrintedRate]:
    """By the hash that `Response.images` holds, the rate in each header and the rate that the signal really has."""
    headed = Rendering.objects.filter(~Q(printed_rate=None), attachment__case_links__case__study=study)
    rows = headed.values_list("sha256", "printed_rate", "measured_rate")
    return {sha256: PrintedRate(printed, measured) for sha256, printed, measured in rows if printed and measured}


def _recipe(look: Look, limit: SizeLimit) -> str:
    settings = [each.model_dump(mode="json", exclude_defaults=True) for each in (look, limit)]
    return storage.digest(json.dumps(settings, sort_keys=True).encode())


def _too_heavy(images: list[KeptImage], limit: SizeLimit) -> bool:
    return limit.image_bytes is not None and sum(len(image.data) for image in images) > REQUEST_BYTES


def _render(attachment: Attachment, look: Look, limit: SizeLimit, recipe: str) -> Rendering:
    drawing = draw(attachment, look, limit)
    picture = drawing.picture
    sha256 = storage.put(picture.data)
    made = {
        "sha256": sha256,
        "media_type": picture.media_type,
        "width": picture.width,
        "height": picture.height,
        "measured_rate": drawing.measured_rate,
        "printed_rate": drawing.printed_rate,
    }
    try:
        rendering, _ = Rendering.objects.get_or_create(attachment=attachment, recipe=recipe, defaults=made)
    except IntegrityError:
        discard([sha256])
        raise Refusal("This case has just been erased, or its picture masked.") from None
    if rendering.sha256 != sha256:  # A machine with other libraries was first.
        discard([sha256])
    return rendering
