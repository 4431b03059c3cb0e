"""Taking entries to their outcomes, and those to a report. Entries load outside a transaction and store inside one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from annotations.cases.changes import Change, tasks_changed
from annotations.cases.pseudonyms import keyed_digest, what_became_of
from annotations.errors import Refusal
from annotations.studies.design import mark_simulated
from annotations.tables.names import clean
from annotations.tables.writer import csv_chunks
from ecgreview.imports.cases import ERASED, CaseDraft
from ecgreview.imports.entries import Addition, Entry, Ignored, Stored, Upload
from ecgreview.imports.erasure import RENAMED, withhold
from ecgreview.imports.loose_files import printable
from ecgreview.imports.models import Batch, Outcome

_MOST_FILES_NAMED = 20

COLUMNS = ("origin", "outcome", "case_id", "reason", "warnings", "other_files")


@dataclass(frozen=True)
class Loaded:
    entry: Entry
    result: Addition | Refusal

    @property
    def case_key(self) -> str:
        return self.result.key if isinstance(self.result, CaseDraft) else clean(self.entry.case_key)


def load(entry: Entry) -> Loaded:
    try:
        return Loaded(entry, entry.load())
    except Refusal as refusal:
        return Loaded(entry, refusal)


def store(upload: Upload, group: Sequence[Loaded]) -> list[Outcome]:
    """Store the additions, inside the caller's transaction. The outcomes are not saved."""
    keys = {loaded.case_key for loaded in group} - {""}
    present_keys = what_became_of(upload.study, keys)
    outcomes = [_outcome(loaded.entry, result) for loaded, result in zip(group, _results(upload, group), strict=True)]
    present = upload.study.cases.filter(key__in=keys | set(filter(None, present_keys.values())))
    case_ids = dict(present.values_list("key", "pk"))
    for loaded, outcome in zip(group, outcomes, strict=True):
        key = loaded.case_key
        outcome.key_digest = key and keyed_digest(upload.study, key)
        outcome.case_id = case_ids.get(key)
        if key in present_keys and not outcome.case_id:  # The id was replaced or erased, and must not come back here.
            outcome.case_id = case_ids.get(present_keys[key] or "")
            withhold(outcome, RENAMED if outcome.case_id else ERASED)
    return outcomes


def _results(upload: Upload, group: Sequence[Loaded]) -> list[Stored | Refusal]:
    additions = [loaded.result for loaded in group if isinstance(loaded.result, Addition)]
    runs = (list(run) for _, run in groupby(additions, type))
    results = [result for run in runs for result in run[0].store_all(run, upload)]
    kept = (each for each, result in zip(additions, results, strict=True) if isinstance(result, Stored))
    if any(each.simulated for each in kept) and mark_simulated(upload.study, upload.actor):
        tasks_changed(upload.study, change=Change.RESULTS)
    stored = iter(results)
    return [loaded.result if isinstance(loaded.result, Refusal) else next(stored) for loaded in group]


def _outcome(entry: Entry, result: Stored | Refusal) -> Outcome:
    others = [name for name in entry.files if not entry.origin.startswith(name)]
    more = f"; and {len(others) - _MOST_FILES_NAMED:,} more" if len(others) > _MOST_FILES_NAMED else ""
    outcome = Outcome(origin=_text(entry.origin), other_files=_text("; ".join(others[:_MOST_FILES_NAMED]) + more))
    if isinstance(result, Refusal):
        outcome.status = Outcome.Status.IGNORED if isinstance(result, Ignored) else Outcome.Status.REJECTED
        outcome.reason = _text(str(result))
    else:
        outcome.status = Outcome.Status.CREATED if result.created else Outcome.Status.PRESENT
        outcome.warnings = _text("\n".join(result.warnings))
    return outcome


def _text(text: str) -> str:
    return clean(printable(text))


def report_csv(batch: Batch, excel: bool = False) -> Iterator[bytes]:
    words = {status: label.lower() for status, label in Outcome.Status.choices}
    lines = batch.outcomes.values_list("origin", "status", "case__key", "reason", "warnings", "other_files")
    rows = (dict(zip(COLUMNS, line, strict=True)) | {"outcome": words[line[1]]} for line in lines.iterator())
    return csv_chunks(COLUMNS, rows, excel)
