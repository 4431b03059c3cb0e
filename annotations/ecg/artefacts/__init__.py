"""What happens to a page between the printer and the model: wear, then a camera or scanner, then compression."""

from collections.abc import Callable, Mapping
from enum import StrEnum

import numpy as np
from PIL import Image

from annotations.ecg.artefacts import camera, paper
from annotations.ecg.artefacts.sheet import Sheet


class Artefact(StrEnum):
    """In the order in which they befall a page."""

    TINT = "tint"
    WRINKLES = "wrinkles"
    CREASES = "creases"
    PERSPECTIVE = "perspective"
    ROTATION = "rotation"
    SHADOW = "shadow"
    BLUR = "blur"
    NOISE = "noise"
    JPEG = "jpeg"


class Strength(StrEnum):
    MILD = "mild"
    MODERATE = "moderate"
    SEVERE = "severe"


# Each step takes 0, 1 or 2 for the strength.
_STEPS: dict[Artefact, Callable[[Sheet, int, np.random.Generator], None]] = {
    Artefact.TINT: paper.tint,
    Artefact.WRINKLES: paper.wrinkle,
    Artefact.CREASES: paper.crease,
    Artefact.PERSPECTIVE: camera.tilt,
    Artefact.ROTATION: camera.rotate,
    Artefact.SHADOW: camera.shade,
    Artefact.BLUR: camera.blur,
    Artefact.NOISE: camera.add_noise,
    Artefact.JPEG: camera.compress,
}


def spoil(image: Image.Image, artefacts: Mapping[Artefact, Strength], seed: int) -> Image.Image:
    """The same arguments give the same pixels. Each artefact draws its own numbers, so adding one moves no other."""
    sheet = Sheet(image.convert("RGB"))
    for place, (artefact, step) in enumerate(_STEPS.items()):
        if artefact in artefacts:
            step(sheet, list(Strength).index(artefacts[artefact]), np.random.default_rng([seed, place]))
    return sheet.develop()
