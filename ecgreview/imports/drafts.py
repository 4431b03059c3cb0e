"""The change that every source of cases gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from django.db.models import Q

from annotations.cases import storage
from annotations.cases.former_keys import what_became_of
from annotations.cases.intake import attach, pack
from annotations.cases.models import Case, CaseAttachment, Item
from annotations.cases.pseudonyms import pseudonym
from annotations.cases.screening import find_identifiers
from annotations.ecg.files import Tracing
from annotations.errors import Refusal
from annotations.reads.answers import Answer
from annotations.reads.models import Reference
from annotations.reads.references import set_reference
from annotations.studies.imported import mark_simulated
from annotations.studies.models import Study, Task
from annotations.tables.names import clean
from ecgreview.imports.entries import Change, Stored, Upload

ERASED = "This case was erased, so it is not imported again."
IDENTIFYING = "may identify the patient"

_LONGEST_KEY = 200
_LEADS_OWN_FACTS = {"tags"}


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
    simulated: bool = False
    warnings: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.key, self.context = clean(self.key).strip(), clean(self.context)
        if not self.key:
            raise Refusal("The case has no id; give it one.")
        if any(len(key) > _LONGEST_KEY for key in (self.key, *(item.key for item in self.items))):
            raise Refusal(f"An id has at most {_LONGEST_KEY} characters; shorten this one.")
        self._files = [pack(tracing.content) for tracing in self.tracings]

    @property
    def hashes(self) -> list[str]:
        return [attachment.sha256 for attachment, _ in self._files]

    def store(self, upload: Upload) -> Stored:
        study = upload.study
        warnings = [*self.warnings, *(warning for tracing in self.tracings for warning in tracing.warnings)]
        case = self._existing(study)
        is_new = case is None
        if case is None:
            case = study.cases.create(
                key=self.key,
                patient=self._patient(study),
                context=self.context,
                metadata=self._facts(),
                exclusion=self.exclusion,
            )
            grew, lacks_files = True, bool(self._files)
        else:
            lacks_files = self._lacks_files(case)
            grew = self._complete(case, study, warnings) or lacks_files
        grew |= self._add_items(case, is_new, upload, warnings)
        if self.simulated:
            mark_simulated(study, upload.actor)
        if lacks_files:  # Last, so that a refused case leaves nothing in the file store.
            warnings += self._twin_warnings(study)
            attach(case, [attachment for attachment, _ in self._files])
            for _, data in () if upload.previewing else self._files:
                storage.put(data)
        if grew and not case.edited_at:
            warnings += self._identifier_warnings(case)
        return Stored(grew, tuple(dict.fromkeys(warnings)))

    def _existing(self, study: Study) -> Case | None:
        cases = study.cases.select_for_update(no_key=True)
        if case := cases.filter(key=self.key).first():
            return case
        fates = what_became_of(study, [self.key])
        if fates and fates[self.key] is None:
            raise Refusal(ERASED)
        return cases.get(key=fates[self.key]) if fates else None

    def _patient(self, study: Study) -> str:
        if self.patient_id:
            return pseudonym(study, self.patient_id)
        return next((pseudonym(study, tracing.patient_id) for tracing in self.tracings if tracing.patient_id), "")

    def _facts(self) -> dict[str, object]:
        layers = [*(tracing.metadata for tracing in reversed(self.tracings)), self.metadata]
        return {name: value for layer in layers for name, value in layer.items() if value not in (None, "")}

    def _lacks_files(self, case: Case) -> bool:
        if not self._files:
            return False
        present = [link.arrived_as for link in case.attachment_links.all()]
        if present and present != self.hashes:
            raise _conflict(case, "a different ECG or picture")
        if not present:
            _require_unseen(case, "an ECG or picture")
        return not present

    def _complete(self, case: Case, study: Study, warnings: list[str]) -> bool:
        """Fill in what the case lacks, and say whether there was any."""
        before = (case.patient, case.context, case.metadata)
        if self.patient_id and case.patient and self._patient(study) not in ("", case.patient):
            raise _conflict(case, "a different patient")
        case.patient = case.patient or self._patient(study)
        if not case.edited_at:
            if self.context and not case.context:
                _require_unseen(case, "clinical context")
                case.context = self.context
            elif self.context not in ("", case.context):
                raise _conflict(case, "different clinical context")
            stated = {name: value for name, value in self._facts().items() if name in self.metadata}
            differing = {name for name, value in stated.items() if case.metadata.get(name, value) != value}
            if names := sorted(differing - _LEADS_OWN_FACTS):
                warnings.append(f"The case already has another value for {', '.join(names)}, which was kept.")
            case.metadata = self._facts() | case.metadata
        if before == (case.patient, case.context, case.metadata):
            return False
        case.save(update_fields=["patient", "context", "metadata"])
        return True

    def _add_items(self, case: Case, is_new: bool, upload: Upload, warnings: list[str]) -> bool:
        items = {} if is_new else {(item.task_id, item.key): item for item in case.items.all()}
        new: list[Item] = []
        references: list[tuple[Item, Answer]] = []
        for draft in self._item_drafts(upload, covered={task_id for task_id, _ in items}):
            task = upload.tasks[draft.task]
            arriving = _item(case, task, draft)
            item = items.setdefault((task.pk, draft.key), arriving)
            item.task = task
            if item is arriving:
                new.append(item)
            elif not case.edited_at and any(_wording(arriving)) and _wording(arriving) != _wording(item):
                raise Refusal(
                    f"Case “{case.key}” already has a different question of the task {task.slug}; "
                    "give each of its questions an item_id of its own."
                )
            if draft.reference is not None:
                references.append((item, draft.reference))
        if not items:
            warnings.append("No task of the study takes this case, so it has no item to read or ask.")
        referenced = [item for item, _ in references if item.pk]
        current = Reference.objects.filter(item__in=referenced).current().with_points() if referenced else ()
        present = {reference.item_id: reference.answer for reference in current}
        Item.objects.bulk_create(new)
        grew = bool(new)
        for item, answer in references:
            if item.pk not in present:
                set_reference(item, answer, Reference.Source.IMPORTED)
                present[item.pk], grew = answer, True
            elif present[item.pk] != answer:
                warnings.append(f"The case already has another reference for {item.task.slug}, which was kept.")
        return grew

    def _item_drafts(self, upload: Upload, covered: set[int]) -> Iterator[ItemDraft]:
        yield from self.items
        listed = {item.task for item in self.items}
        for slug, task in upload.tasks.items() if self.general_items else ():
            if not (task.benchmark or needs_options(task) or slug in listed or task.pk in covered):
                yield ItemDraft(slug)

    def _twin_warnings(self, study: Study) -> list[str]:
        if len(self._files) > 1:  # A case that compares ECGs shares them with others by design.
            return []
        attachment = self._files[0][0]
        twins = CaseAttachment.objects.filter(attachment=attachment).values_list("case__study", "case__key")
        # The study is picked out here, or SQLite would start from its cases, and slow down as they grow.
        keys = [key for study_id, key in twins.order_by("pk") if study_id == study.pk]
        return [f"The same {attachment.kind} is already in the study, as case “{key}”." for key in keys[:1]]

    def _identifier_warnings(self, case: Case) -> Iterator[str]:
        own_items = (item for item in self.items if not item.verbatim)
        texts = [self.context, *(text for item in own_items for text in (item.question, item.context, *item.turns))]
        for what, written in (("id", [case.key]), ("clinical text", texts)):
            if kinds := sorted({found.kind for text in written if text for found in find_identifiers(text)}):
                yield f"The case's {what} {IDENTIFYING} ({', '.join(kinds)})."


def needs_options(task: Task) -> bool:
    """Whether the task cannot be asked unless the item brings options."""
    return any(field.has_options and not field.option_definitions for field in task.field_list)


def _item(case: Case, task: Task, draft: ItemDraft) -> Item:
    if needs_options(task) and not draft.options:
        raise Refusal(f"The task {task.slug} takes its options from each item; give this one its options.")
    return Item(
        case=case,
        task=task,
        key=draft.key,
        question=clean(draft.question),
        verbatim=draft.verbatim,
        context=clean(draft.context),
        options=[clean(option) for option in draft.options],
        turns=[clean(turn) for turn in draft.turns],
    )


def _wording(item: Item) -> tuple[object, ...]:
    return item.question, item.context, item.options, item.turns


def _conflict(case: Case, what: str) -> Refusal:
    return Refusal(f"The study already has a case “{case.key}” with {what}; give this one another id.")


def _require_unseen(case: Case, what: str) -> None:
    if case.items.filter(Q(reads__isnull=False) | Q(responses__isnull=False)).exists():
        raise Refusal(f"Case “{case.key}” has been read or answered without {what}; give this one another id.")
