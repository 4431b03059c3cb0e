"""The PhysioNet/CinC Challenge 2020 and 2021 training sets: WFDB records with their diagnoses in a `Dx` comment."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import PurePosixPath

from annotations.ecg import files
from annotations.errors import Refusal
from ecgreview.imports.benchmarks.benchmark import DataSet
from ecgreview.imports.benchmarks.diagnoses import Diagnosis, diagnoses_of, draw_question, ruled_out
from ecgreview.imports.benchmarks.tasks import items_for, options_of
from ecgreview.imports.cases import CaseDraft, ItemDraft
from ecgreview.imports.entries import Entry, Upload


@dataclass(frozen=True)
class _Source:
    """Records are named by a prefix and a number of so many digits."""

    slug: str
    title: str
    prefix: str
    digits: int
    numbers: range
    labels: str
    choice: str
    pooled: tuple[str, ...] = ()
    """Label sets that it shares with another source."""


_CPSC = _Source("cpsc", "CPSC 2018", "A", 4, range(10_000), "cpsc", "cpsc-choice")
_SOURCES = (
    _CPSC,
    _Source("chapman", "Chapman-Shaoxing", "JS", 5, range(10_647), "chapman-labels", "csn", ("csn-diagnoses",)),
    _Source("ningbo", "Ningbo", "JS", 5, range(10_647, 100_000), "ningbo-labels", "csn", ("csn-diagnoses",)),
    _Source("georgia", "Georgia", "E", 5, range(100_000), "georgia-labels", "g12"),
)
# CPSC's own labels, which the first edition of its headers holds in place of codes.
_CPSC_CODES = {
    "NORM": "426783006",
    "AF": "164889003",
    "I-AVB": "270492004",
    "LBBB": "164909002",
    "RBBB": "59118001",
    "PAC": "284470004",
    "PVC": "164884008",
    "STD": "429622005",
    "STE": "164931005",
}
_ABBREVIATIONS = _CPSC_CODES | {"NORMAL": _CPSC_CODES["NORM"]}

_RECORD_FILE = re.compile(r"(?:.*/)?([A-Z]+)(\d+)\.(?:hea|mat|dat)")
_VOCABULARY_FILE = re.compile(r"(?:.*/)?(?:dx_mapping_\w+|weights|ConditionNames_SNOMED-CT|REFERENCE)\.csv")
_DX = re.compile(rb"^\s*#\s*Dx\s*:", re.MULTILINE | re.IGNORECASE)


def find(upload: Upload) -> Iterator[DataSet]:
    names = defaultdict(list)
    for name in upload.files:
        names[_source_of(name)].append(name)
    for source in _SOURCES:
        if any(_states_diagnoses(upload, name) for name in names[source] if name.endswith(".hea")):
            yield DataSet(
                source.title,
                (source.labels, source.choice, *source.pooled),
                partial(_entries, source, names[source]),
                [*names[source], *filter(_VOCABULARY_FILE.fullmatch, names[None])],
                "The Challenge's lists of codes hold no cases.",
            )


def _source_of(name: str) -> _Source | None:
    if match := _RECORD_FILE.fullmatch(name):
        for source in _SOURCES:
            if (match[1], len(match[2])) == (source.prefix, source.digits) and int(match[2]) in source.numbers:
                return source
    return None


def _states_diagnoses(upload: Upload, name: str) -> bool:
    with suppress(OSError, Refusal), upload.path(name).open("rb") as file:
        return bool(_DX.search(file.read(8192)))
    return False


def _entries(source: _Source, names: Sequence[str], upload: Upload) -> Iterator[Entry]:
    for record, own in groupby(names, key=lambda name: name.rpartition(".")[0]):
        header, key = f"{record}.hea", PurePosixPath(record).name
        yield Entry(header, partial(_load, upload, source, header, key), list(own), key)


def _load(upload: Upload, source: _Source, header: str, key: str) -> CaseDraft:
    tracing = files.read(upload.path(header), root=upload.root)
    stated = ",".join(value for name, value in tracing.notes.items() if name.lower() == "dx")
    codes = {_ABBREVIATIONS.get(word.upper(), word) for word in re.findall(r"[^\s,;]+", stated)}
    true = [diagnosis for diagnosis in diagnoses_of(source.slug) if diagnosis.codes & codes]
    unknown = sorted(codes.difference(*(diagnosis.codes for diagnosis in true)))

    labels = [_label(source, diagnosis) for diagnosis in true] or None
    items = items_for(upload, source.labels, labels)
    for label_set in source.pooled:
        used = {diagnosis.name for diagnosis in diagnoses_of(source.slug)}
        items += items_for(upload, label_set, labels, {option.value for option in options_of(label_set)} - used)
    warnings = [f"{code} is not a known diagnosis of {source.title}, and is in no reference." for code in unknown]
    if not codes:
        warnings.append("The header states no diagnosis, so the case has no reference.")
    # Beside an unknown diagnosis, no option is sure to be false.
    question = [] if unknown else _question(upload, source, true, key)
    if not question and any(task.benchmark == source.choice for task in upload.tasks.values()):
        warnings.append("No eight-option question was drawn, since it could not have exactly one true option.")
    return CaseDraft(key, [tracing], metadata={"dataset": source.title}, items=items + question, warnings=warnings)


def _label(source: _Source, diagnosis: Diagnosis) -> str:
    if source is _CPSC:
        return next(label for label, code in _CPSC_CODES.items() if code in diagnosis.codes)
    return diagnosis.name


def _question(upload: Upload, source: _Source, true: list[Diagnosis], key: str) -> list[ItemDraft]:
    if source is _CPSC:  # Its nine classes were each judged on every record, and its "sinus rhythm" means a normal ECG.
        labels = {_label(source, diagnosis) for diagnosis in true}
        right = [option.title for option in options_of(source.labels) if option.value in labels]
        wrong = [option.title for option in options_of(source.labels) if option.value not in labels]
    else:
        right = [diagnosis.name for diagnosis in true]
        wrong = [diagnosis.name for diagnosis in ruled_out(source.slug, true)]
    drawn = draw_question(right, wrong, f"{upload.options.seed}/{key}")
    return items_for(upload, source.choice, drawn[0], options=drawn[1]) if drawn else []
