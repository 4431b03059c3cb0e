"""Making the image of one attachment. It reads the file store, and nothing else about the case."""

import io
import threading
from dataclasses import dataclass

import numpy as np
from PIL import Image

from annotations.cases import storage
from annotations.cases.models import Attachment
from annotations.ecg.artefacts import spoil
from annotations.ecg.measure import measure
from annotations.ecg.pictures import JPEG, PNG, Picture
from annotations.ecg.recording import Recording
from annotations.ecg.render import USUAL_DPI, as_png, draw_page
from annotations.ecg.sizing import SizeLimit, crop_margins, fit, shrink
from annotations.errors import Refusal
from evaluations.runs.conditions.definition import Header, Look

USUAL_LAYOUT = "3x4"
_PLAUSIBLE_BPM = np.arange(40, 181)
_LEAST_ERROR_BPM, _ERROR_RANGE_BPM = 25, 25
_MISCOUNT_BPM = 8

# A page with artefacts takes tens of megabytes while it is made, and a worker has dozens of threads.
_easels = threading.BoundedSemaphore(3)


@dataclass(frozen=True)
class Drawing:
    picture: Picture
    measured_rate: int | None = None
    printed_rate: int | None = None


def draw(attachment: Attachment, look: Look, limit: SizeLimit) -> Drawing:
    """Artefacts go on the very image that the model gets when clean, so that nothing else differs between the two."""
    if look.width:
        limit = limit.model_copy(update={"width": look.width})
    seed = int(storage.digest(f"{look.seed} {attachment.sha256}".encode())[:16], 16)
    with _easels:
        data = storage.get(attachment.sha256)
        if attachment.is_signal:
            return _of_signal(Recording.from_bytes(data), look, limit, seed)
        original = Picture(data, attachment.media_type, attachment.width, attachment.height)
        return Drawing(_of_picture(original, look, limit, seed))


def true_rate(recording: Recording) -> int:
    """Measured on the ten seconds that are drawn. It never comes from a reference, a read or the file's own header."""
    if (rate := measure(recording).rate_bpm) is None:
        raise Refusal("No heart rate could be measured on this signal, so there is none to print in a header.")
    return round(rate)


def wrong_rate(measured: int, seed: int) -> int:
    """A plausible rate far beyond any tolerance, and not the half or double that a model could reach by miscounting."""
    errors = np.abs(_PLAUSIBLE_BPM - measured)
    miscounted = np.minimum(np.abs(_PLAUSIBLE_BPM - 2 * measured), np.abs(_PLAUSIBLE_BPM - measured / 2))
    usable = (errors >= max(_LEAST_ERROR_BPM, 0.3 * measured)) & (miscounted > _MISCOUNT_BPM)
    usable &= errors <= errors[usable].min() + _ERROR_RANGE_BPM
    return int(np.random.default_rng(seed).choice(_PLAUSIBLE_BPM[usable]))


def _of_signal(recording: Recording, look: Look, limit: SizeLimit, seed: int) -> Drawing:
    measured = printed = None
    if look.header:
        measured = true_rate(recording)
        printed = measured if look.header == Header.TRUE_RATE else wrong_rate(measured, seed)
    page = draw_page(
        recording,
        look.layout or USUAL_LAYOUT,
        look.dpi or USUAL_DPI,
        grid=look.grid,
        header=f"Vent. rate  {printed} bpm" if look.header else "",
        limit=limit,
    )
    if look.artefacts:
        picture = fit(spoil(page, look.artefacts, seed), limit, JPEG)
    elif not limit.takes(picture := Picture(as_png(page), PNG, *page.size)):
        picture = fit(page.convert("RGB"), limit, JPEG)
    return Drawing(picture, measured, printed)


def _of_picture(original: Picture, look: Look, limit: SizeLimit, seed: int) -> Picture:
    whole = Image.open(io.BytesIO(original.data), formats=("PNG", "JPEG"))
    image = crop_margins(whole)
    if look.artefacts:
        return fit(spoil(shrink(image, limit.scale_for(image.size)), look.artefacts, seed), limit, JPEG)
    return original if image is whole and limit.takes(original) else fit(image, limit, original.media_type)
