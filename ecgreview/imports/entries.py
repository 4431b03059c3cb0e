"""What a source of imports is given, and what it gives back.

A source turns an `Upload` into entries, one for each line of the report. The pipeline loads a group of entries,
stores their additions in one short transaction, and goes on. It writes the report and the audit entries itself.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path, PureWindowsPath
from typing import NoReturn, Self, TypeVar

from annotations.accounts.models import User
from annotations.ecg.channels import Hints
from annotations.ecg.files import Format, identify
from annotations.errors import Refusal
from annotations.studies.design import find_tasks
from annotations.studies.models import Study, Task


@dataclass(frozen=True)
class ImportOptions:
    """What the lead chose, on the command line or in the preview."""

    tasks: tuple[str, ...] = ()
    hints: Hints = field(default_factory=Hints)
    case_per_page: bool = False
    reader: str = ""
    model: str = ""
    seed: int = 0
    case_per_file: bool = False
    """That a document is one case, however many pages it has."""
    sheets: tuple[str, ...] = ()
    """The only sheets of workbooks to import."""
    tables: dict[str, bool] = field(default_factory=dict)
    """Whether to import a table, by its label."""
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """The role of a column, by its table's label and its heading. A blank label stands for every table."""
    requires_files: bool = False
    """That a row is rejected if the file in its column `file` is absent, even when all are."""

    def __post_init__(self) -> None:
        if self.case_per_page and self.case_per_file:
            raise Refusal("A document is either one case or a case for each page. Choose one of the two.")


def roles_from(choices: Sequence[str]) -> dict[str, dict[str, str]]:
    """`ImportOptions.columns` from texts such as `Study number=case_id`."""
    pairs = [choice.rpartition("=") for choice in choices]
    if not all(heading.strip() and role.strip() for heading, _, role in pairs):
        raise Refusal("Give a column as HEADING=ROLE, such as “Study number=case_id”.")
    return {"": {heading.strip(): role.strip() for heading, _, role in pairs}} if pairs else {}


@dataclass(frozen=True)
class ColumnUse:
    """`meaning` is what becomes of the column, such as "Case id". `chosen` is the role that the lead gave it."""

    heading: str
    samples: Sequence[str]
    meaning: str
    chosen: str


@dataclass(frozen=True)
class TableUse:
    """`reason` is why the table is not imported. `roles` are what its columns may be read as, each with its title."""

    label: str
    reason: str
    chosen: bool | None
    columns: Sequence[ColumnUse]
    roles: Mapping[str, str]


class MissingOption(Refusal):
    """Raised by a source that cannot start without `option`, which the preview then asks for: task, reader or model."""

    def __init__(self, option: str, message: str) -> None:
        super().__init__(message)
        self.option = option


class Ignored(Refusal):
    """Raised by `Entry.load` for what is not meant to be imported. It is reported, and does not fail the import."""


@dataclass
class Upload:
    """The files of one import, and what its source has to say about them as a whole.

    `files` are sorted names below `root`, with forward slashes. Zips are already unpacked. If one file was named on
    the command line, it is the only one listed and `root` is its folder. A source for tables gets one file at a time.
    """

    study: Study
    root: Path
    files: Sequence[str]
    options: ImportOptions = field(default_factory=ImportOptions)
    actor: User | None = None
    previewing: bool = False
    """Whatever is stored will be rolled back, so nothing may be written outside the database."""

    warnings: list[str] = field(default_factory=list)
    tables: dict[str, TableUse] = field(default_factory=dict)
    """For the preview: what each table was taken for, by its label."""
    written: set[str] = field(default_factory=set)
    """The hashes of the files that were put in the file store ahead of the present transaction."""
    formats: dict[str, Format | None] = field(default_factory=dict)
    last_steps: list[Callable[[], None]] = field(default_factory=list)
    """Run once every entry is stored, outside any transaction, and never for a preview.

    An import that resumes skips the entries it has stored, so a step finds its work in the database, not in memory.
    """

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """The tasks that the lead named, or else all of the study's, by slug."""
        return {task.slug: task for task in find_tasks(self.study, self.options.tasks)}

    def path(self, name: str) -> Path:
        """Where a file is, given its name below `root`. Pass every path that an uploaded file states through here."""
        if "\0" not in name and not PureWindowsPath(name).anchor:
            path = (self._real_root / name.replace("\\", "/")).resolve()
            if path.is_relative_to(self._real_root):
                return path
        raise Refusal(f"The path “{name}” leads outside the folder being imported; put the file inside that folder.")

    def name(self, path: Path) -> str:
        """The inverse of `path`."""
        return path.relative_to(self._real_root).as_posix()

    def format_of(self, name: str) -> Format | None:
        if name not in self.formats:
            self.formats[name] = identify(self.path(name))
        return self.formats[name]

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    @cached_property
    def _real_root(self) -> Path:
        return self.root.resolve()


@dataclass(frozen=True)
class Stored:
    """`created` is false if all of it was already there."""

    created: bool
    warnings: tuple[str, ...] = ()


class Addition(ABC):
    """What one entry adds to the study."""

    simulated: bool = False
    """Whether its row says that the study is simulated. Storing it then marks the study so."""

    @classmethod
    @abstractmethod
    def store_all(cls, additions: Sequence[Self], upload: Upload) -> list[Stored | Refusal]:
        """Write consecutive additions of one kind, inside the caller's transaction, and say what became of each.

        One that is refused must leave no trace, and storing one twice must add nothing. A preview stores the
        first entries and rolls them back, so no row that is written here may be remembered afterwards.
        """

    def store(self, upload: Upload) -> Stored:
        [result] = self.store_all([self], upload)
        if isinstance(result, Refusal):
            raise result
        return result


_Addition = TypeVar("_Addition", bound=Addition)


def try_each(additions: Sequence[_Addition], store: Callable[[_Addition], Stored]) -> list[Stored | Refusal]:
    results: list[Stored | Refusal] = []
    for addition in additions:
        try:
            results.append(store(addition))
        except Refusal as refusal:
            results.append(refusal)
    return results


@dataclass(frozen=True)
class Entry:
    """One line of the report.

    `origin` says where it comes from: "records500/00000/00001_hr.hea", "Row 7". `load` does the slow reading,
    outside any transaction and perhaps before earlier entries are stored; its `Refusal` rejects this entry alone.
    `files` are the names in `Upload.files` that the entry accounts for. `case_key` ties the line to its case, if
    there is one, so that erasing the case scrubs the line.
    """

    origin: str
    load: Callable[[], Addition]
    files: Sequence[str] = ()
    case_key: str = ""


Source = Callable[[Upload], Iterator[Entry]]
"""Lazy, quick, and free of writes, because it is run to preview, to count and to import.

It gives the same entries in the same order whatever has been stored so far, because an import resumes by position.
A `Refusal` from the source itself fails the whole import.
"""


def refused(origin: str, refusal: Refusal, files: Sequence[str] = (), case_key: str = "") -> Entry:
    return Entry(origin, partial(_raise, refusal), files, case_key)


def rejected(origin: str, reason: str, files: Sequence[str] = (), case_key: str = "") -> Entry:
    return refused(origin, Refusal(reason), files, case_key)


def ignored(origin: str, reason: str, files: Sequence[str] = (), case_key: str = "") -> Entry:
    return refused(origin, Ignored(reason), files, case_key)


def _raise(refusal: Refusal) -> NoReturn:
    raise refusal
