"""The handler of an ordinary run: ask an item, and read the reply into its response."""

from collections.abc import Sequence

from django.utils import timezone

from annotations.cases.changes import Change, items_changed
from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.work import sql
from evaluations.llm.messages import Finish, Reply, RequestSettings, Turn
from evaluations.parsing.instructions import format_answer
from evaluations.runs.baselines import BASELINES
from evaluations.runs.conditions.images import images_in_store
from evaluations.runs.examples import ExamplePool, ShownExample
from evaluations.runs.handlers import Handler, Request
from evaluations.runs.lifecycle import run_changed
from evaluations.runs.models import Call, Model, Response, Run
from evaluations.runs.models.library import GivenExample
from evaluations.runs.prompts import Setup, first_question, images_of, schema_of
from evaluations.runs.replies import questions_of, read_turns

_FROM_A_REPLY = ("status", "text", "values", "inferred", "parser_version", "images", "updated_at")


class Answering(Handler):
    def load(self, calls: Sequence[Call]) -> None:
        run = calls[0].run
        self._setup = Setup.model_validate(run.settings)
        self._run_tasks = {run_task.task_id: run_task for run_task in run.run_tasks.select_related("task")}
        responses = run.responses.select_related("item__case").filter(pk__in=[call.response_id for call in calls])
        self._responses: dict[int | None, Response] = {response.pk: response for response in responses}
        self._images: dict[int, list[str]] = {}
        for response in self._responses.values():
            response.item.task = self._run_tasks[response.item.task_id].task
        self._baseline = BASELINES[run.model.name] if run.model.kind == Model.Kind.BASELINE else None
        cases = set() if self._baseline else {response.item.case_id for response in self._responses.values()}
        self._drawn = images_in_store(cases, self._setup.condition, self._setup.limit)
        self._examples: dict[int, list[ShownExample]] = {}
        self._pool = None
        if self._setup.condition.examples:
            # An edit may have removed an identifier that the frozen copy still has.
            frozen = run.examples.select_related("item__case").exclude(item__case__edited_at__gt=run.started_at)
            self._pool = ExamplePool(run.study, run.model, self._setup, frozen, cases)

    def request(self, call: Call) -> Request:
        if (response := self._responses.get(call.response_id)) is None:
            raise Refusal("This case has been erased.")
        item, setup, baseline = response.item, self._setup, self._baseline
        run_task = self._run_tasks[item.task_id]
        questions = [first_question(item, run_task.prompt, setup), *item.turns][: call.turn + 1]
        replies = [earlier.reply for earlier in response.calls.order_by("turn")] if call.turn else []
        drawn = [] if baseline else self._drawn.get(item.case_id)
        images = tuple(images_of(item, setup) if drawn is None else drawn)
        self._images[call.pk] = [image.sha256 for image in images]
        turns = [
            Turn(question, images if n == 0 else (), replies[n] if n < call.turn else None)
            for n, question in enumerate(questions)
        ]
        examples = self._examples[call.pk] = self._pool.before(item, images) if self._pool else []
        if examples and call.turn:
            given = response.given_examples.values_list("example", flat=True)
            if list(given) != [each.example.pk for each in examples]:
                raise Refusal("An example that this dialogue began with has since been withheld or erased.")
        turns = [*(each.turn for each in examples), *turns]
        schema = None if call.turn else schema_of(item, setup)
        settings = RequestSettings(setup.temperature, setup.max_tokens, system=setup.condition.system, schema=schema)
        own_reply = Reply(format_answer(questions_of(item), baseline(item, run_task))) if baseline else None
        return Request(turns, settings, item.case_id, own_reply)

    def accept(self, call: Call, request: Request, reply: Reply) -> None:
        response = self._responses[call.response_id]
        response.images, examples = self._images[call.pk], self._examples[call.pk]
        if examples and not call.turn:
            response.given_examples.all().delete()
            GivenExample.objects.bulk_create(
                GivenExample(response=response, example=each.example, images=[image.sha256 for image in each.images])
                for each in examples
            )
        if call.turn < len(response.item.turns) and reply.text.strip() and reply.finish != Finish.REFUSED:
            response.status = Response.Status.PENDING
            response.calls.create(model_id=call.model_id, run_id=call.run_id, turn=call.turn + 1)
        else:
            earlier = request.turns[len(examples) : -1]
            read_turns(response, [*(turn.reply or "" for turn in earlier), reply.text], reply.finish)
        response.updated_at = timezone.now()
        sql.update(Response, {name: getattr(response, name) for name in _FROM_A_REPLY}, "id = %s", [response.pk])
        items_changed(call.run.study, [response.item], Change.RESPONSES)

    def fail(self, call: Call) -> None:
        status = Response.Status.WITHHELD if call.state == Call.State.WITHHELD else Response.Status.FAILED
        Response.objects.filter(calls=call).update(status=status, updated_at=timezone.now())
        items_changed(call.run.study, Item.objects.filter(responses=call.response_id), Change.RESPONSES)

    def reopen(self, run: Run) -> None:
        given_up = run.responses.filter(status__in=[Response.Status.FAILED, Response.Status.WITHHELD])
        given_up.filter(calls__state=Call.State.QUEUED).update(
            status=Response.Status.PENDING, updated_at=timezone.now()
        )
        run_changed(run)
