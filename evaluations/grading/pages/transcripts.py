"""A response as a grader reads it: its Markdown rendered, and a dialogue's answers under their questions."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from django.utils.safestring import SafeString

from annotations.cases.models import Item
from annotations.studies.templatetags.markup import markdown

_HAN, _KANA = re.compile("[\u4e00-\u9fff]"), re.compile("[\u3040-\u30ff]")


@dataclass(frozen=True)
class Passage:
    question: str
    """Blank unless the item is a dialogue."""
    answer: SafeString | None
    """None for a turn that got no answer."""


@dataclass(frozen=True)
class Transcript:
    text: str
    item: Item
    mask: Callable[[str], str] = str

    @cached_property
    def passages(self) -> list[Passage]:
        text = self.mask(self.text)
        turns = [("", text)]
        if self.item.turns and text.startswith(_heading(1)):
            questions = [self.item.question or self.item.task.prompt, *self.item.turns]
            turns = list(zip(questions, _answers(text, len(questions)), strict=True))
        return [Passage(question, markdown(answer) if answer.strip() else None) for question, answer in turns]

    @property
    def is_chinese(self) -> bool:
        """Unless it is told, a browser may draw the characters in their Japanese forms."""
        return bool(_HAN.search(self.text)) and not _KANA.search(self.text)

    def contains(self, quote: str) -> bool:
        """Whether the words are on the screen. Browsers differ in the spaces that they put between blocks."""
        shown = html.unescape(re.sub("<[^>]*>", "", "".join(passage.answer or "" for passage in self.passages)))
        return "".join(quote.split()) in "".join(shown.split())


def _heading(turn: int) -> str:
    return f"### Turn {turn}\n"


def _answers(text: str, turns: int) -> list[str]:
    """Undoes `join_turns`. A dialogue that broke off has blanks at its end."""
    answers, rest = [], f"{text}\n".removeprefix(_heading(1))
    for following in range(2, turns + 1):
        answer, _, rest = rest.partition(f"\n{_heading(following)}")
        answers.append(answer)
    return [*answers, rest]
