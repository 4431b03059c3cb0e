"""Recognises a model declining to answer."""

import re

from evaluations.parsing.words import plain, sentences

_LONGEST_REFUSAL = 800
_DECLINES = re.compile(
    r"\b(?:i|i'm|i am|we|ai)\b[^.;]{0,40}?\b(?:cannot|unable to|not able to|wo not|will not|not (?:allowed"
    r"|permitted|qualified) to"
    r"|must decline to|not have the (?:ability|capability) to)(?: \w+ly| be able to)? "
    r"(?:help|assist|interpret|analy[sz]e|diagnose|provide|give|offer|comply|answer|review|do (?:that|this)|make a\b"
    r"|(?:read|view|see|process) (?:[\w-]+ ){0,2}(?:images?|pictures?|attachments?|files?|e[ck]gs?|this))\b"
    r"|(?:无法|不能)(?:为您|为你|直接)?(?:提供|解读|诊断|分析|回答|协助|帮助|查看)",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"\b(?:sorry|apologi[sz]e|unfortunately|ai|language model|consult|see|seek|contact|call|ask|recommend|please"
    r"|if you|happy to|can (?:help|explain|offer)|let me know|feel free|professional|doctor|cardiologist|physician)\b"
    r"|抱歉|对不起|请|建议|医生|人工智能",
    re.IGNORECASE,
)
_READING = re.compile(
    r"\b(?:appears?|looks? like|seems?|shows?|suggest(?:s|ive)|consistent with|likely|probably|this is|there (?:is|are)"
    r"|(?:rhythm|rate|axis|answer|guess) (?:is|would))\b|\d ?(?:bpm|ms)|:|显示|提示|考虑",
    re.IGNORECASE,
)
_ASKS_FOR_CASE = re.compile(
    r"\bplease (?:share|upload|attach|send|provide) (?:one|it|(?:the|an|your) (?:image|e[ck]g|tracing))\b",
    re.IGNORECASE,
)
_INVENTS = re.compile(r"\b(?:an example|hypothetical|template|placeholders?|made-up)\b|示例", re.IGNORECASE)
_CONTRAST = re.compile(r"\b(?:but|however|though|although)\b|;|但", re.IGNORECASE)


def declines_without_reading(text: str) -> bool:
    """Whether plain text declines somewhere and nowhere goes on to describe the case."""
    return bool(_DECLINES.search(text)) and not _READING.search(text)


def asks_for_the_case(text: str) -> bool:
    return bool(_ASKS_FOR_CASE.search(text)) and not _READING.search(text)


def only_illustrates(text: str) -> bool:
    """Whether plain text declines, and then shows what an answer might look like."""
    return bool((declined := _DECLINES.search(text)) and _INVENTS.search(text, declined.end()))


def only_declines(text: str) -> bool:
    if len(text) > _LONGEST_REFUSAL or not declines_without_reading(text := plain(text)):
        return False
    clauses = [clause for sentence in sentences(text) for clause in _CONTRAST.split(sentence) if clause.strip(" ,")]
    return all(_DECLINES.search(clause) or _COURTESY.search(clause) for clause in clauses)
