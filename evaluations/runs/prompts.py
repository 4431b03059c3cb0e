"""What a model is shown. Nothing here reads a reference, a read or metadata that the lead has not chosen."""

from typing import Any

from pydantic import BaseModel

from annotations.cases.models import Item
from annotations.ecg.pictures import SizeLimit
from annotations.ecg.render import USUAL_DPI, usual_size
from annotations.errors import Refusal
from annotations.studies.models import Study
from evaluations.parsing.instructions import answer_schema, format_instructions, json_instructions
from evaluations.runs.conditions.catalogue import find_condition
from evaluations.runs.conditions.definition import Condition
from evaluations.runs.conditions.images import USUAL_LAYOUT, StoredImage, images_of_case
from evaluations.runs.conditions.sizes import limit_of
from evaluations.runs.library import FrozenDocument, frozen_library, retrieve
from evaluations.runs.models import CLEAN, Model
from evaluations.runs.replies import questions_of

# Without this a model asks for the missing image, and the control would measure refusals in place of guesses.
NO_IMAGE = "The image is deliberately withheld. Do not ask for it: give your most likely answer from the text alone."
PASSAGES = "These passages were retrieved from a library. They may or may not bear on the case that follows."
END_OF_PASSAGES = "End of the passages."


class Setup(BaseModel, frozen=True):
    """A run's settings, frozen when it starts."""

    temperature: float | None = 0
    max_tokens: int | None = None
    shown_metadata: list[str] = []
    condition: Condition = Condition()
    limit: SizeLimit = SizeLimit()
    library: tuple[FrozenDocument, ...] = ()


def setup_for(study: Study, model: Model, condition: str = CLEAN) -> Setup:
    """Refuses a condition that the study lacks, or that would not reach this model."""
    return setup_under(study, model, find_condition(study, condition))


def setup_under(study: Study, model: Model, chosen: Condition) -> Setup:
    limit = limit_of(model, chosen)
    if model.kind == Model.Kind.BASELINE and chosen.name != CLEAN:
        raise Refusal(f"{model.name} looks at no image or prompt, so it runs only under the condition {CLEAN}.")
    if model.kind == Model.Kind.MANUAL and (chosen.system or chosen.examples):
        raise Refusal(
            f"{model.name} is asked by hand, so it cannot be given the system prompt or examples of {chosen.name}."
        )
    page = usual_size(chosen.layout or USUAL_LAYOUT, chosen.dpi or USUAL_DPI)
    wanted, taken = min(chosen.width or page[0], page[0]), round(page[0] * limit.scale_for(page))
    if (chosen.dpi or chosen.width) and taken < wanted:
        raise Refusal(
            f"The condition {chosen.name} makes a page {wanted} pixels wide, and {model.name} takes only {taken}. "
            "Choose another condition, or have an administrator raise the model’s largest image side."
        )
    return Setup(
        temperature=study.temperature,
        max_tokens=model.max_tokens,
        shown_metadata=study.shown_metadata,
        condition=chosen,
        limit=limit,
        library=library_for(study, chosen),
    )


def library_for(study: Study, condition: Condition) -> tuple[FrozenDocument, ...]:
    library = frozen_library(study) if condition.passages else ()
    if condition.passages and not library:
        raise Refusal(
            f"The condition {condition.name} gives passages, but the library is empty. Add documents under Runs > "
            f"Conditions > Library, or with: ecgreview import library {study.slug} PATH"
        )
    return library


def first_question(item: Item, task_prompt: str, setup: Setup) -> str:
    """A benchmark's question stays word for word: only a condition's own sentences go before and after it."""
    condition = setup.condition
    case = []
    if condition.context and not item.verbatim:
        facts = "\n".join(f"{name}: {value}" for name, value in item.case.facts(setup.shown_metadata).items())
        case += [facts, item.case.context, item.context]
    case.append(item.question or condition.prompts.get(item.task.slug, task_prompt))
    parts = [
        condition.before,
        _passages(item, "\n".join(case), setup) if setup.library else "",
        *case,
        "" if condition.image else NO_IMAGE,
        condition.after,
        format_request(item, setup),
    ]
    return "\n\n".join(part for part in parts if part)


def format_request(item: Item, setup: Setup) -> str:
    if is_structured(item, setup):
        return json_instructions(questions_of(item))
    return "" if item.verbatim else format_instructions(questions_of(item))


def is_structured(item: Item, setup: Setup) -> bool:
    """A reply that is one free text has no structure to ask for."""
    return setup.condition.structured and [field.is_text for field in item.task.field_list] != [True]


def schema_of(item: Item, setup: Setup) -> dict[str, Any] | None:
    return answer_schema(questions_of(item)) if is_structured(item, setup) else None


def _passages(item: Item, shown: str, setup: Setup) -> str:
    """The search knows only what the model is shown, so a passage cannot give away what is withheld.

    A task's own options are the same for every case and would drown its words, so they are only the last resort.
    """
    most = setup.condition.passages
    found = retrieve(setup.library, "\n".join([shown, *item.options]), most)
    if not found:
        questions = questions_of(item)
        options = (f"{option.value} {option.label}" for question in questions for option in question.options)
        found = retrieve(setup.library, "\n".join([*(question.name for question in questions), *options]), most)
    quoted = [f"[{n}] {source}\n{text}" for n, (source, text) in enumerate(found, 1)]
    return "\n\n".join([PASSAGES, *quoted, END_OF_PASSAGES]) if quoted else ""


def images_of(item: Item, setup: Setup) -> list[StoredImage]:
    """Exactly the bytes to send, each of which is kept in the file store."""
    return images_of_case(item.case, setup.condition, setup.limit)
