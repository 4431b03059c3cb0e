import re

import nh3
from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

register = template.Library()

_TAGS = {"p", "br", "hr", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li"}
_TAGS |= {"h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"}
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_BOLD_LABEL = re.compile(r"\*\*([^\s*][^*\n]{0,80}[:：，。；、！？）】”])\*\*(?=\w)")


def _line_break(state: StateInline, silent: bool) -> bool:
    """`<br>` is the only way to break a line in a table's cell, and models use it."""
    if found := _BREAK.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("hardbreak", "br", 0)
        state.pos = found.end()
    return bool(found)


def _bold_label(state: StateInline, silent: bool) -> bool:
    """CommonMark leaves the stars in `**诊断：**房颤`, since it expects a space that Chinese does not write."""
    found = _BOLD_LABEL.match(state.src, state.pos, state.posMax)
    if not found or any(mark.marker == ord("*") for mark in state.delimiters):
        return False
    if not silent:
        state.push("strong_open", "strong", 1)
        state.push("text", "", 0).content = found[1]
        state.push("strong_close", "strong", -1)
    state.pos = found.end()
    return True


def _parser(*without: str) -> MarkdownIt:
    # Links and images stay as the text they were written in: neither may lead a browser to another host.
    parser = MarkdownIt("js-default", {"breaks": True}).disable(["link", "image", "autolink", "reference", *without])
    parser.inline.ruler.before("emphasis", "line_break", _line_break)
    parser.inline.ruler.before("emphasis", "bold_label", _bold_label)
    return parser


_MARKDOWN, _WITHOUT_TABLES = _parser(), _parser("table")


def _has_surplus_cells(text: str) -> bool:
    """Whether a row is wider than the table's head. Markdown would drop those cells without a sign."""
    width = 0
    for line in text.splitlines():
        cells = re.split(r"(?<!\\)\|", line.strip(" \t>").removeprefix("|").rstrip("| \t"))
        if "|" in line and "-" in line and not line.strip("|-: \t>"):
            width = width or len(cells)
        elif not line.strip():
            width = 0
        elif width and len(cells) > width:
            return True
    return False


@register.filter
def markdown(text: str) -> SafeString:
    parser = _WITHOUT_TABLES if _has_surplus_cells(text) else _MARKDOWN
    html = nh3.clean(parser.render(text), tags=_TAGS, attributes={"ol": {"start"}})
    return format_html('<div class="prose">{}</div>', mark_safe(html))
