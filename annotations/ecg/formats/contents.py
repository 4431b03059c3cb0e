"""What every format's reader is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from annotations.ecg.channels import Channel
from annotations.ecg.patients import Patient
from annotations.ecg.pictures import Picture
from annotations.errors import Refusal


@dataclass(frozen=True)
class FilePart:
    """A file, the position of the wanted part in it, and the folder that paths inside it may not leave."""

    path: Path
    index: int
    root: Path


@dataclass(frozen=True)
class Contents:
    body: Sequence[Channel] | Picture
    patient: Patient = field(default_factory=Patient)
    notes: dict[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()


class Damaged(Refusal):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The file is damaged or incomplete ({cause}); export or copy it again.")


class NoRhythmStrip(Refusal):
    def __init__(self) -> None:
        super().__init__("The file holds no rhythm strip, at most an averaged beat; export it with the full waveforms.")
