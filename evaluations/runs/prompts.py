"""What a model is shown. Nothing here reads a reference, a read or metadata that the lead has not chosen."""

from pydantic import BaseModel

from annotations.cases.models import Item
from annotations.ecg.pictures import SizeLimit
from annotations.ecg.render import USUAL_DPI, usual_size
from annotations.errors import Refusal
from annotations.studies.models import Study
from evaluations.parsing.instructions import format_instructions
from evaluations.runs.conditions.catalogue import find_condition
from evaluations.runs.conditions.definition import Condition
from evaluations.runs.conditions.images import USUAL_LAYOUT, StoredImage, images_of_case, limit_of
from evaluations.runs.models import CLEAN, Model
from evaluations.runs.replies import questions_of

# Without this a model asks for the missing image, and the control would measure refusals in place of guesses.
NO_IMAGE = "The image is deliberately withheld. Do not ask for it: give your most likely answer from the text alone."


class Setup(BaseModel, frozen=True):
    """A run's settings, frozen when it starts."""

    temperature: float | None = 0
    max_tokens: int | None = None
    shown_metadata: list[str] = []
    condition: Condition = Condition()
    limit: SizeLimit = SizeLimit()


def setup_for(study: Study, model: Model, condition: str = CLEAN) -> Setup:
    """Refuses a condition that the study lacks, or that would not reach this model."""
    return setup_under(study, model, find_condition(study, condition))


def setup_under(study: Study, model: Model, chosen: Condition) -> Setup:
    limit = limit_of(model)
    if model.kind == Model.Kind.BASELINE and chosen.name != CLEAN:
        raise Refusal(f"{model.name} looks at no image or prompt, so it runs only under the condition {CLEAN}.")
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
    )


def first_question(item: Item, task_prompt: str, setup: Setup) -> str:
    """A benchmark's question stays word for word: only a condition's own sentences go before and after it."""
    condition = setup.condition
    parts = [condition.before]
    if condition.context and not item.verbatim:
        facts = "\n".join(f"{name}: {value}" for name, value in item.case.facts(setup.shown_metadata).items())
        parts += [facts, item.case.context, item.context]
    parts += [
        item.question or condition.prompts.get(item.task.slug, task_prompt),
        "" if condition.image else NO_IMAGE,
        condition.after,
        "" if item.verbatim else format_instructions(questions_of(item)),
    ]
    return "\n\n".join(part for part in parts if part)


def images_of(item: Item, setup: Setup) -> list[StoredImage]:
    """Exactly the bytes to send, each of which is kept in the file store."""
    return images_of_case(item.case, setup.condition, setup.limit)
