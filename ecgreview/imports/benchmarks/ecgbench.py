"""ECGBench's question files and their images. A case is one image, with every question asked about it.

As it is published, each subset is a Parquet file of gigabytes, with an image in each question's row.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from annotations.ecg import files
from annotations.errors import Refusal, require_package
from annotations.tables.names import clean_json, fold
from annotations.tables.records import JsonRecord
from ecgreview.imports.benchmarks import ecgbench_questions
from ecgreview.imports.benchmarks.benchmark import DataSet, beside, files_with, folded, objects
from ecgreview.imports.benchmarks.ecgbench_questions import (
    SUBSETS,
    BenchmarkQuestion,
    BenchmarkTurn,
    image_of,
    label_set_named,
    turns_of,
)
from ecgreview.imports.benchmarks.tasks import definition, items_for, options_of
from ecgreview.imports.cases import CaseDraft, ItemDraft
from ecgreview.imports.entries import Entry, Upload, rejected
from evaluations.runs.replies import join_turns

_TITLE = "ECGBench"
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
_ONLY_ALONE = {"NORM", "ABNORMAL"}

_IMAGE = "image"
_IMAGES_AT_ONCE = 8
_BUFFER_BYTES = 1024**2


def find(upload: Upload) -> Iterator[DataSet]:
    for name, first in files_with(upload, "conversation", "image"):
        if turns_of(first) and "response" not in first and "predictconvs" not in first:
            label_set = _label_set(upload, name)
            pictures = [file for file in upload.files if file.lower().endswith(_PICTURES)]
            yield DataSet(
                _TITLE,
                [label_set] if label_set else [],
                partial(_entries, name, label_set, pictures),
                [name, *pictures],
                "No question that was imported names these images.",
                verbatim=True,
            )
    for name in filter(_is_parquet, upload.files):
        if _holds_questions(upload.path(name)):
            label_set = _label_set(upload, name)
            entries = partial(_entries, name, label_set, ())
            yield DataSet(_TITLE, [label_set] if label_set else [], entries, [name], "It has no rows.", verbatim=True)


def _records(upload: Upload, name: str) -> Iterator[JsonRecord]:
    return _parquet_questions(upload.path(name)) if _is_parquet(name) else objects(upload, name)


def _label_set(upload: Upload, name: str) -> str:
    # Every subset's Parquet file has the same name, in a folder that is named after the subset.
    for part in (name, (upload.root / name).parent.name) if _is_parquet(name) else (name,):
        if named := label_set_named(part):
            return named
    for record in islice(_records(upload, name), 20):
        with suppress(Refusal):
            if label_set := BenchmarkQuestion.from_record(record.values).label_set:
                return label_set
    return ""


def _entries(name: str, label_set: str, pictures: Sequence[str], upload: Upload) -> Iterator[Entry]:
    if not label_set:
        subsets = ", ".join(SUBSETS)
        yield rejected(
            name, f"It is unclear which subset of ECGBench this is; name the file after one: {subsets}.", [name]
        )
        return
    by_ending = defaultdict(list)
    for picture in pictures:
        by_ending[_ending(picture)].append(picture)
    first_use: dict[str, int] = {}
    embedded = _EmbeddedImages(upload.path(name)) if _is_parquet(name) else None
    for record in _records(upload, name):
        origin = f"{name}, question {record.number}"
        try:
            question = _question(record, first_use)
            picture = question.image if embedded else _locate(upload, name, question.image, by_ending)
        except Refusal as refusal:
            yield rejected(origin, str(refusal), [name, *by_ending.get(_ending(image_of(record.values)), ())])
        else:
            key = f"ecgbench-{_ending(question.image).replace('/', '-')}"
            read = partial(embedded.read, record.number) if embedded else partial(files.read, upload.path(picture))
            load = partial(_load, upload, label_set, question, picture, read, key)
            yield Entry(origin, load, [name] if embedded else [name, picture], key)


def _question(record: JsonRecord, first_use: dict[str, int]) -> BenchmarkQuestion:
    if record.fault:
        raise Refusal(f"It cannot be read: {record.fault}")
    question = BenchmarkQuestion.from_record(record.values)
    if (first := first_use.setdefault(question.id, record.number)) != record.number:
        raise Refusal(f"Question {first} also has the id {question.id}, so predictions could not tell them apart.")
    return question


def _ending(image: str) -> str:
    """Folder and file name. Subsets reuse file names, and what comes before the folder differs between copies."""
    return "/".join(PurePosixPath(image.lstrip("/")).parts[-2:])


def _locate(upload: Upload, name: str, image: str, by_ending: Mapping[str, list[str]]) -> str:
    """The stated path from the question file, less any leading folders that this copy lacks, or else anywhere."""
    parts = PurePosixPath(image.lstrip("/")).parts
    tails = ["/".join(parts[start:]) for start in range(len(parts)) if ":" not in parts[start]]
    near = [beside(name, f"{folder}{tail}") for tail in tails for folder in ("", "images/")]
    elsewhere = by_ending.get(_ending(image), [])
    # A bare file name is the last resort: it may be another subset's image.
    for candidate in (*near[:-2], *(elsewhere if len(elsewhere) == 1 else ()), *near[-2:]):
        with suppress(OSError):
            if (path := upload.path(candidate)).is_file():
                return upload.name(path)
    raise Refusal(f"Its image {image} is missing; put the images beside the question file, in their own folders.")


def _load(
    upload: Upload,
    label_set: str,
    question: BenchmarkQuestion,
    picture: str,
    read: Callable[[], files.Tracing],
    key: str,
) -> CaseDraft:
    answered = all(turn.answers for turn in question.turns)
    items = _items(upload, label_set, question, answered)
    try:
        tracing = read()
    except Refusal as refusal:
        raise Refusal(f"{picture}: {refusal}") from None
    warnings = [] if answered else ["The question has no answer, so it has no reference."]
    return CaseDraft(key, [tracing], metadata={"dataset": _TITLE, "split": "test"}, items=items, warnings=warnings)


def _items(upload: Upload, label_set: str, question: BenchmarkQuestion, answered: bool) -> list[ItemDraft]:
    first, *later = question.turns
    options = _options(label_set, first.question)
    return items_for(
        upload,
        label_set,
        _reference(label_set, question.turns, options) if answered else None,
        key=question.id,
        question=first.question,
        verbatim=True,
        options=options,
        turns=[turn.question for turn in later],
    )


def _options(label_set: str, question: str) -> list[str]:
    field = definition(label_set).fields[0]
    if field.kind == "text" or field.options:
        return []
    options = (
        ecgbench_questions.lettered_options(question) if field.lettered else ecgbench_questions.listed_options(question)
    )
    if not options:
        example = "lines that start with A., B. and so on" if field.lettered else "a list after “Options:”"
        raise Refusal(f"No options were found in its question, which should hold {example}.")
    return options


def _reference(label_set: str, turns: Sequence[BenchmarkTurn], options: Sequence[str]) -> str | Collection[str]:
    field, turn = definition(label_set).fields[0], turns[0]
    if field.kind == "text":
        return join_turns([turn.answer for turn in turns])
    if field.lettered:
        return ecgbench_questions.right_option(turn.answer, options)
    if options:
        by_text = {fold(option): option for option in options}
        answers = ecgbench_questions.without_none(
            piece for answer in turn.answers for piece in ecgbench_questions.split_list(answer)
        )
        if strays := [answer for answer in answers if fold(answer) not in by_text]:
            raise Refusal(f"Its answer “{strays[0][:80]}” is not one of its options.")
        return [by_text[fold(answer)] for answer in answers]
    labels = ecgbench_questions.named_labels(turn.answer, options_of(label_set))
    return ([label for label in labels if label not in _ONLY_ALONE] if label_set == "code15" else []) or labels


def _is_parquet(name: str) -> bool:
    return name.lower().endswith(".parquet")


def _holds_questions(path: Path) -> bool:
    try:
        with _opened(path) as file:
            names = file.schema_arrow.names
    except Refusal:
        return False
    return _IMAGE in names and not {"conversations", "conversation"}.isdisjoint(map(fold, names))


def _parquet_questions(path: Path) -> Iterator[JsonRecord]:
    """The rows without their images, numbered from 1."""
    with _opened(path) as file:
        rows = file.read([name for name in file.schema_arrow.names if name != _IMAGE]).to_pylist()
    return (JsonRecord(number, folded(clean_json(row))) for number, row in enumerate(rows, 1))


class _EmbeddedImages:
    """Read in one pass, a few at a time, as long as they are asked for in order."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rest, self._passed = self._all(), 0

    def read(self, number: int) -> files.Tracing:
        if number <= self._passed:
            self._rest, self._passed = self._all(), 0
        image = None
        while self._passed < number:
            self._passed += 1
            image = next(self._rest, None)
        data = image.get("bytes") if isinstance(image, dict) else image
        if not (data and isinstance(data, bytes)):
            raise Refusal("Its row holds no image that can be read; download the file again.")
        with TemporaryDirectory() as folder:
            (copy := Path(folder, "image")).write_bytes(data)
            return files.read(copy)

    def _all(self) -> Iterator[Any]:
        with _opened(self._path) as file:
            for batch in file.iter_batches(_IMAGES_AT_ONCE, columns=[_IMAGE], use_threads=False):
                yield from batch.column(0).to_pylist()


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require_package("pyarrow", "Reading Parquet")
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            yield file
    except (ArrowException, OSError):
        raise Refusal(f"{path.name} is damaged or incomplete; download it again.") from None
