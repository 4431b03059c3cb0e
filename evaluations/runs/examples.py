"""Solved examples: drawing them from the training split, and choosing those that may go before a question."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from annotations.cases.models import Case, CaseAttachment, Item, ItemQuerySet
from annotations.errors import Refusal
from annotations.reads.answers import Value
from annotations.reads.models import Reference
from annotations.studies.models import Study, Task
from evaluations.llm.messages import Turn
from evaluations.parsing.instructions import format_answer, json_answer
from evaluations.runs.allowances import flagged_cases, with_likely_identifiers, withheld_cases
from evaluations.runs.conditions import images
from evaluations.runs.conditions.images import StoredImage, images_of_case
from evaluations.runs.models import Model
from evaluations.runs.models.library import Example
from evaluations.runs.prompts import Setup, first_question, is_structured
from evaluations.runs.replies import questions_of

SPARES = 5
"""Frozen beyond the number asked for. They stand in for an example of the same patient, or one that is withdrawn."""
_SCREENED_AT_ONCE = 50
_LEAST_IMAGE_BYTES = 150_000


def training_items(study: Study) -> ItemQuerySet:
    """A dialogue is left out, since its reference does not answer its first question alone."""
    return Item.objects.included(study, ()).filter(case__split=Case.Split.TRAIN, turns=[])


def draw_examples(task: Task, items: ItemQuerySet, setup: Setup, *, screened: bool) -> list[Example]:
    """Unsaved, in the order in which they are given, with spares. Every model gets the same draw.

    A patient's second item comes after all other patients' first. A case with likely identifiers comes last, and only
    for a model that is not screened.
    """
    wanted = setup.condition.examples + SPARES
    without_passages = setup.model_copy(update={"library": ()})
    firsts: dict[str | int, Example] = {}
    seconds: list[Example] = []
    suspects: list[Example] = []
    for reference, is_suspect in _candidates(task, items, setup):
        item = reference.item
        item.task = task
        if (is_suspect and screened) or not (answer := _answer(reference, setup)):
            continue
        example = Example(
            task=task, item=item, prompt=first_question(item, task.prompt, without_passages), answer=answer
        )
        if is_suspect:
            suspects.append(example)
        elif firsts.setdefault(item.case.patient or item.case_id, example) is not example:
            seconds.append(example)
        if len(firsts) == wanted:
            break
    return [*firsts.values(), *seconds, *suspects][:wanted]


def _candidates(task: Task, items: ItemQuerySet, setup: Setup) -> Iterator[tuple[Reference, bool]]:
    """Each with whether it has likely identifiers. Full references come first, in an order that the seed decides."""
    current = Reference.objects.current().filter(item__in=items.filter(task=task))
    ranked = sorted(
        (
            -len(values),
            any(unknown.values()),
            hashlib.sha256(f"{setup.condition.seed}:{case}:{key}".encode()).digest(),
            pk,
        )
        for pk, values, unknown, case, key in current.values_list(
            "pk", "values", "unknown", "item__case__key", "item__key"
        )
    )
    for start in range(0, len(ranked), _SCREENED_AT_ONCE):
        ids = [row[-1] for row in ranked[start : start + _SCREENED_AT_ONCE]]
        references = Reference.objects.with_points().select_related("item__case").in_bulk(ids)
        cases = Case.objects.filter(pk__in=[reference.item.case_id for reference in references.values()])
        flagged, suspects = flagged_cases(cases), with_likely_identifiers(cases, setup.shown_metadata, references=True)
        for reference in filter(None, map(references.get, ids)):
            if reference.item.case_id not in flagged:
                yield reference, reference.item.case_id in suspects


def _answer(reference: Reference, setup: Setup) -> str:
    """Blank if the reference has no answer, or one that the model could not give."""
    questions = questions_of(reference.item)
    values: dict[str, Value] = {}
    for question in questions:
        value = reference.values.get(question.slug)
        if question.kind == "text" and not value:
            points = (p for p in reference.key_points if p.field.slug == question.slug and not p.negative)
            value = "\n".join(point.text for point in points) or None
        if value is None:
            continue
        chosen = set(value if isinstance(value, list) else [value])
        if question.options and not chosen <= {option.value for option in question.options}:
            return ""
        values[question.slug] = value
    write = json_answer if is_structured(reference.item, setup) else format_answer
    return write(questions, values) if values else ""


@dataclass(frozen=True)
class ShownExample:
    example: Example
    images: tuple[StoredImage, ...]

    @property
    def turn(self) -> Turn:
        return Turn(self.example.prompt, self.images, self.example.answer)


class ExamplePool:
    """Those of a run's examples that may still be sent to its model, for questions on these cases."""

    def __init__(
        self, study: Study, model: Model, setup: Setup, examples: Iterable[Example], asked: Collection[int]
    ) -> None:
        self._setup = setup
        drawn = [(example, example.item.case) for example in examples]
        cases = study.cases.filter(pk__in={case.pk for _, case in drawn}, split=Case.Split.TRAIN, exclusion="")
        withheld = withheld_cases(study, model, cases, setup.shown_metadata, judging=True)
        usable = set(cases.values_list("pk", flat=True)) - withheld.keys()
        self._usable = [(example, case) for example, case in drawn if case.pk in usable]
        self._identities = _identities(study, usable | set(asked))
        links = CaseAttachment.objects.filter(case__in=self._identities)
        self._with_tracings = set(links.values_list("case", flat=True))
        self._images: dict[int, tuple[StoredImage, ...]] = {}

    def before(self, item: Item, own_images: Sequence[StoredImage] = ()) -> list[ShownExample]:
        """Refuses rather than give fewer than the condition says."""
        setup, chosen = self._setup, []
        for example, case in self._usable:
            if example.task_id == item.task_id and not self._gives_away(example.item, item):
                with suppress(Refusal):  # The condition cannot draw this one, so a spare stands in.
                    if case.pk not in self._images:
                        self._images[case.pk] = tuple(images_of_case(case, setup.condition, setup.limit))
                    chosen.append((example, case))
            if len(chosen) == setup.condition.examples:
                return self._within_one_request(chosen, own_images)
        raise Refusal(
            f"It was not sent, because only {len(chosen)} of its {setup.condition.examples} examples can be given. The "
            "others are of the same patient or question, or have been withheld or erased. Add training cases, and "
            "start a new run."
        )

    def _gives_away(self, example: Item, asked: Item) -> bool:
        """Question banks repeat themselves, and a case without a tracing is told from another only by its words."""
        if not self._identities[example.case_id].isdisjoint(self._identities[asked.case_id]):
            return True
        are_text = self._with_tracings.isdisjoint([example.case_id, asked.case_id])
        return are_text and self._wording(example) == self._wording(asked)

    def _wording(self, item: Item) -> list[str]:
        facts = map(str, item.case.facts(self._setup.shown_metadata).items())
        story = " ".join([*facts, item.case.context, item.context, item.question])
        return [" ".join(text.casefold().split()) for text in (story, *sorted(item.options))]

    def _within_one_request(
        self, chosen: Sequence[tuple[Example, Case]], own_images: Sequence[StoredImage]
    ) -> list[ShownExample]:
        """Heavy examples are compressed, so that the asked case's images stay as they are without examples."""
        room = images.REQUEST_BYTES - sum(len(image.data) for image in own_images)
        weights = [len(image.data) for _, case in chosen for image in self._images[case.pk]]
        if not weights or sum(weights) <= room:
            return [ShownExample(example, self._images[case.pk]) for example, case in chosen]
        # In steps, so that cases of about the same weight share the compressed images.
        share = max(1, room // len(weights) // _LEAST_IMAGE_BYTES) * _LEAST_IMAGE_BYTES
        limit, condition = self._setup.limit.model_copy(update={"image_bytes": share}), self._setup.condition
        return [ShownExample(example, tuple(images_of_case(case, condition, limit))) for example, case in chosen]


def _identities(study: Study, cases: Collection[int]) -> dict[int, set[str | int]]:
    """For each case: itself, the cases that share a tracing with it, and the patients of all those."""
    found: dict[int, set[str | int]] = defaultdict(set)
    for case, patient in study.cases.filter(pk__in=cases).values_list("pk", "patient"):
        found[case] |= {case, patient or case}
    links = CaseAttachment.objects.filter(case__in=cases, attachment__case_links__case__study=study)
    sharing = links.values_list("case", "attachment__case_links__case", "attachment__case_links__case__patient")
    for case, other, patient in sharing:
        found[case] |= {other, patient or other}
    return found
