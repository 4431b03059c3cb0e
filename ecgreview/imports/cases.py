"""Drafts of cases, which every source of cases gives, and storing them.

They are checked in memory against what the study has, and written in a few queries.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from django.db.models import Q

from annotations.cases import storage
from annotations.cases.attachments import pack
from annotations.cases.changes import items_changed
from annotations.cases.models import Attachment, Case, CaseAttachment, Item
from annotations.cases.originals import MASKED_AGAIN, Originals
from annotations.cases.passages import rename
from annotations.cases.pseudonyms import add_aliases, pseudonym, what_became_of
from annotations.cases.screening import find_identifiers
from annotations.ecg.files import Tracing
from annotations.errors import Refusal
from annotations.reads.answers import Answer
from annotations.reads.models import Reference
from annotations.reads.references import set_reference
from annotations.studies.design import freeze
from annotations.studies.models import Task
from annotations.tables.names import clean
from ecgreview.imports.entries import Addition, Stored, Upload, try_each

ERASED = "This case was erased, so it is not imported again."
AWAITING_FILE = "Its ECG or picture has not been imported yet."
IDENTIFYING = "may identify the patient"

_LONGEST_KEY = 200
_COMPLETED = ["patient", "context", "metadata", "exclusion", "provisional"]
_WORDING = ["question", "verbatim", "context", "options", "turns"]
_LEADS_OWN_FACTS = {"tags"}

_Place = tuple[int, str]
"""An item's task and key."""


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

    def as_item(self, case: Case, task: Task) -> Item:
        if needs_options(task) and not self.options:
            raise Refusal(f"The task {task.slug} takes its options from each item; give this one its options.")
        return Item(
            case=case,
            task=task,
            key=self.key,
            question=clean(self.question),
            verbatim=self.verbatim,
            context=clean(self.context),
            options=[clean(option) for option in self.options],
            turns=[clean(turn) for turn in self.turns],
        )


@dataclass
class CaseDraft(Addition):
    """A case to create. If it is already there, it gains the items, references and facts that it lacks.

    `patient_id` is the raw one. It and `metadata` take precedence over what the tracings say, whose warnings are
    reported too. With `general_items`, the case also gets an item of each chosen task that is tied to no benchmark.

    Whether a file or its row comes first must not matter. So what a `loose` file brings is provisional, and gives way
    to a draft that is `from_row`. `file_key` is the id that a row's one file would have by itself. With `absent`,
    that file is not here: it came earlier or, if the row is `waiting`, may come later.
    """

    key: str
    tracings: Sequence[Tracing] = ()
    patient_id: str = ""
    context: str = ""
    metadata: Mapping[str, object] = field(default_factory=dict)
    items: Sequence[ItemDraft] = ()
    general_items: bool = True
    exclusion: str = ""
    simulated: bool = False
    warnings: Sequence[str] = ()
    loose: bool = False
    from_row: bool = False
    file_key: str = ""
    absent: Refusal | None = None
    waiting: bool = False

    def __post_init__(self) -> None:
        self.key, self.context = clean(self.key).strip(), clean(self.context)
        if not self.key:
            raise Refusal("The case has no id; give it one.")
        if any(len(key) > _LONGEST_KEY for key in (self.key, *(item.key for item in self.items))):
            raise Refusal(f"An id has at most {_LONGEST_KEY} characters; shorten this one.")
        self.files = [pack(tracing.content) for tracing in self.tracings]

    @property
    def hashes(self) -> list[str]:
        return [attachment.sha256 for attachment, _ in self.files]

    @property
    def stated_patient_id(self) -> str:
        return next(filter(None, (self.patient_id, *(tracing.patient_id for tracing in self.tracings))), "")

    @property
    def facts(self) -> dict[str, object]:
        layers = [*(tracing.metadata for tracing in reversed(self.tracings)), self.metadata]
        return {name: value for layer in layers for name, value in layer.items() if value not in (None, "")}

    def items_among(self, tasks: Mapping[str, Task], covered: Collection[int]) -> Iterator[ItemDraft]:
        """Its own items, and the general ones of the tasks that the case has no item of yet."""
        yield from self.items
        listed = {item.task for item in self.items}
        for slug, task in tasks.items() if self.general_items else ():
            if not (task.benchmark or needs_options(task) or slug in listed or task.pk in covered):
                yield ItemDraft(slug)

    @classmethod
    def store_all(cls, additions: Sequence[Self], upload: Upload) -> list[Stored | Refusal]:
        writer = CaseWriter(upload, additions)
        results = try_each(additions, writer.add)
        writer.write()
        return results


def needs_options(task: Task) -> bool:
    """Whether the task cannot be asked unless the item brings options."""
    return any(field.has_options and not field.option_definitions for field in task.field_list)


@dataclass
class _CaseState:
    """What a case has, counting what is yet to be written."""

    case: Case
    hashes: list[str] = field(default_factory=list)
    items: dict[_Place, Item] = field(default_factory=dict)
    references: dict[_Place, Answer] = field(default_factory=dict)

    @property
    def provisional(self) -> list[str]:
        return [] if self.case.edited_at else self.case.provisional or []


class CaseWriter:
    """Use it inside one transaction: `add` each of the drafts, then `write`."""

    def __init__(self, upload: Upload, drafts: Sequence[CaseDraft]) -> None:
        self._upload = upload
        keys = {key for draft in drafts for key in (draft.key, draft.file_key) if key}
        self._present_keys = what_became_of(upload.study, keys)
        self._held = self._lock({*keys, *filter(None, self._present_keys.values())})
        links = CaseAttachment.objects.filter(attachment__in={sha256 for draft in drafts for sha256 in draft.hashes})
        # The study is picked out here, or SQLite would start from its cases, and slow down as they grow.
        owners = links.order_by("-pk").values_list("attachment", "case__study", "case__key")
        self._first_owners = {sha256: key for sha256, study_id, key in owners if study_id == upload.study.pk}
        self._originals = Originals(upload.study, [attachment for draft in drafts for attachment, _ in draft.files])
        self._changed: dict[str, Case] = {}
        self._links: list[CaseAttachment] = []
        self._files: dict[str, bytes] = {}
        self._items: list[Item] = []
        self._references: list[tuple[Item, Answer]] = []
        self._reworded: list[Item] = []
        self._aliases: list[tuple[Case, str]] = []
        self._grown: list[Case] = []

    def add(self, draft: CaseDraft) -> Stored:
        """A draft that is refused leaves no trace."""
        held = self._find(draft)
        case = held.case
        patient = pseudonym(self._upload.study, draft.stated_patient_id)
        corrects = draft.from_row and case.provisional is not None and not case.edited_at
        _check(held, draft, "" if corrects and "patient_id" in held.provisional else patient)
        self._check_absent(held, draft)
        if not held.hashes:
            self._originals.refuse_erased([attachment for attachment, _ in draft.files])
        is_open = corrects and not _is_worked_on(case)
        items = self._arriving_items(held, draft, is_open)

        warnings = [*draft.warnings, *(warning for tracing in draft.tracings for warning in tracing.warnings)]
        grew = case.key not in self._held
        if grew and draft.loose:
            case.provisional = ["case_id", "patient_id", "exclusion", *draft.facts]
        if corrects:
            grew |= self._correct(held, draft, patient, is_open, warnings)
        self._held[case.key] = held
        self._await_file(held, draft, warnings)
        if (draft.loose or draft.from_row) and (unstated := _only_from_files(case, draft, patient)):
            case.provisional = list(dict.fromkeys([*(case.provisional or ()), *unstated]))
        if _complete(case, draft, patient, warnings) or grew:
            self._changed[case.key], grew = case, True
        grew |= self._add_files(held, draft, warnings)
        grew |= self._add_items(held, items, warnings)
        if grew:
            self._grown.append(case)
        if grew and not case.edited_at:
            warnings += _identifier_warnings(case, draft)
        return Stored(grew, tuple(dict.fromkeys(warnings)))

    def write(self) -> None:
        cases = self._changed.values()
        Case.objects.bulk_update([case for case in cases if case.pk], _COMPLETED)
        Case.objects.bulk_create(case for case in cases if not case.pk)
        add_aliases(self._aliases)
        Item.objects.bulk_update(self._reworded, _WORDING)
        Attachment.objects.bulk_create((link.attachment for link in self._links), ignore_conflicts=True)
        CaseAttachment.objects.bulk_create(self._links)
        Item.objects.bulk_create(self._items)
        self._write_references()
        if not self._upload.previewing:
            for sha256 in self._files.keys() - self._upload.written:  # None, if the pipeline is the caller.
                storage.put(self._files[sha256])
        if self._grown:
            items_changed(self._upload.study, list(Item.objects.filter(case__in=self._grown).only("task")))

    def _write_references(self) -> None:
        """Each is its item's first, so only key points call for the usual step."""
        plain = []
        for item, answer in self._references:
            if answer.points:
                set_reference(item, answer, Reference.Source.IMPORTED)
            else:
                columns = {"values": answer.values, "unknown": answer.unknown}
                plain.append(Reference(item=item, version=1, source=Reference.Source.IMPORTED, **columns))
        Reference.objects.bulk_create(plain)
        freeze(reference.item.task for reference in plain)

    def _lock(self, keys: set[str]) -> dict[str, _CaseState]:
        cases = self._upload.study.cases.select_for_update(no_key=True).filter(key__in=keys).order_by("pk")
        held = {case.pk: _CaseState(case) for case in cases}
        for link in CaseAttachment.objects.filter(case__in=held):
            held[link.case_id].hashes.append(link.arrived_as)
        items = Item.objects.filter(case__in=held).in_bulk()
        for item in items.values():
            held[item.case_id].items[item.task_id, item.key] = item
        for reference in Reference.objects.filter(item__case__in=held).current().with_points():
            item = items[reference.item_id]
            held[item.case_id].references[item.task_id, item.key] = reference.answer
        return {one.case.key: one for one in held.values()}

    def _find(self, draft: CaseDraft) -> _CaseState:
        key = draft.key if draft.key in self._held else self._present_keys.get(draft.key, draft.key)
        if key is None:
            raise Refusal(ERASED)
        if key in self._held:
            return self._held[key]
        first = self._held.get(draft.file_key)
        if (
            first
            and first.case.pk
            and "case_id" in first.provisional
            and (draft.absent or draft.hashes == first.hashes)
        ):
            return first
        return _CaseState(Case(study=self._upload.study, key=key, exclusion=draft.exclusion))

    def _check_absent(self, held: _CaseState, draft: CaseDraft) -> None:
        """A row may lack its file if that is this case's already, or can still become so."""
        owner = draft.file_key if draft.file_key in self._held else self._present_keys.get(draft.file_key, "")
        is_own = held.case.key in (owner, draft.file_key)
        if draft.absent and not (
            (is_own and held.hashes) or (draft.waiting and (is_own or owner == "") and not held.hashes)
        ):
            raise draft.absent

    def _await_file(self, held: _CaseState, draft: CaseDraft, warnings: list[str]) -> None:
        """The file that a row names is this case's, should it ever come by itself.

        A new case is excluded until then, or readers and models would be asked about an ECG that they are not shown.
        """
        if draft.absent and not held.hashes:
            warnings.append("Its file is not here. It joins the case when it is imported.")
            if not held.case.pk:
                held.case.exclusion = held.case.exclusion or AWAITING_FILE
            if draft.file_key != held.case.key:
                self._aliases.append((held.case, draft.file_key))

    def _correct(self, held: _CaseState, draft: CaseDraft, patient: str, is_open: bool, warnings: list[str]) -> bool:
        """Let the row replace what only the case's file has stated. Returns whether anything changed."""
        case = held.case
        before = case.key, case.patient, case.metadata, case.exclusion
        if case.key == draft.file_key != draft.key and draft.key not in self._present_keys:
            del self._held[case.key]
            self._changed.pop(case.key, None)
            self._present_keys[case.key] = draft.key
            self._first_owners.update(dict.fromkeys(held.hashes, draft.key))
            rename(case, draft.key, self._upload.actor)
            warnings.append("Its file was already a case, which now has this id.")
        own = {"case_id": draft.key, "patient_id": draft.patient_id and patient, "exclusion": draft.exclusion}
        stated = {name for name in held.provisional if {**draft.metadata, **own}.get(name) not in (None, "")}
        if "patient_id" in stated:
            case.patient = patient
        if is_open:
            case.metadata = case.metadata | {name: draft.metadata[name] for name in stated - own.keys()}
        if "exclusion" in stated and is_open:
            case.exclusion = case.exclusion or draft.exclusion
        elif "exclusion" in stated and not case.exclusion:
            warnings.append("The case has been read or answered, so it was not excluded. Exclude it on its page.")
        if stated:
            case.provisional = [name for name in held.provisional if name not in stated]
            self._changed[case.key] = case
        return before != (case.key, case.patient, case.metadata, case.exclusion)

    def _arriving_items(self, held: _CaseState, draft: CaseDraft, is_open: bool) -> list[tuple[Item, Answer | None]]:
        """Each item that the draft speaks of, whether new or not, and the reference that it brings.

        If the case `is_open`, an item that its file gave it is worded anew.
        """
        known, arriving = dict(held.items), []
        for given in draft.items_among(self._upload.tasks, covered={task_id for task_id, _ in held.items}):
            task = self._upload.tasks[given.task]
            new = given.as_item(held.case, task)
            item = known.setdefault((task.pk, given.key), new)
            if is_open and item.pk and any(_wording(new)) and not any(_wording(item)):
                new.pk, item = item.pk, new
            elif not held.case.edited_at and any(_wording(new)) and _wording(new) != _wording(item):
                raise Refusal(
                    f"Case “{held.case.key}” already has a different question of the task {task.slug}; "
                    "give each of its questions an item_id of its own."
                )
            item.task = task
            arriving.append((item, given.reference))
        return arriving

    def _add_files(self, held: _CaseState, draft: CaseDraft, warnings: list[str]) -> bool:
        if held.hashes or not draft.files:
            return False
        held.hashes = draft.hashes
        if held.case.exclusion == AWAITING_FILE:
            held.case.exclusion, self._changed[held.case.key] = draft.exclusion, held.case
        for position, (attachment, data) in enumerate(draft.files):
            self._links.append(link := self._originals.link(held.case, attachment, position))
            if link.original_sha256:
                warnings.append(MASKED_AGAIN)
                continue
            self._files[attachment.sha256] = data
            owner = self._first_owners.setdefault(attachment.sha256, held.case.key)
            if owner != held.case.key and len(draft.files) == 1:  # A case that compares ECGs shares them by design.
                warnings.append(f"The same {attachment.kind} is already in the study, as case “{owner}”.")
        return True

    def _add_items(self, held: _CaseState, arriving: list[tuple[Item, Answer | None]], warnings: list[str]) -> bool:
        before = len(held.items), len(held.references), len(self._reworded)
        for item, answer in arriving:
            place = item.task_id, item.key
            if place not in held.items:
                held.items[place] = item
                self._items.append(item)
            elif item is not held.items[place]:
                held.items[place] = item
                self._reworded.append(item)
            if answer is not None and place not in held.references:
                held.references[place] = answer
                self._references.append((item, answer))
            elif answer is not None and answer != held.references[place]:
                warnings.append(f"The case already has another reference for {item.task.slug}, which was kept.")
        if not held.items:
            warnings.append("No task of the study takes this case, so it has no item to read or ask.")
        return before != (len(held.items), len(held.references), len(self._reworded))


def _check(held: _CaseState, draft: CaseDraft, patient: str) -> None:
    """Refuse a draft that contradicts the case, or would change what its readers and models have seen."""
    case = held.case
    context = "" if case.edited_at else draft.context
    for what, present, arriving in (
        ("ECG or picture", held.hashes, draft.hashes),
        ("clinical context", case.context, context),
        ("patient", case.patient, draft.patient_id and patient),
    ):
        if present and arriving and present != arriving:
            raise Refusal(
                f"The study already has a case “{case.key}” with a different {what}; give this one another id."
            )
    gains = (draft.hashes and not held.hashes) or (context and not case.context)
    if gains and _is_worked_on(case):
        raise Refusal(f"Case “{case.key}” has been read or answered without this ECG or context; give it another id.")


def _is_worked_on(case: Case) -> bool:
    return bool(case.pk) and case.items.filter(Q(reads__isnull=False) | Q(responses__isnull=False)).exists()


def _only_from_files(case: Case, draft: CaseDraft, patient: str) -> list[str]:
    """What the case is about to take from inside its files, because no table has stated it."""
    facts = [name for name in draft.facts if name not in case.metadata and draft.metadata.get(name) in (None, "")]
    return ["patient_id"] * bool(patient and not case.patient and not draft.patient_id) + facts * (not case.edited_at)


def _complete(case: Case, draft: CaseDraft, patient: str, warnings: list[str]) -> bool:
    """Fill in what the case lacks, and say whether there was any."""
    before = case.patient, case.context, case.metadata
    case.patient = case.patient or patient
    if not case.edited_at:
        facts = draft.facts
        differing = {name for name, value in facts.items() if case.metadata.get(name, value) != value}
        if names := sorted(differing.intersection(draft.metadata) - _LEADS_OWN_FACTS):
            warnings.append(f"The case already has another value for {', '.join(names)}, which was kept.")
        case.context, case.metadata = case.context or draft.context, facts | case.metadata
    return before != (case.patient, case.context, case.metadata)


def _wording(item: Item) -> tuple[object, ...]:
    return item.question, item.context, item.options, item.turns


def _identifier_warnings(case: Case, draft: CaseDraft) -> Iterator[str]:
    own_items = (item for item in draft.items if not item.verbatim)
    texts = [draft.context, *(text for item in own_items for text in (item.question, item.context, *item.turns))]
    for what, written in (("id", [case.key]), ("clinical text", texts)):
        if kinds := sorted({found.kind for text in written if text for found in find_identifiers(text)}):
            yield f"The case's {what} {IDENTIFYING} ({', '.join(kinds)})."
