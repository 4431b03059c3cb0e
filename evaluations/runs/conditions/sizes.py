"""How large an image each model gets, and where the models of a study got different ones."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from django.core.cache import cache
from django.db.models import F, QuerySet

from annotations.cases import storage
from annotations.cases.models import Attachment, Case
from annotations.ecg.pictures import Size, SizeLimit
from annotations.ecg.render import USUAL_DPI, usual_size
from annotations.studies.models import Study
from evaluations.llm.messages import Provider
from evaluations.llm.providers import AZURE, TILED, older_limit
from evaluations.runs.conditions.definition import Condition, Look
from evaluations.runs.conditions.images import USUAL_LAYOUT
from evaluations.runs.models import Model, Rendering, Response, Run, RunTask

# Base64 adds a third. This stays under 5 MB an image, the strictest limit that any provider sets.
_IMAGE_BYTES = 3_500_000
STANDARD = SizeLimit(long_side=2576, pixels=3_600_000, image_bytes=_IMAGE_BYTES)
"""The most that every current model takes: Claude's 4,784 patches of 28 by 28 pixels, in any shape.

It depends on no other model, so that runs which are started apart get the same image.
"""
_BEYOND_STANDARD = SizeLimit(long_side=3072, image_bytes=_IMAGE_BYTES)
_ANTHROPIC_LONGEST = 8000
_REMEMBERED_SECONDS = 3600


def limit_of(model: Model, look: Look | None = None) -> SizeLimit:
    """The standard size, unless the model takes less, has a size of its own, or the look sets the resolution."""
    is_claude = model.provider == Provider.ANTHROPIC or "claude" in model.model_id.lower()
    if side := model.max_image_side:
        return SizeLimit(long_side=min(side, _ANTHROPIC_LONGEST) if is_claude else side, image_bytes=_IMAGE_BYTES)
    older = older_limit(model.model_id)
    # A deployment can have any name, and an older model behind it would reject a large image.
    if not older and model.provider in AZURE and not re.search(r"gpt-\d", model.model_id.lower()):
        older = TILED
    if older:
        return older.model_copy(update={"image_bytes": _IMAGE_BYTES})
    return _BEYOND_STANDARD if look and look.dpi and not is_claude else STANDARD


def _in_words(size: Size) -> str:
    return f"{size[0]} × {size[1]}"


@dataclass(frozen=True)
class PlannedSize:
    """The largest image of some cases, as one model would get it and at the standard size."""

    own: Size
    standard: Size

    @property
    def difference(self) -> str:
        return "" if self.own == self.standard else "Smaller" if self.own < self.standard else "Larger"

    def __str__(self) -> str:
        others = f", where current models get {_in_words(self.standard)}" if self.difference else ""
        return f"up to about {_in_words(self.own)} pixels{others}"


def largest_original(cases: QuerySet[Case], condition: Condition) -> Size | None:
    """Before any limit. None if no image is sent."""
    if not condition.image:
        return None
    attachments = Attachment.objects.filter(case_links__case__in=cases)
    pictures = attachments.filter(kind=Attachment.Kind.PICTURE).order_by((F("width") * F("height")).desc())
    sizes: list[Size] = list(pictures.values_list("width", "height")[:1])
    if attachments.filter(kind=Attachment.Kind.SIGNAL).exists():
        sizes.append(usual_size(condition.layout or USUAL_LAYOUT, condition.dpi or USUAL_DPI))
    return max(sizes, key=prod, default=None)


def planned_size(original: Size, look: Look, limit: SizeLimit) -> PlannedSize:
    def fitted(most: SizeLimit) -> Size:
        scale = most.model_copy(update={"width": look.width}).scale_for(original)
        return round(original[0] * scale), round(original[1] * scale)

    return PlannedSize(fitted(limit), fitted(_BEYOND_STANDARD if look.dpi else STANDARD))


@dataclass(frozen=True)
class SizeDifference:
    """That some models got smaller images than others, with the sizes of one such image."""

    condition: str
    models: Sequence[str]
    others: Sequence[str]
    cases: int
    of_cases: int
    size: Size
    others_size: Size

    def __str__(self) -> str:
        return (
            f"Under {self.condition}, {', '.join(self.models)} got smaller images than {', '.join(self.others)} in "
            f"{self.cases:,} of {self.of_cases:,} case{'s' * (self.of_cases != 1)}, such as {_in_words(self.size)} "
            f"pixels against {_in_words(self.others_size)}."
        )


def size_differences(study: Study, task: str = "", *, development: bool = False) -> list[SizeDifference]:
    """Among the runs that count, by the images that were really sent. A blank task is any."""
    counting = RunTask.objects.last_chosen().filter(
        run__study=study, run__development=development, run__imported=False, run__model__kind__in=Model.OUTSIDE
    )
    groups: dict[str, dict[SizeLimit, list[RunTask]]] = defaultdict(lambda: defaultdict(list))
    for each in (counting.filter(task__slug=task) if task else counting).select_related("run__model").order_by("pk"):
        groups[each.run.condition][SizeLimit.model_validate(each.run.settings.get("limit", {}))].append(each)
    found: list[SizeDifference] = []
    for condition, by_limit in sorted(groups.items()):
        if len(by_limit) > 1:
            found += _cached(study, condition, list(by_limit.values()))
    return found


def _cached(study: Study, condition: str, groups: Sequence[Sequence[RunTask]]) -> list[SizeDifference]:
    """Comparing reads every response, and the images of a finished run stay as they are."""
    asked = [each for group in groups for each in group]
    if any(each.run.state != Run.State.FINISHED for each in asked):
        return _compare(study, condition, groups)
    state = [study.cases.count(), *((each.pk, each.run.model.name, each.run.finished_at) for each in asked)]
    key = f"image-sizes:{storage.digest(repr(state).encode())}"
    return cache.get_or_set(key, lambda: _compare(study, condition, groups), _REMEMBERED_SECONDS) or []


def _compare(study: Study, condition: str, groups: Sequence[Sequence[RunTask]]) -> list[SizeDifference]:
    """Each group of runs shares a limit. It is set against the group that it falls short of in the most cases."""
    drawn = Rendering.objects.filter(attachment__case_links__case__study=study).values_list("sha256", "width", "height")
    sizes = {sha256: (width, height) for sha256, width, height in drawn}
    sent = [(sorted({each.run.model.name for each in group}), _sizes_sent(group, sizes)) for group in groups]
    found = []
    for models, own in sent:
        shortfalls = []
        for others, theirs in sent:
            shared = sorted(own.keys() & theirs.keys())
            if smaller := [image for image in shared if own[image] < theirs[image]]:
                counts = (len({case for case, _ in images}) for images in (smaller, shared))
                first = smaller[0]
                shortfalls.append(
                    SizeDifference(condition, models, others, next(counts), next(counts), own[first], theirs[first])
                )
        if shortfalls:
            found.append(max(shortfalls, key=lambda each: (each.cases, each.others_size)))
    return found


def _sizes_sent(group: Sequence[RunTask], sizes: dict[str, Size]) -> dict[tuple[int, int], Size]:
    """By the case and the image's place in it."""
    responses = Response.objects.filter(
        run__in={each.run_id for each in group}, item__task__in={each.task_id for each in group}
    )
    return {
        (case, place): sizes[sha256]
        for case, images in responses.values_list("item__case", "images").distinct()
        for place, sha256 in enumerate(images)
        if sha256 in sizes
    }
