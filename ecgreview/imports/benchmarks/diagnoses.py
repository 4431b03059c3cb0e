"""The diagnoses of the PhysioNet Challenge sources, and eight-option questions about them.

In diagnoses.csv, `codes` (SNOMED CT) and `sources` follow the organisers' mapping (BSD-2-Clause, copyright 2020, 2021
PhysioNet/Computing in Cardiology Challenges). The wording is ours, and so is `kin`, which is model-labelled: diagnoses
that share a word there imply or overlap one another.
"""

import csv
import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from annotations.studies.definitions import Option

OPTIONS_PER_QUESTION = 8

_SINUS_RHYTHM = "426783006"


@dataclass(frozen=True)
class Diagnosis:
    name: str
    synonyms: tuple[str, ...]
    codes: frozenset[str]
    sources: frozenset[str]
    kin: frozenset[str]

    @property
    def option(self) -> Option:
        return Option(value=self.name, synonyms=self.synonyms)


@cache
def diagnoses_of(source: str) -> tuple[Diagnosis, ...]:
    """Those that this source's cardiologists used. Of the others its records say nothing, present or absent."""
    with Path(__file__).with_name("diagnoses.csv").open(encoding="utf-8", newline="") as file:
        every = [
            Diagnosis(
                row["name"],
                tuple(filter(None, row["synonyms"].split(";"))),
                *(frozenset(row[column].split()) for column in ("codes", "sources", "kin")),
            )
            for row in csv.DictReader(file)
        ]
    return tuple(diagnosis for diagnosis in every if source in diagnosis.sources)


def ruled_out(source: str, true: Collection[Diagnosis]) -> list[Diagnosis]:
    """What a record with these diagnoses does not show.

    Lacking the label is not enough: sinus bradycardia is also bradycardia, and sinus rhythm often goes without saying.
    """
    kin = {word for diagnosis in true for word in diagnosis.kin}
    return [
        diagnosis
        for diagnosis in diagnoses_of(source)
        if diagnosis.kin.isdisjoint(kin) and (_SINUS_RHYTHM not in diagnosis.codes or "not-sinus" in kin)
    ]


def draw_question(true: Collection[str], false: Collection[str], seed: str) -> tuple[str, list[str]] | None:
    """One true option, and it among seven false ones, or None if there are too few.

    The draw is by hash, because `random` does not promise the same sample in every version of Python.
    """

    def shuffled(names: Collection[str], purpose: str) -> list[str]:
        return sorted(names, key=lambda name: hashlib.sha256(f"{seed}/{purpose}/{name}".encode()).digest())

    if not true or len(false) < OPTIONS_PER_QUESTION - 1:
        return None
    right = shuffled(true, "right")[0]
    return right, shuffled([right, *shuffled(false, "wrong")[: OPTIONS_PER_QUESTION - 1]], "order")
