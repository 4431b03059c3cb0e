"""The page that every cell opens. It names the model, which ends a reader's or a grader's blindness to its cases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import render

from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.reads.models import Reference
from annotations.reads.templatetags.answers import field_value
from annotations.studies.models import Field
from evaluations.results.glossary import BY_ITEM, OVERALL, PERCENT, SHARE, STATUS_WORDS, source_name, term
from evaluations.results.grids import cell
from evaluations.results.lookup import address_of
from evaluations.results.pages.board import Board
from evaluations.results.pages.frame import KEY_PARAMETERS, ResultsRequest, results_page, reveal_cases
from evaluations.results.scoring.behind import Contribution, ListedReply, entries, verdict_of
from evaluations.results.scoring.evidence import Status
from evaluations.results.scoring.measures import MAJORITY_VOTE, Source
from evaluations.results.scoring.scores import ITEM_WEIGHTED, SCORE, Key
from evaluations.runs.models import Response

PER_PAGE = 50
_ORDERS = {"": "By case", "lowest": "Lowest first", "highest": "Highest first"}
_TONES = {"right": "success", "TP": "success", "TN": "success", "wrong": "error", "FP": "error", "FN": "error"}
OUTCOMES = {
    "counted": "Counted",
    "flagged": "With this fault",
    "differing": "Where the two differ",
    "right": "Right",
    "wrong": "Wrong",
    "TP": "Found (TP)",
    "FP": "Wrongly given (FP)",
    "FN": "Missed (FN)",
    "TN": "Rightly absent (TN)",
    **{status.name.lower(): words.capitalize() for status, words in STATUS_WORDS.items()},
    "left_out": "Not counted",
    "all": "All",
}


@dataclass(frozen=True)
class ShownAnswer:
    response: Response | None
    words: str
    status: str
    """Blank for an answer."""
    result: str = ""
    tone: str = ""
    metric: str = ""
    """What the result is, where the page's heading does not say."""


@dataclass(frozen=True)
class ListedResponse:
    item: Item
    field: Field
    repeat: int
    reference: str
    sides: list[ShownAnswer]


@results_page
def responses(request: ResultsRequest) -> HttpResponse:
    frame, query, board = request.frame, request.GET, Board(request.frame)
    key = _key(query)
    if key is None:
        return render(request, "results/responses.html", {"board": board})
    rival = key._replace(model=query["versus"], condition=query.get("versus_under", "")) if "versus" in query else None
    found = frame.get(entries, key, rival) or []
    if "truth" in query:
        found = [entry for entry in found if entry.part.choice == (query["truth"], query.get("said", ""))]
    counts = tally(found)
    usual = next((name for name in ("differing", "counted") if name in counts), "all")
    outcome = query["outcome"] if query.get("outcome") in OUTCOMES else usual
    sought: set[int] = set()
    if search := query.get("case", "").strip():
        sought = {entry.part.case for entry in found}
        sought &= set(request.study.cases.filter(key__icontains=search).values_list("pk", flat=True))
        found = [entry for entry in found if entry.part.case in sought]
    listed = _ordered([entry for entry in found if outcome in entry.outcomes], query.get("order", ""))
    page = Paginator(listed, PER_PAGE).get_page(query.get("page"))
    # That a case which was sought is not among the wrong answers gives it away too.
    cases = {entry.part.case for entry in page} | (sought if len(sought) <= PER_PAGE else set())
    if warning := reveal_cases(request, cases):
        return warning
    context = _heading(board, key) | {
        "board": board,
        "key": key,
        "rival": rival,
        "page": page,
        "lines": _lines(board, key, list(page), bool(rival)),
        "is_vote": MAJORITY_VOTE in key.metric,
        "has_repeats": any(entry.part.repeat > 1 for entry in found),
        "outcome": outcome,
        "outcomes": [(name, OUTCOMES[name], counts.get(name, 0)) for name in OUTCOMES if name in (*counts, outcome)],
        "orders": _ORDERS,
        "hidden": [(name, value) for name, value in query.lists() if name not in ("outcome", "order", "case", "page")],
        "whole_matrix": frame.here(truth="", said=""),
    }
    return render(request, "results/responses.html", context)


def _key(query: QueryDict) -> Key | None:
    model, condition, dimension, task, field, label, metric, source = (query.get(n, "") for n in KEY_PARAMETERS)
    if source and source not in list(Source):
        raise Refusal(f"“{source}” is not a source of scores.")
    if not model:
        return None
    return Key(model, condition, dimension, task, field, label, metric or SCORE, Source(source or Source.REFERENCE))


def _ordered(found: list[ListedReply], order: str) -> list[ListedReply]:
    if order not in ("lowest", "highest"):
        return found
    sign = 1 if order == "lowest" else -1
    return sorted(found, key=lambda entry: (entry.part.value is None, sign * (entry.part.value or 0)))


def _heading(board: Board, key: Key) -> dict[str, Any]:
    task = next((each for each in board.tasks if each.slug == key.task), None)
    field = next((each for each in task.field_list if each.slug == key.field), None) if task else None
    metric = term(key.metric, task) if task else BY_ITEM if key.metric == ITEM_WEIGHTED else OVERALL
    score = board.at(address_of(key)).get(key.entrant)
    titles = {option.value: option.title for option in field.options} if field else {}
    query = board.frame.request.GET
    return {
        "task": task,
        "field": field,
        "label": titles.get(key.label, key.label),
        "metric": metric,
        "score": score,
        "cell": cell(score, metric.scale),
        "row": board.row(key.entrant, [], score, key.task),
        "grades": "" if key.source == Source.REFERENCE else source_name(key.source),
        "choice": [titles.get(query.get(name, ""), query.get(name)) for name in ("truth", "said") if "truth" in query],
    }


def _lines(board: Board, key: Key, shown: Sequence[ListedReply], compared: bool) -> list[ListedResponse]:
    """Rows that have gone since the list was made are passed over."""
    tasks = {task.slug: task for task in board.tasks}
    items = Item.objects.select_related("case").in_bulk({entry.part.item for entry in shown})
    wanted = {part.response for entry in shown for part in (entry.part, entry.rival) if part and part.response}
    replies = Response.objects.in_bulk(wanted)
    references = {each.item_id: each for each in Reference.objects.current().filter(item__in=items).with_points()}
    lines = []
    for entry in shown:
        task, item = tasks.get(entry.part.task), items.get(entry.part.item)
        if task and item and (field := next((f for f in task.field_list if f.slug == entry.part.field), None)):
            item.task = task
            parts = (entry.part, entry.rival) if compared else (entry.part,)
            sides = [_said(part, replies.get(part.response or 0) if part else None, item, field, key) for part in parts]
            lines.append(
                ListedResponse(item, field, entry.part.repeat, _words(item, field, references.get(item.pk)), sides)
            )
    return lines


def _words(item: Item, field: Field, given: Reference | Response | None) -> str:
    if given is None:
        return ""
    shown = field_value(item, field, given)
    return str(shown["text"]) or "; ".join(point.text for point in shown["points"] if not point.negative)


def _said(part: Contribution | None, response: Response | None, item: Item, field: Field, key: Key) -> ShownAnswer:
    if part is None:
        return ShownAnswer(None, "", "Not asked")
    status = "" if part.status == Status.ANSWERED else STATUS_WORDS[part.status].capitalize()
    said = ShownAnswer(response, _words(item, field, response) or (response.text if response else ""), status)
    if not part.counted:
        return replace(said, result="Not counted")
    if verdict := verdict_of(part):
        return replace(said, result=OUTCOMES[verdict], tone=_TONES[verdict])
    if part.value is None:
        return said
    if key.label and not field.is_text:
        return replace(said, result=SHARE.write(part.value), metric="Probability")
    metric = term(part.metric, item.task)
    is_yes_or_no = metric.scale == PERCENT and part.value in (0, 1)
    result = ("Yes" if part.value else "No") if is_yes_or_no else metric.scale.write(part.value)
    return replace(said, result=result, metric=metric.name if part.metric != key.metric else "")


def tally(found: list[ListedReply]) -> dict[str, int]:
    """The outcomes that occur, in the order of `OUTCOMES`."""
    counts = Counter(outcome for entry in found for outcome in entry.outcomes)
    return {outcome: counts[outcome] for outcome in OUTCOMES if counts[outcome]}
