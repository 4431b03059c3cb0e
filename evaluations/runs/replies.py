"""Reading a model's reply into a response. It makes no model call, so it can be done again at any time."""

from collections.abc import Mapping, Sequence

from annotations.cases.models import Item
from annotations.reads.answers import Value
from evaluations.llm.messages import Finish
from evaluations.parsing.questions import Option, Question
from evaluations.parsing.reply import PARSER_VERSION, is_refusal, parse_reply, strip_reasoning
from evaluations.runs.models import Response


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
    # A dialogue that breaks off is graded on what was said before.
    read_reply(response, join_turns(replies), Finish.COMPLETE if len(replies) > 1 else finish)


def read_reply(response: Response, text: str, finish: Finish = Finish.COMPLETE) -> None:
    """Set the response's text, values and status. The caller saves it."""
    questions = questions_of(response.item)
    refused = finish == Finish.REFUSED or is_refusal(text)
    values = {} if refused else parse_reply(text, questions)
    if values and finish == Finish.CUT_OFF:
        # The last line may have lost its end ("Rate: 12" for 120), so only a text field may use it.
        texts = {question.slug for question in questions if question.kind == "text"}
        whole_lines = parse_reply(text.rpartition("\n")[0], questions)
        values = {slug: value for slug, value in values.items() if slug in texts or whole_lines.get(slug) == value}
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
    if response.values:
        response.status = Response.Status.ANSWERED
    elif response.status == Response.Status.ANSWERED:
        response.status = Response.Status.UNPARSED
