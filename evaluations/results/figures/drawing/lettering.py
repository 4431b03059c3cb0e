"""Fonts that have the characters of a figure, and the width and line breaks of its texts."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font, LoadFlags

_LATIN = "DejaVu Sans"
"""It comes with Matplotlib, so that most figures are the same on every machine."""
_CHINESE = (
    *("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "PingFang SC", "Hiragino Sans GB"),
    *("Microsoft YaHei", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "SimHei", "Arial Unicode MS"),
)
_BOX = "□"
_WIDE = "\u2e80-\ud7ff\uf900-\uffef"
# A line may end after a space or a joining mark, or between two ideographs.
_WORD = re.compile(rf"[{_WIDE}][，。、；：）]? *|[^{_WIDE}]+?(?:[ /_-]+|$|(?=[{_WIDE}]))")

# A font without a bold face serves for bold text too, which is not worth a line in the log each time.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


class Lettering:
    def __init__(self) -> None:
        self.lacking: set[str] = set()
        """The characters asked for that no font has."""

    def legible(self, text: str) -> str:
        """On one line, with a box for each character that cannot be drawn."""
        kept = [each for each in " ".join(text.split()) if unicodedata.category(each) not in ("Cc", "Cf", "Cs")]
        self.lacking.update(each for each in kept if not _family_with(each))
        return "".join(_BOX if each in self.lacking else each for each in kept)

    def font(self, text: str, size: float, bold: bool = False) -> FontProperties:
        others = {_family_with(each) for each in text if each != "\n"} - {_LATIN, ""}
        families = [_LATIN, *sorted(others, key=_preference)]
        return FontProperties(family=families, weight=700 if bold else 400, size=size)

    def width(self, text: str, size: float, bold: bool = False) -> float:
        return size * sum(_advance(each, bold) for each in self.legible(text))

    def words(self, text: str) -> list[str]:
        return _WORD.findall(self.legible(text))

    def wrap(self, text: str, width: float, size: float, bold: bool = False) -> list[str]:
        """Nothing is cut off, since two long names may differ only at their ends."""
        lines = [""]
        for word in self.words(text):
            for piece in word if self.width(word, size, bold) > width else [word]:
                if lines[-1] and self.width(lines[-1] + piece, size, bold) > width:
                    lines.append("")
                lines[-1] += piece
        return [each.strip() for each in lines]


@cache
def _advance(character: str, bold: bool) -> float:
    """As a share of the font's size."""
    face = _face(_family_with(character), bold)
    face.set_size(100, 72)
    return face.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100


@cache
def _family_with(character: str) -> str:
    """Blank if there is none."""
    return next((family for family in _families() if _face(family).get_char_index(ord(character))), "")


def _families() -> Iterator[str]:
    yield _LATIN
    yield from _installed()


@cache
def _installed() -> list[str]:
    """Matplotlib keeps its list of fonts on disk, where it misses those installed or removed since."""
    manager, present = font_manager.fontManager, set(font_manager.findSystemFonts())
    for path in sorted(present - {entry.fname for entry in manager.ttflist}):
        with suppress(OSError, RuntimeError):  # Such as a font of coloured bitmaps.
            manager.addfont(path)
    return sorted({entry.name for entry in manager.ttflist if entry.fname in present}, key=_preference)


def _preference(family: str) -> tuple[int, bool, str]:
    return _CHINESE.index(family) if family in _CHINESE else len(_CHINESE), "Sans" not in family, family


def _face(family: str, bold: bool = False) -> FT2Font:
    wanted = FontProperties(family=[family], weight=700 if bold else 400)
    return font_manager.get_font(font_manager.findfont(wanted))
