"""The records of ECGBench's question files, in each of the shapes they are published in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Self

from annotations.errors import Refusal
from ecgreview.imports.benchmarks.sniffing import folded
from ecgreview.imports.benchmarks.wording import lettered_options, listed_options

# Each subset's label set. The report subset comes first, because its name holds the next one's.
SUBSETS = {
    "ptb-test-report": "ptbxl-report",
    "ptb-test": "ptbxl-super",
    "code15-test": "code15",
    "ecgqa-test": "ecgqa",
    "cpsc-test": "cpsc",
    "csn-test": "csn",
    "g12-test": "g12",
    "mmmu-ecg": "mmmu-ecg",
    "arena": "arena",
}

_IMAGE_TOKEN = re.compile(r"\A\s*<image>\s*|\s*<image>\s*\Z")


@dataclass(frozen=True)
class Turn:
    """ECG-QA's answers are lists. Every other is a list of one."""

    question: str
    answers: list[str]

    @property
    def answer(self) -> str:
        return ";".join(self.answers)


@dataclass(frozen=True)
class Question:
    id: str
    image: str
    turns: list[Turn]

    @classmethod
    def from_record(cls, values: Mapping[str, Any]) -> Self:
        question = cls(id_of(values), image_of(values), turns_of(values))
        if not (question.id and question.image and question.turns and all(turn.question for turn in question.turns)):
            raise Refusal("It needs an id, an image, and conversations that hold a question and its answer.")
        return question

    @property
    def label_set(self) -> str:
        """The subset that it looks like one of, or nothing."""
        text, names = self.turns[0].question, f"{self.id} {self.image}".lower()
        lettered = lettered_options(text)
        signs = {
            "arena": len(self.turns) > 1,
            "csn": lettered and re.search(r"csn|js\d{5}", names),
            "g12": lettered and re.search(r"g12|(?<![a-z\d])e\d{5}", names),
            "mmmu-ecg": lettered and (len(lettered) < 8 or "mmmu" in names),
            "ptbxl-super": "STTC" in text,
            "code15": "1dAVb" in text,
            "cpsc": "I-AVB" in text,
            "ecgqa": not lettered and listed_options(text),
            "ptbxl-report": "ptb" in names and "report" in f"{names} {text}".lower(),
        }
        return next((label_set for label_set, fits in signs.items() if fits), "")


def label_set_named(file_name: str) -> str:
    name = PurePosixPath(file_name).name.lower().replace("_", "-")
    return next((label_set for subset, label_set in SUBSETS.items() if subset in name), "")


def id_of(values: Mapping[str, Any]) -> str:
    stated = (values.get(key) for key in ("questionid", "id", "no"))
    return next((str(value).strip() for value in stated if isinstance(value, str | int)), "")


def image_of(values: Mapping[str, Any]) -> str:
    stated = (values.get(key) for key in ("imagepath", "image"))
    return next((value.strip().replace("\\", "/") for value in stated if isinstance(value, str) and value), "")


def turns_of(values: Mapping[str, Any]) -> list[Turn]:
    stated = values.get("conversations") or values.get("conversation") or values.get("goldenconvs")
    if not isinstance(stated, list) or not all(isinstance(message, dict) for message in stated):
        return []
    messages = [folded(message) for message in stated]
    if all(message.get("question") for message in messages):
        pairs = [(message["question"], message.get("answer")) for message in messages]
    else:
        said = [message.get("value") for message in messages]
        pairs = list(zip(said[::2], [*said[1::2], None], strict=False))
    return [Turn(without_image_token("".join(_texts(question))), _texts(answer)) for question, answer in pairs]


def without_image_token(question: str) -> str:
    return _IMAGE_TOKEN.sub("", question)


def _texts(value: object) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each not in (None, "")]
