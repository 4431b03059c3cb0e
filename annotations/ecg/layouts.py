"""Where each lead sits on ECG paper. The image renderer and the browser's viewer both draw from this."""

from dataclasses import dataclass

from annotations.ecg.recording import STANDARD_LEADS

PAGE_SECONDS = 10
PAPER_SPEED_MM_PER_S = 25
GAIN_MM_PER_MV = 10


@dataclass(frozen=True)
class Layout:
    """Each row spans the page's ten seconds, shared equally among its leads in turn. `-aVR` is aVR inverted."""

    title: str
    rows: tuple[tuple[str, ...], ...]
    row_height_mm: int
    has_rhythm_strip: bool = False
    """Whether the last row is a rhythm strip, whose lead a reader may change."""


LAYOUTS = {
    "3x4": Layout(
        "3 × 4 + rhythm",
        (("I", "aVR", "V1", "V4"), ("II", "aVL", "V2", "V5"), ("III", "aVF", "V3", "V6"), ("II",)),
        row_height_mm=35,
        has_rhythm_strip=True,
    ),
    "6x2": Layout("6 × 2", tuple(zip(STANDARD_LEADS[:6], STANDARD_LEADS[6:], strict=True)), row_height_mm=25),
    "12x1": Layout("12 × 1", tuple((lead,) for lead in STANDARD_LEADS), row_height_mm=20),
    "cabrera": Layout(
        "Cabrera",
        tuple(zip(("aVL", "I", "-aVR", "II", "aVF", "III"), STANDARD_LEADS[6:], strict=True)),
        row_height_mm=25,
    ),
}
