"""Removes the reasoning that model families mark in their text. docs/reference/parsing.md lists the markers."""

import re
from collections.abc import Iterator

_NAME = r"(?:\w{1,12}:|longcat_)?(?:think|thinking|thoughts?|reasoning|scratchpad)(?::\w{1,20})?"
_OPENS = (
    rf"[<\[◁]{_NAME}[>\]▷]|<unused94>|<\|channel>|<\|open\|>think<\|sep\|>|\[start thinking\]"
    r"|<\|im_start\|>think\b|<details type=.reasoning\b|\A\s*+(?:thinking\.\.\.|##[ ]thinking)[ ]*+\r?\n"
    r"|<\|(?:think|start_thinking|begin_of_thought|inner_prefix)\|>|<\|channel\|>\s?(?:analysis|commentary)"
    r"|\A\s*+(?:here(?: is|['’]s) my thought process|here are my reasoning steps):"
    # A server that drops gpt-oss's special tokens leaves the channels' names joined to the text.
    r"|\A\s*+(?-i:analysis(?=[A-Z]))"
)
_CLOSES = (
    rf"[<\[◁]/{_NAME}[>\]▷]|<unused95>|<channel\|>|<\|close\|>think<\|sep\|>|\[end thinking\]"
    r"|<\|im_start\|>answer\b|\.\.\.done thinking\."
    r"|<\|(?:/think|end_thinking|end_of_thought|inner_suffix|content)\|>|\[begin final response\]|(?-i:assistantfinal)"
    r"|(?:<\|start\|>assistant)?<\|channel\|>\s?final(?: ?<\|constrain\|>\w{1,12})?(?:<\|message\|>)?"
)
# These are ordinary text too, so each closes only its own opening, which begins as the key does.
_OWN_CLOSES = {"here": r"here(?: is|['’]s) my response:", "##": r"##[ ]final response\b", "<details": "</details>"}
_ORDINARY = "|".join(_OWN_CLOSES.values())
# Any model may head a part of its answer like this, so it opens reasoning only if something closes it.
_HEADING = re.compile(rf"\s*+(?:(?!\[THINK\])(?i:\[{_NAME}\])|##|(?i:thinking\.))")
_MARKER = re.compile(f"(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})|{_ORDINARY}", re.IGNORECASE)
# Where a marker may begin, besides the text's start. Trying each at every letter would take half the time of an import.
_BEGINNING = re.compile(r"<|\[|◁|#|\.(?=\.)|h(?=(?i:ere))|H(?=(?i:ere))|a(?=ssistant)")
_BUDGET_NOTE = re.compile(r"<seed:cot_budget_reflect>[^<]*+</seed:cot_budget_reflect>")
# What is left round an answer would tell a grader which family wrote it.
_WRAPPER = re.compile(
    r"<\|(?:start|begin)\|>assistant|<\|(?:open|close)\|>\w{1,12}<\|sep\|>|<[|｜][\w▁]{1,30}[|｜]>|<turn\|>|<end_of_turn>"
    r"|</?response>|\[END FINAL RESPONSE\]|<eos>|</(?:longcat_)?s>\s*+\Z"
)


def strip_reasoning(text: str) -> str:
    """The text outside reasoning. An unclosed block runs to the end, and an unopened one from the start."""
    text = _BUDGET_NOTE.sub("", text)
    kept: list[str] = []
    position, opener, opened_at = 0, "", 0
    for marker in _markers(text):
        if marker["opens"]:
            if not opener:
                kept.append(text[position : marker.start()])
                opener, opened_at = marker[0], marker.start()
            elif _HEADING.match(opener) and not _HEADING.match(marker[0]):
                kept.append(text[opened_at : marker.start()])
                opener = marker[0]
        elif not marker["closes"] and not _is_own_close(marker[0], opener):
            continue
        elif opener:
            opener = ""
        else:
            kept.clear()
        position = marker.end()
    if not opener:
        kept.append(text[position:])
    elif _HEADING.match(opener):
        kept[-1] += text[opened_at:]
    return "\n".join(filter(None, (_WRAPPER.sub("", part).strip() for part in kept)))


def _markers(text: str) -> Iterator[re.Match[str]]:
    end = 0
    for start in (0, *(found.start() for found in _BEGINNING.finditer(text))):
        if start >= end and (marker := _MARKER.match(text, start)):
            end = marker.end()
            yield marker


def _is_own_close(marker: str, opener: str) -> bool:
    begins = opener.lstrip().lower().startswith
    return any(begins(start) and re.match(close, marker, re.IGNORECASE) for start, close in _OWN_CLOSES.items())
