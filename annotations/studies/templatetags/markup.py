"""Markdown that shows all that was written. What cannot be formatted whole, or quickly, is shown as plain text."""

import re
from html import escape, unescape
from importlib.util import find_spec
from itertools import accumulate

import nh3
from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

register = template.Library()

LONGEST = 100_000
"""In characters."""
MOST_CELLS = 10_000
"""In all of a text's tables, counting the empty ones that Markdown adds to short rows."""
DEEPEST = 20
"""In elements. A list takes two, and ten lists deep there is little width left for the words."""

_TAGS = {"p", "br", "hr", "em", "strong", "del", "code", "pre", "blockquote", "ul", "ol", "li"}
_TAGS |= {"h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"}
_CAN_FORMAT = bool(find_spec("multimark"))  # Not on Windows for ARM.

# Unicode's noncharacters stand in for signs while the text is read as Markdown, to keep them from being syntax.
_STAND_INS = {"*": "\ufdd0", ">": "\ufdd1", "&": "\ufdd2", "<": "\ufdd3", "]": "\ufdd4", "": "\ufdd5"}
_ENTITY = r"(?:lt|gt|amp|quot|apos|nbsp|[lg]eq?|deg|plusmn|times|micro|[mn]dash|[lrud]arr|#39|#x27);"
_NOT_SYNTAX = re.compile(
    # Links, images and HTML stay as the text they were written in: none may lead a browser to another host.
    # Each alternative begins with its sign, which lets a search pass quickly over the rest of the text.
    rf"\]|<|&(?!{_ENTITY})"
    r"|\*(?<=[0-9A-Za-z)]\*)(?=[0-9])|\*(?<=[0-9]\*)(?=[(A-Za-z])"  # 5*10^9
    r"|>(?= ?[0-9=])"  # > 120 ms
)
_BOLD = re.compile(r"\*\*[^\s*][^*\n]*\*\*")
_BREAK = re.compile(r"(<code.*?</code>)|&lt;br ?/?&gt;", re.IGNORECASE | re.DOTALL)
_FENCE = re.compile(r'(<pre[^>]*>)<code class="language-([^"]*)"(?: data-meta="([^"]*)")?>')
_TAG = re.compile("<[^>]*>")
_NESTING_TAG = re.compile(r"<(/?)(?!br|hr)\w")
_LIST_TAG = re.compile(r'<(/?)(ol|ul|li)(?: data-sourcepos="(\d+):(\d+))?[^>]*>')
_CELL_BORDER = re.compile(r"\|(?<!\\\|)")
_NUMBER = re.compile(r"[0-9]{1,9}")
_WRITTEN_BREAK = re.compile("<[Bb][Rr] ?/?>")
_SYNTAX = "*_~`#>|:+=.)\\-"


@register.filter
def markdown(text: str) -> SafeString:
    text = str(text).lstrip("\ufeff").replace("\0", "\ufffd").replace("\r\n", "\n").replace("\r", "\n")
    if not _CAN_FORMAT or len(text) > LONGEST or (html := _formatted(text)) is None:
        return format_html('<div class="prose"><p class="plain-text">{}</p></div>', text)
    html = nh3.clean(html, tags=_TAGS, attributes={"ol": {"start"}, "li": {"value"}})
    return format_html('<div class="prose">{}</div>', mark_safe(html))


def _formatted(text: str) -> str | None:
    """None if it nests too deeply, or if anything but Markdown's own signs would be lost."""
    from multimark import Options, markdown_to_html

    options = Options.HARDBREAKS | Options.STRIKETHROUGH_DOUBLE_TILDE | Options.SOURCEPOS | Options.FULL_INFO_STRING
    inert = _BOLD.sub(_closed, _NOT_SYNTAX.sub(lambda sign: _STAND_INS[sign[0]], text))
    lines = inert.split("\n")
    extensions = ["strikethrough", "table"] if _tables_fit(lines) else ["strikethrough"]
    html = markdown_to_html(inert, options=options, extensions=extensions)
    for sign, stand_in in _STAND_INS.items():
        html = html.replace(stand_in, escape(sign))
    html = _FENCE.sub(lambda fence: f"<p><code>{fence[2]} {fence[3] or ''}</code></p>\n{fence[1]}<code>", html)
    if _is_too_deep(html):
        return None
    shown = html
    if "<ol" in html:
        shown = _LIST_TAG.sub(lambda tag: _written_number(tag, lines), html)
        html = _numbered_as_written(html, lines)
    if _substance(unescape(_TAG.sub("", shown))) != _substance(text):
        return None
    # `<br>` is the only way to break a line in a table's cell, and models use it.
    return _BREAK.sub(lambda found: found[1] or "<br>\n", html)


def _closed(bold: re.Match[str]) -> str:
    """CommonMark leaves the stars in `**诊断：**房颤`, since after punctuation it expects a space."""
    return f"{bold[0][:-2]}{_STAND_INS['']}**" if bold[0][-3] in ":：，。；、！？）】”" else bold[0]


def _tables_fit(lines: list[str]) -> bool:
    """Whether they are small enough, and no row is wider than its head. Markdown would drop the surplus cells."""
    width = widest = total = 0
    for line in lines:
        cells = len(_CELL_BORDER.split(line.strip(" \t>").removeprefix("|").rstrip("| \t"))) if "|" in line else 1
        if "|" in line and "-" in line and not line.strip("|-: \t\v\f>"):
            width, widest = width or cells, max(widest, cells)
        elif not line.strip(" \t"):
            width = widest = 0
        elif width and cells > width:
            return False
        total += widest
    return total <= MOST_CELLS


def _is_too_deep(html: str) -> bool:
    return max(accumulate(-1 if closes else 1 for closes in _NESTING_TAG.findall(html)), default=0) > DEEPEST


def _numbered_as_written(html: str, lines: list[str]) -> str:
    """Markdown counts on from a list's first number, so "2." and "5." would be shown as 2 and 3."""
    due: list[int | None] = []

    def numbered(tag: re.Match[str]) -> str:
        if tag[2] in ("ol", "ul"):
            due[:] = due[:-1] if tag[1] else [*due, None]
        elif number := _written_number(tag, lines):
            expected, due[-1] = due[-1], int(number) + 1
            if expected not in (None, int(number)):
                return f'{tag[0][:-1]} value="{number}">'
        return tag[0]

    return _LIST_TAG.sub(numbered, html)


def _written_number(tag: re.Match[str], lines: list[str]) -> str:
    """That of an item of a numbered list, or ""."""
    number = _NUMBER.match(lines[int(tag[3]) - 1], int(tag[4]) - 1) if tag[2] == "li" and tag[3] else None
    return number[0] if number else ""


def _substance(text: str) -> str:
    """All that must be the same before and after formatting."""
    text = _WRITTEN_BREAK.sub("", re.sub(f"&{_ENTITY}", lambda entity: unescape(entity[0]), text))
    for sign in _SYNTAX:
        text = text.replace(sign, "")
    return "".join(text.split())
