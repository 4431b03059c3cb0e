"""ECGBench's prediction files, from the PULSE runner or the baseline runner, as responses."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.tables.records import JsonRecord
from ecgreview.imports.benchmarks.benchmark import files_with, folded, objects
from ecgreview.imports.benchmarks.ecgbench_questions import (
    SUBSETS,
    id_of,
    label_set_named,
    lettered_options,
    turns_of,
    without_image_token,
)
from ecgreview.imports.entries import Entry, MissingOption, Source, Upload
from ecgreview.imports.tables.responses import ResponseRecord
from evaluations.runs.models import CLEAN, Response
from evaluations.runs.replies import join_turns, read_reply

_REPLY_KEYS = ("predictconvs", "response", "text")


def recognise(upload: Upload) -> Source | None:
    for name, first in files_with(upload):
        from_pulse = "questionid" in first and ("text" in first or "predictconvs" in first)
        if from_pulse or ("response" in first and id_of(first) and ("prompt" in first or turns_of(first))):
            return partial(_entries, name)
    return None


def _entries(name: str, upload: Upload) -> Iterator[Entry]:
    # The runners' own `model_id` is a checkpoint's folder name, which different models share.
    if not upload.options.model:
        raise MissingOption("model", f"{name} holds ECGBench predictions; say which model made them with --model.")
    for record in objects(upload, name):
        origin = f"{name}, line {record.number}"
        yield Entry(origin, partial(_load, upload, name, record), [name])


def _load(upload: Upload, name: str, record: JsonRecord) -> ResponseRecord:
    if record.fault:
        raise Refusal(f"It cannot be read: {record.fault}")
    item = _item(upload, name, record.values)
    response, replies = Response(item=item, repeat=1), _replies(record.values)
    if replies is None or len(replies) < 1 + len(item.turns):
        response.status = Response.Status.FAILED
        return ResponseRecord(
            response, upload.options.model, CLEAN, ("The call failed, so its answer is missing, not wrong.",)
        )
    read_reply(response, join_turns(replies))
    return ResponseRecord(response, upload.options.model, CLEAN)


def _item(upload: Upload, name: str, values: Mapping[str, Any]) -> Item:
    """Subsets may share ids, so the question asked, or else the file's name, chooses among them."""
    key, asked = id_of(values), _question(values)
    if not key:
        raise Refusal("It has no question_id or id.")
    tasks = [task for task in upload.tasks.values() if task.benchmark in SUBSETS.values()]
    items = list(Item.objects.filter(task__in=tasks, key=key, verbatim=True).select_related("task"))
    if not upload.options.tasks:
        same = [item for item in items if item.question.split() == asked.split()]
        if asked and items and not same:
            raise Refusal(f"Its prompt is not the study's question {key}; if that is meant, name the task with --task.")
        named = label_set_named(name)
        items = same if len(same) == 1 else [item for item in same or items if named in ("", item.task.benchmark)]
    if not items:
        raise Refusal(f"The study has no ECGBench question {key}; import its question file as cases first.")
    if len(items) > 1:
        slugs = ", ".join(sorted({item.task.slug for item in items}))
        raise Refusal(f"Several questions have the id {key} (in {slugs}); name the task with --task.")
    (item,) = items
    if item.options and lettered_options(asked) not in ([], item.options):
        raise Refusal(f"Its prompt has other options than the study's question {key}, so its letter would be misread.")
    item.task = upload.tasks[item.task.slug]  # Whose fields are already loaded.
    return item


def _question(values: Mapping[str, Any]) -> str:
    prompt = values.get("prompt")
    turns = turns_of(values)
    return turns[0].question if turns else without_image_token(prompt) if isinstance(prompt, str) else ""


def _replies(values: Mapping[str, Any]) -> list[str] | None:
    """The reply to each turn, or None if a call failed."""
    key = next((key for key in _REPLY_KEYS if key in values), None)
    if key is None:
        raise Refusal("It has no text, response or predict_convs.")
    replies = [_reply(turn) for turn in (values[key] if isinstance(values[key], list) else [values[key]])]
    return None if None in replies else [reply for reply in replies if reply is not None]


def _reply(turn: object) -> str | None:
    if turn is None or isinstance(turn, str):
        return turn
    values = folded(turn) if isinstance(turn, dict) else {}
    for key in ("response", "answer"):
        if key in values and not values.get("error"):
            return _reply(values[key])
    if "error" in values:
        return None
    raise Refusal("Its response is neither a text, an error nor a list of replies.")
