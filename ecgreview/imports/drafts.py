"""The change that every source of cases gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from annotations.ecg.files import Tracing
from annotations.reads.answers import Answer
from ecgreview.imports.entries import Change, Stored, Upload


@dataclass(frozen=True)
class ItemDraft:
    """An item of the task with the slug `task`, which is one of `Upload.tasks`. See `Item` for the other fields."""

    task: str
    key: str = ""
    question: str = ""
    verbatim: bool = False
    context: str = ""
    options: Sequence[str] = ()
    turns: Sequence[str] = ()
    reference: Answer | None = None


@dataclass
class CaseDraft(Change):
    """A case to create. If it is already there, it gains the items, references and facts that it lacks.

    `patient_id` is the raw one. It and `metadata` take precedence over what the tracings say, whose warnings are
    reported too. With `general_items`, the case also gets an item of each chosen task that is tied to no benchmark.
    """

    key: str
    tracings: Sequence[Tracing] = ()
    patient_id: str = ""
    context: str = ""
    metadata: Mapping[str, object] = field(default_factory=dict)
    items: Sequence[ItemDraft] = ()
    general_items: bool = True
    exclusion: str = ""
    warnings: Sequence[str] = ()

    def store(self, upload: Upload) -> Stored:
        raise NotImplementedError
