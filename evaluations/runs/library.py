"""The library: guidelines that a lead imports, cut into passages, from which a condition retrieves the best matches."""

import json
import re
import threading
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from pydantic import BaseModel

from annotations.accounts.models import User
from annotations.cases import storage
from annotations.ecg.formats import pdf
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Study
from annotations.tables.cells import trim
from annotations.tables.encoding import detect_encoding, read_lines
from annotations.tables.names import clean
from evaluations.runs.models.library import Document, LibraryPassage

SUFFIXES = (".txt", ".text", ".md", ".markdown", ".pdf")
MAX_BYTES = 100 * 1024**2
PASSAGE_BYTES = 1200
"""In UTF-8: about 180 English words or 400 Chinese characters, which cost a model about the same."""

_HEADING = re.compile(r"(#{1,6})[ \t\xa0]+(.*\S)")
_LONGEST_HEADING = 200
# From the best place to cut to the worst: a paragraph, a sentence, a line, a word, anywhere.
_CUTS = tuple(map(re.compile, (r"(?<=\n\n)", r"(?<=[.!?]\s)|(?<=[。！？；])", r"(?<=\n)", r"(?<=\s)", r"(?<=.)")))

# Chinese, Japanese and Korean.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_TERM = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
# A worker's threads all want the same index at once.
_indexing = threading.Lock()


class FrozenDocument(BaseModel, frozen=True):
    """A document as a run's settings name it."""

    id: int
    name: str
    sha256: str


def documents_of(study: Study) -> QuerySet[Document]:
    return study.documents.filter(removed=False)


def frozen_library(study: Study) -> tuple[FrozenDocument, ...]:
    return tuple(FrozenDocument(id=each.pk, name=each.name, sha256=each.sha256) for each in documents_of(study))


def add_document(study: Study, name: str, path: Path, actor: User | None) -> str:
    """Returns what became of it, in words. It replaces a document of the same name, and the same text is kept once."""
    return add_passages(study, clean(name), read_passages(path), actor)


def add_passages(study: Study, name: str, passages: Sequence[tuple[str, str]], actor: User | None) -> str:
    """As `add_document`, given the place and the text of each passage."""
    sha256 = storage.digest(json.dumps(passages).encode())
    with transaction.atomic():
        Study.objects.select_for_update(no_key=True).get(pk=study.pk)
        if twin := documents_of(study).filter(sha256=sha256).first():
            return "already in the library" + (f", as {twin.name}" if twin.name != name else "")
        if earlier := documents_of(study).filter(name=name).first():
            remove_document(earlier, actor)
        document = study.documents.create(name=name, sha256=sha256)
        rows = (LibraryPassage(document=document, place=place, text=text) for place, text in passages)
        LibraryPassage.objects.bulk_create(rows, 500)
        audit.record(study, actor, "document.added", document, passages=len(passages))
    count = f"{len(passages):,} passage{'s' * (len(passages) != 1)}"
    return f"{count}, in place of the earlier version" if earlier else f"{count} added"


@transaction.atomic
def remove_document(document: Document, actor: User | None) -> None:
    """Later runs do without it. Its passages stay, for the runs that began with it."""
    if Document.objects.filter(pk=document.pk, removed=False).update(removed=True):
        audit.record(document.study, actor, "document.removed", document)


class Excerpt(NamedTuple):
    place: str
    """Its page, or the headings that it stands under."""
    text: str


def read_passages(path: Path) -> list[Excerpt]:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise Refusal("The library takes text (.txt), Markdown (.md) and PDF files. Save it as one of those.")
    if path.stat().st_size > MAX_BYTES:
        raise Refusal(f"It is larger than the limit of {MAX_BYTES // 1024**2} MB. Split it.")
    if suffix == ".pdf":
        sections = [Excerpt(f"page {n}", clean(text)) for n, text in enumerate(pdf.page_texts(path), 1)]
    else:
        sections = list(_sections(read_lines(path, detect_encoding(path), MAX_BYTES)))
    passages = [
        Excerpt(trim(place), piece.strip())
        for place, text in sections
        for piece in _cut(_tidy(text))
        if any(map(str.isalnum, piece))
    ]
    if not passages:
        scan = " If it is a scan, run text recognition (OCR) on it first." if suffix == ".pdf" else ""
        raise Refusal(f"It holds no text.{scan}")
    return passages


def _tidy(text: str) -> str:
    """Without differences that nobody can see, so that a text gives the same passages however it was saved."""
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in trim(text).split("\n")))


def _sections(lines: Iterator[str]) -> Iterator[Excerpt]:
    headings: dict[int, str] = {}
    body: list[str] = []
    for line in lines:
        if len(line) <= _LONGEST_HEADING and (heading := _HEADING.match(line)):
            yield Excerpt(" > ".join(headings.values()), "".join(body))
            level, body = len(heading[1]), []
            headings = {above: text for above, text in headings.items() if above < level} | {level: heading[2]}
        else:
            body.append(line)
    yield Excerpt(" > ".join(headings.values()), "".join(body))


def _cut(text: str, depth: int = 0) -> Iterator[str]:
    """Paragraphs stay together while they fit, and one that is too long is cut at the next best places."""
    passage = ""
    for piece in _CUTS[depth].split(text):
        if len((passage + piece).encode()) <= PASSAGE_BYTES:
            passage += piece
        elif len(piece.encode()) <= PASSAGE_BYTES:
            yield passage
            passage = piece
        else:
            *whole, passage = _cut(passage + piece, depth + 1)
            yield from whole
    yield passage


class Retrieved(NamedTuple):
    source: str
    text: str


def retrieve(library: tuple[FrozenDocument, ...], query: str, most: int) -> list[Retrieved]:
    """The best first, by BM25 (Robertson and Zaragoza, 2009). One that shares no word with the query is left out."""
    if not library:
        return []
    with _indexing:
        passages, index = _index(library)
    if not (index and (terms := sorted(set(_terms(query)) & index.vocab_dict.keys()))):
        return []
    scores = index.get_scores(terms)
    return [passages[place] for place in np.argsort(-scores, kind="stable")[:most] if scores[place] > 0]


@lru_cache(maxsize=4)
def _index(library: tuple[FrozenDocument, ...]) -> tuple[list[Retrieved], Any]:
    import bm25s

    rows = LibraryPassage.objects.filter(document__in=[document.id for document in library]).order_by("pk")
    passages, corpus = [], []
    for name, place, text in rows.values_list("document__name", "place", "text"):
        passages.append(Retrieved(f"{name}, {place}" if place else name, text))
        corpus.append(_terms(text if re.fullmatch(r"page \d+", place) else f"{place}\n{text}"))
    if not any(corpus):
        return [], None
    index = bm25s.BM25()
    index.index(corpus, show_progress=False)
    return passages, index


def _terms(text: str) -> list[str]:
    """English stems. Scripts without spaces give each pair of neighbouring characters, which needs no dictionary."""
    from bm25s.stopwords import STOPWORDS_EN

    pairs, words = [], []
    for unspaced, word in _TERM.findall(unicodedata.normalize("NFKC", text).casefold()):
        if unspaced:
            pairs += ["".join(pair) for pair in pairwise(unspaced)] or [unspaced]
        elif word not in STOPWORDS_EN:
            words.append(word)
    return [*pairs, *map(_stem, words)]


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    from snowballstemmer.english_stemmer import EnglishStemmer

    return str(EnglishStemmer().stemWord(word))
