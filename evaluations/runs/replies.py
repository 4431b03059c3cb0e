"""Reading a model's reply into a response. It makes no model call, so it can be done again, as after a new parser."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import astuple, dataclass

from django.db import transaction
from django.db.models import F, Prefetch, Q

from annotations.accounts.models import User
from annotations.cases.changes import Change, items_changed
from annotations.cases.models import Case, Item
from annotations.reads.answers import Value
from annotations.studies import audit
from annotations.studies.models import Study
from annotations.work.models import Draft
from evaluations.llm.messages import Finish
from evaluations.parsing.questions import Option, Question
from evaluations.parsing.reply import PARSER_VERSION, find_answers, is_refusal, strip_reasoning
from evaluations.runs.models import Call, Response, ResponseQuerySet
from evaluations.runs.models.manual import Correction

# A response that was asked before its task's options last changed.
OUTDATED = Q(item__task__options_changed_at__gt=F("run__started_at"))
# Few enough that nobody's work waits noticeably for the transaction.
BATCH = 200


def questions_of(item: Item) -> list[Question]:
    return [
        Question(
            slug=field.slug,
            kind=field.kind,
            name=field.name,
            options=tuple(Option(o.value, o.synonyms, o.label) for o in item.options_of(field) if not o.retired),
            lettered=field.lettered,
            unit=field.unit,
        )
        for field in item.task.field_list
    ]


def join_turns(replies: Sequence[str]) -> str:
    """One text for the replies of a dialogue, as it is graded and exported."""
    if len(replies) == 1:
        return replies[0]
    answers = [strip_reasoning(reply).strip() for reply in replies]
    return "\n\n".join(f"### Turn {n}\n\n{answer}" for n, answer in enumerate(answers, 1)) if any(answers) else ""


def read_turns(response: Response, replies: Sequence[str], finish: Finish) -> None:
    """Read the replies to a response's calls, of which the last ended in `finish`."""
    # A dialogue that ends in a refusal is graded on what was said before.
    read_reply(
        response, join_turns(replies), finish if len(replies) == 1 or finish == Finish.CUT_OFF else Finish.COMPLETE
    )


def read_reply(response: Response, text: str, finish: Finish = Finish.COMPLETE) -> None:
    """Set the response's text, values and status. The caller saves it."""
    questions = questions_of(response.item)
    refused = finish == Finish.REFUSED or is_refusal(text)
    answers = {} if refused else find_answers(text, questions, cut_off=finish == Finish.CUT_OFF)
    values = {slug: answer.value for slug, answer in answers.items()}
    response.inferred = [slug for slug, answer in answers.items() if answer.inferred]
    for field in response.item.task.field_list:
        if isinstance(labels := values.get(field.slug), list):
            catch_alls = {option.value for option in response.item.options_of(field) if option.alone}
            values[field.slug] = [label for label in labels if label not in catch_alls] or labels
    response.text, response.values, response.parser_version = text, values, PARSER_VERSION
    if values:
        response.status = Response.Status.ANSWERED
    elif refused:
        response.status = Response.Status.REFUSED
    elif finish == Finish.CUT_OFF:
        response.status = Response.Status.CUT_OFF
    else:
        response.status = Response.Status.UNPARSED if strip_reasoning(text).strip() else Response.Status.EMPTY


def overrule(response: Response, values: Mapping[str, Value | None]) -> None:
    """Put these values in place of the parser's. None leaves a field unparsed. The caller saves."""
    response.values = {slug: value for slug, value in (response.values | dict(values)).items() if value is not None}
    response.inferred = [slug for slug in response.inferred if slug not in values]
    if response.values:
        response.status = Response.Status.ANSWERED
    elif response.status == Response.Status.ANSWERED:
        response.status = Response.Status.UNPARSED


@dataclass(frozen=True)
class ReparseCount:
    """How far re-parsing has come. `last` is the id of the last response read."""

    last: int = 0
    read: int = 0
    changed: int = 0
    graded: int = 0
    outdated: int = 0

    def __str__(self) -> str:
        parts = [f"Replies read again: {self.read - self.outdated:,}. Changed: {self.changed:,}."]
        if self.graded:
            parts.append(f"Texts that would now be read differently, but stay as they were graded: {self.graded:,}.")
        if self.outdated:
            parts.append(f"Left alone, because their task’s options have changed since: {self.outdated:,}.")
        return " ".join(parts)

    @property
    def token(self) -> str:
        return "-".join(map(str, astuple(self)))


def parsed(study: Study) -> ResponseQuerySet:
    """The responses whose values came from the parser, and not from the cells of a table."""
    return Response.objects.filter(run__study=study).exclude(parser_version=None).exclude(status__in=Response.MISSING)


def read_calls(response: Response, calls: list[Call]) -> None:
    """Read the response anew from its answered calls, in the order of their turns. The caller saves."""
    read_turns(response, [call.reply for call in calls], Finish(calls[-1].finish))


@transaction.atomic
def reparse_batch(study: Study, actor: User | None, so_far: ReparseCount) -> ReparseCount | None:
    """Re-parse the next responses, or return None if there are no more. Corrections and graded texts stay."""
    ids = list(parsed(study).filter(pk__gt=so_far.last).order_by("pk").values_list("pk", flat=True)[:BATCH])
    if not ids:
        return None
    batch = Response.objects.filter(pk__in=ids)
    # Resolving, pasting and grading all hold the case's lock.
    list(
        Case.objects.select_for_update(no_key=True)
        .filter(pk__in=batch.values("item__case"))
        .order_by("pk")
        .values("pk")
    )
    corrected, graded = _corrected(batch), _graded(batch)
    answered = Prefetch("calls", Call.objects.filter(state=Call.State.DONE).order_by("turn"))
    changed, n_graded, outdated = [], 0, set(batch.filter(OUTDATED).values_list("pk", flat=True))
    for response in batch.exclude(pk__in=outdated).select_related("item").prefetch_related("item__task", answered):
        old = copy(response)
        if calls := list(response.calls.all()):
            read_calls(response, calls)
        else:
            cut_off = response.status == Response.Status.CUT_OFF or response.finish == Finish.CUT_OFF
            read_reply(response, response.text, Finish.CUT_OFF if cut_off else Finish.COMPLETE)
        kept = {slug: old.values.get(slug) for slug in graded[response.pk]}
        n_graded += sum(response.values.get(slug) != text for slug, text in kept.items())
        overrule(response, corrected[response.pk] | kept)
        if (response.values, response.inferred, response.status) != (old.values, old.inferred, old.status):
            changed.append(response.pk)
        if response.pk in changed or response.parser_version != old.parser_version:
            response.save(update_fields=["values", "inferred", "status", "parser_version", "updated_at"])
    if changed:
        audit.record(study, actor, "responses.reparsed", study, responses=changed)
        items_changed(study, Item.objects.filter(responses__in=changed), Change.RESPONSES)
    return ReparseCount(
        last=ids[-1],
        read=so_far.read + len(ids),
        changed=so_far.changed + len(changed),
        graded=so_far.graded + n_graded,
        outdated=so_far.outdated + len(outdated),
    )


def _corrected(responses: ResponseQuerySet) -> dict[int, dict[str, Value | None]]:
    corrections = Correction.objects.standing().filter(response__in=responses)
    values: dict[int, dict[str, Value | None]] = defaultdict(dict)
    for response, slug, value in corrections.values_list("response", "field__slug", "value"):
        values[response][slug] = value
    return values


def _graded(responses: ResponseQuerySet) -> dict[int, set[str]]:
    """By response, the text fields that have a grade or are on a grader's screen."""
    slugs = defaultdict(set)
    for response, slug in responses.filter(grades__superseded=False).values_list("pk", "grades__field__slug"):
        slugs[response].add(slug)
    on_screen = Item.objects.filter(pk__in=responses.values("item"), sheets__state=Draft.State.OPEN)
    for columns, slug in on_screen.values_list("sheets__columns", "sheets__field__slug"):
        for column in columns:
            for response in column:
                slugs[response].add(slug)
    return slugs
