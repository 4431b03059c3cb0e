"""The images that an encoder would be shown, as a zip, for encoders that run elsewhere."""

import zipfile
from collections.abc import Callable, Iterator, Sequence

from annotations.accounts.models import User
from annotations.cases.models import Case
from annotations.ecg.pictures import JPEG
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Study
from annotations.tables.writer import csv_chunks
from evaluations.runs.conditions.catalogue import find_condition
from evaluations.runs.conditions.definition import Condition
from evaluations.runs.conditions.images import images_of_case


def export_images(
    study: Study, condition: str, actor: User | None, progress: Callable[[int, int], None] | None = None
) -> Iterator[bytes]:
    """The zip, piece by piece as the images are drawn. Any refusal comes before the first piece."""
    shown = find_condition(study, condition)
    if not shown.image:
        raise Refusal(f"The condition {condition} has no image to export.")
    cases = study.cases.filter(exclusion="").order_by("pk").only("study", "key")
    if not cases.filter(attachment_links__isnull=False).exists():
        raise Refusal("No case has a signal or picture. Import cases first.")
    audit.record(study, actor, "images.exported", study, condition=condition, cases=len(cases))
    return _pieces(list(cases), shown, progress)


class _Outbox:
    """Takes what zipfile writes. It cannot seek, so zipfile never goes back on what has been sent."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: bytes, /) -> int:
        self._written += data
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass

    def take(self) -> bytes:
        taken, self._written = bytes(self._written), bytearray()
        return taken


def _pieces(
    cases: Sequence[Case], condition: Condition, progress: Callable[[int, int], None] | None
) -> Iterator[bytes]:
    outbox = _Outbox()
    listed: list[dict[str, object]] = []
    with zipfile.ZipFile(outbox, "w") as archive:
        for number, case in enumerate(cases, 1):
            try:
                images, problem = images_of_case(case, condition), "The case has no signal or picture."
            except Refusal as refusal:
                images, problem = [], str(refusal)
            if not images:
                listed.append({"case_id": case.key, "problem": problem})
            for position, image in enumerate(images, 1):
                # An id need not be a valid file name, and may give the answer away.
                name = f"images/{number:06}-{position}.{'jpg' if image.media_type == JPEG else 'png'}"
                archive.writestr(name, image.data)
                listed.append({"case_id": case.key, "file": name, "sha256": image.sha256})
                yield outbox.take()
            if progress:
                progress(number, len(cases))
        archive.writestr("images.csv", b"".join(csv_chunks(("case_id", "file", "sha256", "problem"), listed)))
    yield outbox.take()
