"""Grouping pictures by shape. Pictures of one layout have one shape, whatever resolution they were scanned at."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from annotations.cases.models import Attachment, CaseAttachment
from annotations.studies.models import Study

# Scans of one paper size differ by a few pixels. A4 and US Letter differ by 9%.
_TOLERANCE = 1.02


@dataclass
class Shape:
    width: int
    height: int
    link_ids: list[int] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.width}x{self.height}"

    def fits(self, width: int, height: int) -> bool:
        return 1 / _TOLERANCE <= width * self.height / (height * self.width) <= _TOLERANCE


def shapes_of(study: Study, case_ids: Sequence[int]) -> list[Shape]:
    """The pictures of these cases, in that order, by shape. The commonest shape comes first."""
    order = {case_id: n for n, case_id in enumerate(case_ids)}
    pictures = CaseAttachment.objects.filter(case__study=study, attachment__kind=Attachment.Kind.PICTURE)
    rows = pictures.values_list("case", "pk", "attachment__width", "attachment__height")
    shapes: list[Shape] = []
    for _, link_id, width, height in sorted((row for row in rows if row[0] in order), key=lambda row: order[row[0]]):
        shape = next((shape for shape in shapes if shape.fits(width, height)), None)
        if shape is None:
            shapes.append(shape := Shape(width, height))
        shape.link_ids.append(link_id)
    return sorted(shapes, key=lambda shape: -len(shape.link_ids))
