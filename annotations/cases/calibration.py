"""Giving pictures of ECG paper a scale, so that calipers can measure on them."""

from dataclasses import asdict, dataclass
from typing import Self

from django.db import transaction
from django.db.models import QuerySet

from annotations.accounts.models import User
from annotations.cases.models import Attachment, Calibration, CaseAttachment
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Study

SPEEDS = (12.5, 25, 50, 100)
GAINS = (2.5, 5, 10, 20)

_LARGE_BOX_MM = 5
# A pixel's slip at one end of a shorter span would put every reading out by more than 2%.
_SHORTEST_SPAN_PIXELS = 50
# With less than a pixel to a small box, there was no grid to count.
_LEAST_PIXELS_PER_MM = 1


@dataclass(frozen=True)
class Scale:
    pixels_per_mm: float
    speed: float
    gain: float

    @classmethod
    def from_span(cls, pixels: float, boxes: int, speed: float, gain: float) -> Self:
        """The scale at which this many large boxes are this many pixels long."""
        if pixels < _SHORTEST_SPAN_PIXELS:
            raise Refusal("That distance is too short to give a true scale. Drag across more boxes.")
        pixels_per_mm = pixels / (boxes * _LARGE_BOX_MM)
        if pixels_per_mm < _LEAST_PIXELS_PER_MM:
            raise Refusal(f"{boxes} large boxes cannot fit in that distance. Count the boxes between bold lines.")
        return cls(pixels_per_mm, speed, gain)

    @classmethod
    def of(cls, link: CaseAttachment) -> Self | None:
        stored: Calibration | None = getattr(link, "calibration", None)
        return cls(stored.pixels_per_mm, stored.speed, stored.gain) if stored else None


def same_size(study: Study, picture: Attachment) -> QuerySet[CaseAttachment]:
    """The study's pictures that have this one's width and height, itself among them."""
    return CaseAttachment.objects.filter(
        case__study=study,
        attachment__kind=Attachment.Kind.PICTURE,
        attachment__width=picture.width,
        attachment__height=picture.height,
    )


@transaction.atomic
def calibrate(study: Study, picture: Attachment, scale: Scale, actor: User | None, *, whole_batch: bool = False) -> int:
    """Set or replace the scale of a picture, or of all of its size. Returns how many were calibrated."""
    links = same_size(study, picture) if whole_batch else same_size(study, picture).filter(attachment=picture)
    locked = links.select_for_update(of=["self"], no_key=True).order_by("pk").values_list("pk", flat=True)
    values = asdict(scale)
    made = Calibration.objects.bulk_create(
        [Calibration(link_id=link, **values) for link in locked],
        update_conflicts=True,
        unique_fields=["link"],
        update_fields=list(values),
        batch_size=1000,
    )
    audit.record(study, actor, "picture.calibrated", picture, pictures=len(made), **values)
    return len(made)
