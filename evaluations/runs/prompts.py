"""What a model is shown. Nothing here reads a reference, a read or metadata that the lead has not chosen."""

from django.db import IntegrityError
from pydantic import BaseModel

from annotations.cases import storage
from annotations.cases.erasure import discard
from annotations.cases.models import Attachment, Item
from annotations.ecg.recording import Recording
from annotations.ecg.render import render
from annotations.errors import Refusal
from evaluations.llm.messages import Image
from evaluations.parsing.instructions import format_instructions
from evaluations.runs.models import Rendering
from evaluations.runs.replies import questions_of


class Setup(BaseModel, frozen=True):
    """A run's settings, frozen when it starts."""

    temperature: float | None = 0
    max_tokens: int | None = None
    shown_metadata: list[str] = []
    layout: str = "3x4"
    dpi: int = 200


def first_question(item: Item, task_prompt: str, setup: Setup) -> str:
    if item.verbatim:
        return item.question
    facts = "\n".join(f"{name}: {value}" for name, value in item.case.facts(setup.shown_metadata).items())
    parts = (
        facts,
        item.case.context,
        item.context,
        item.question or task_prompt,
        format_instructions(questions_of(item)),
    )
    return "\n\n".join(part for part in parts if part)


def images_of(item: Item, setup: Setup) -> list[Image]:
    """The case's attachments as images, each of which is kept in the file store."""
    images = []
    for attachment in item.case.attachments():
        sha256 = _rendering(attachment, setup) if attachment.is_signal else attachment.sha256
        images.append(Image(storage.get(sha256), "image/png" if attachment.is_signal else attachment.media_type))
    return images


def _rendering(signal: Attachment, setup: Setup) -> str:
    recipe = f"{setup.layout} at {setup.dpi} dpi"
    rendering = signal.renderings.filter(recipe=recipe).first()
    if rendering is None:
        image = render(Recording.from_bytes(storage.get(signal.sha256)), setup.layout, setup.dpi)
        sha256 = storage.put(image)
        try:
            rendering, _ = Rendering.objects.get_or_create(
                attachment=signal, recipe=recipe, defaults={"sha256": sha256}
            )
        except IntegrityError:
            discard([sha256])
            raise Refusal("This case has been erased.") from None
    return rendering.sha256
