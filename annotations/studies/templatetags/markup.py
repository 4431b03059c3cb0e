import re

import nh3
from cmarkgfm.cmark import Options, markdown_to_html_with_extensions
from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

register = template.Library()

_TAGS = {"p", "br", "hr", "em", "strong", "del", "code", "pre", "blockquote", "ul", "ol", "li"}
_TAGS |= {"h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"}
_OPTIONS = Options.CMARK_OPT_HARDBREAKS | Options.CMARK_OPT_STRIKETHROUGH_DOUBLE_TILDE
_BOLD = re.compile(r"\*\*[^\s*][^*\n]*\*\*")
_DEEP_QUOTE = re.compile(r"(?:> *){20}")  # A model that repeats itself could nest thousands, which are slow to clean.
_BREAK = re.compile(r"(<code.*?</code>)|&lt;br ?/?&gt;", re.IGNORECASE | re.DOTALL)
_WORD_JOINER = "\u2060"
"""An invisible character. Put into the text before it is read as Markdown, it keeps syntax apart."""


def _closed(bold: re.Match[str]) -> str:
    """CommonMark leaves the stars in `**诊断：**房颤`, since after punctuation it expects a space."""
    return f"{bold[0][:-2]}{_WORD_JOINER}**" if bold[0][-3] in ":：，。；、！？）】”" else bold[0]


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
    # Links, images and HTML stay as the text they were written in: none may lead a browser to another host.
    inert = _BOLD.sub(_closed, text).replace("]", f"]{_WORD_JOINER}").replace("<", f"<{_WORD_JOINER}")
    inert = _DEEP_QUOTE.sub(rf"\g<0>{_WORD_JOINER}", inert).replace("\0", "\ufffd")
    extensions = ["strikethrough"] if _has_surplus_cells(text) else ["strikethrough", "table"]
    html = markdown_to_html_with_extensions(inert, _OPTIONS, extensions).replace(_WORD_JOINER, "")
    # `<br>` is the only way to break a line in a table's cell, and models use it.
    html = _BREAK.sub(lambda found: found[1] or "<br>\n", html)
    html = nh3.clean(html, tags=_TAGS, attributes={"ol": {"start"}})
    return format_html('<div class="prose">{}</div>', mark_safe(html))
