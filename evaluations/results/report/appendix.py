"""The wording that readers, models and graders were given. An item's own wording is case text, and is only counted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.db.models import Count, Q

from annotations.cases.models import Item
from annotations.studies.definitions import Kind, Rubric
from annotations.studies.design import find_tasks
from annotations.studies.models import Field, Study, Task
from evaluations.grading.judge import prompt
from evaluations.grading.judge.models import Judge
from evaluations.results.glossary import many, term
from evaluations.results.report.document import APPENDIX, Block, Heading, Quotation, listing, prose, section, table
from evaluations.results.report.methods import instructions
from evaluations.results.report.runs import CountingRun
from evaluations.runs.prompts import END_OF_PASSAGES, NO_IMAGE, PASSAGES, format_request

_PLACE = "[The case’s shown metadata and clinical context, if it has any]"


def wording(study: Study, runs: Sequence[CountingRun]) -> Iterator[Block]:
    counted = Item.objects.included(study).values("task").order_by()
    counts = {
        row["task"]: row
        for row in counted.annotate(
            all=Count("pk"),
            worded=Count("pk", filter=~Q(question="")),
            unchanged=Count("pk", filter=Q(verbatim=True)),
            own_options=Count("pk", filter=~Q(options=[])),
            dialogues=Count("pk", filter=~Q(turns=[])),
        )
    }
    tasks = [task for task in find_tasks(study, ()) if task.pk in counts]
    if not tasks:
        return
    yield section(f"{APPENDIX}instructions, prompts and rubrics")
    yield from instructions(study)
    rubrics: dict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        n = counts[task.pk]
        own = [
            (n["worded"], "with a question of their own in place of the task’s"),
            (n["unchanged"], "asked word for word, with no context or format added"),
            (n["own_options"], "with options of their own"),
            (n["dialogues"], "with follow-up questions"),
        ]
        varied = "; ".join(f"{count:,} {words}" for count, words in own if count)
        yield Heading(text=task.name)
        yield prose(
            f"Primary metric: {term(task.primary_metric, task).name}.",
            f"Answers: {'; '.join(map(_field, task.field_list))}.",
            f"Of {many(n['all'], 'item')}: {varied}. The cases table holds their wording." if varied else "",
        )
        if n["unchanged"] < n["all"]:
            yield from _prompts(task, runs, all_worded=n["worded"] == n["all"])
        if any(field.is_text for field in task.field_list):
            rubrics[task.rubric.with_usual_tags().model_dump_json()].append(task)
    for sharing in rubrics.values():
        yield from _rubric(sharing[0].rubric, sharing)
    judge = Judge.objects.in_order(study).first()
    if rubrics and judge and judge.prompt_version == prompt.VERSION:
        yield _judges_prompt(next(iter(rubrics.values()))[0], judge.constrained)


def _field(field: Field) -> str:
    options = f"{len(field.options)} options" if field.options else "the item’s options"
    forms = {
        Kind.CHOICE: f"one of {options}",
        Kind.LABELS: f"any of {options}",
        Kind.NUMBER: f"a number, right within {field.tolerance:g} {field.unit}".strip(),
        Kind.TEXT: "free text",
    }
    return f"{field.name} ({forms[Kind(field.kind)]})"


def _prompts(task: Task, runs: Sequence[CountingRun], all_worded: bool) -> Iterator[Block]:
    """As each run froze it. The request for a format is rebuilt, so is left out if the options have changed."""
    unlisted = any(field.has_options and not field.options for field in task.field_list)
    item = Item(task=task, options=["[the item’s options]"] * unlisted)
    asked: dict[str, list[str]] = defaultdict(list)
    for each in runs:
        if each.is_prompted and task in each.prompts:
            condition, request = each.setup.condition, format_request(item, each.setup)
            outdated = task.options_changed_at and task.options_changed_at > each.run.started_at
            parts = [
                f"[System prompt] {condition.system}" if condition.system else "",
                f"[{many(condition.examples, 'solved example')}, as earlier turns]" if condition.examples else "",
                condition.before,
                f"{PASSAGES}\n\n[The passages]\n\n{END_OF_PASSAGES}" if condition.passages else "",
                _PLACE * condition.context,
                "[The item’s question]" if all_worded else condition.prompts.get(task.slug, each.prompts[task]),
                "" if condition.image else NO_IMAGE,
                condition.after,
                "[A request for a format, with the options of the time]" if outdated and request else request,
            ]
            asked["\n\n".join(filter(None, parts))].append(f"{each.entrant.model} ({each.entrant.condition})")
    for text, names in asked.items():
        yield Quotation(title=f"Prompt of {listing(names)}", text=text)


def _judges_prompt(task: Task, constrained: bool) -> Block:
    points = (
        prompt.AskedPoint(1, "[A key point]"),
        prompt.AskedPoint(2, "[A claim that must not be made]", negative=True),
    )
    brief = prompt.Brief(
        "[The reply]", task.rubric, ("[The question]",), "[The case]", reference="[The reference]", points=points
    )
    text = prompt.write_prompt(brief, constrained=constrained)
    return Quotation(title=f"Prompt of the judge, with the rubric of {task.name}", text=text)


def _rubric(rubric: Rubric, tasks: Sequence[Task]) -> list[Block]:
    rows = (
        [
            criterion.name,
            f"0 to {criterion.maximum}",
            " ".join(f"{mark}: {meaning}" for mark, meaning in sorted(criterion.anchors.items(), reverse=True)),
        ]
        for criterion in rubric.criteria
    )
    note = f"For {listing(task.name for task in tasks)}."
    return table("Rubric", ["Criterion", "Marks", "Anchors"], rows, 3, note)
