"""The names and codes of ECG leads, and the arithmetic that ties the limb leads together."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np

from annotations.ecg.recording import STANDARD_LEADS, Samples

EXTRA_LEADS = ("V3R", "V4R", "V5R", "V6R", "V7", "V8", "V9")
INVERTED_AVR = "-aVR"

# Each limb lead as multiples of I and II (Einthoven and Goldberger).
LIMB_LEADS = {"I": (1, 0), "II": (0, 1), "III": (-1, 1), "aVR": (-0.5, -0.5), "aVL": (1, -0.5), "aVF": (-0.5, 1)}

# SCP-ECG's lead numbers, which ISO/IEEE 11073 and DICOM share.
LEAD_CODES = {
    **dict(enumerate(("I", "II", "V1", "V2", "V3", "V4", "V5", "V6", "V7"), start=1)),
    **dict(enumerate(("V3R", "V4R", "V5R", "V6R"), start=11)),
    **dict(enumerate(("III", "aVR", "aVL", "aVF", INVERTED_AVR, "V8", "V9"), start=61)),
}

_NAMES = {lead.upper(): lead for lead in (*STANDARD_LEADS, *EXTRA_LEADS)} | {
    **{prefix + lead: lead for prefix in ("D", "ML") for lead in ("I", "II", "III")},
    **dict.fromkeys(("NEGAVR", "AVRNEG"), INVERTED_AVR),
}
# These also name EEG electrodes and numbered channels, so they count only beside an unmistakable limb lead.
_DOUBTFUL_NAMES = {"D1": "I", "D2": "II", "D3": "III"} | {f"C{n}": f"V{n}" for n in range(1, 7)}
_FILLER = re.compile(r"\(.*?\)|\[.*?\]|MDC|E[CK]G|LEAD|ABLEITUNG|D[EÉ]RIVA(?:TION|CI[OÓ]N|ZIONE|ÇÃO)|导联|[\W_]")


@lru_cache(maxsize=1024)
def _bare(label: str) -> str:
    text = unicodedata.normalize("NFKC", label[:100]).upper()
    return _FILLER.sub("", re.sub(r"(?<![^\s_])[-−–]\s*AVR", "NEGAVR", text))


def lead_named(label: str) -> str | None:
    """The lead that a label such as `AVR`, `ECG II`, `DIII` or `Lead I (Einthoven)` stands for."""
    return _NAMES.get(_bare(label))


def leads_named(labels: Sequence[str]) -> list[str | None]:
    """The lead that each of one recording's labels stands for."""
    names = [lead_named(label) for label in labels]
    if not LIMB_LEADS.keys() & names and "V10" in map(_bare, labels):
        return [None] * len(labels)  # R calls unnamed columns V1, V2 and so on.
    if "aVF" not in names:
        return names
    return [name or _DOUBTFUL_NAMES.get(_bare(label)) for name, label in zip(names, labels, strict=True)]


def limb_lead_from(leads: dict[str, Samples], pair: tuple[str, str], wanted: str) -> Samples:
    """Any limb lead, computed from any two."""
    (a, b), (c, d), (x, y) = LIMB_LEADS[pair[0]], LIMB_LEADS[pair[1]], LIMB_LEADS[wanted]
    determinant = a * d - b * c
    return leads[pair[0]] * ((x * d - y * c) / determinant) + leads[pair[1]] * ((a * y - b * x) / determinant)


def completed(leads: dict[str, Samples]) -> dict[str, Samples]:
    """The leads in standard order, with the missing limb leads derived where two were recorded together."""
    known = dict(leads)
    if INVERTED_AVR in known:
        known.setdefault("aVR", -known[INVERTED_AVR])
    recorded = [name for name in LIMB_LEADS if name in known]
    absent = [name for name in LIMB_LEADS if name not in known]
    for pair in combinations(recorded, 2) if absent else ():
        if np.isfinite(known[pair[0]] + known[pair[1]]).any():
            known |= {name: limb_lead_from(known, pair, name) for name in absent}
            break
    return {name: known[name] for name in (*STANDARD_LEADS, *EXTRA_LEADS) if name in known}
