"""The judge's side of a call: what to ask, and what to make of the answer."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from annotations.cases.changes import Change, items_changed
from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.studies.models import Field
from evaluations.grading.grades import Assessment, new_grade, store_grades
from evaluations.grading.judge import prompt
from evaluations.grading.judge.answers import read_answer
from evaluations.grading.judge.briefs import JudgeInput, TextKey, judge_inputs
from evaluations.grading.judge.models import Hearing, Judge, Rejection
from evaluations.grading.models import Grade, Verdict
from evaluations.llm.messages import Reply, RequestSettings, Turn
from evaluations.runs.handlers import Handler, Request, Unusable
from evaluations.runs.models import Call, Response, Run


class JudgeHandler(Handler):
    def load(self, calls: Sequence[Call]) -> None:
        run = calls[0].run
        if run.settings["prompt_version"] != prompt.VERSION:
            raise Refusal("The judge’s prompt has changed with ecgreview since this began. Start the judge again.")
        self._judge = run.judges.first()
        hearings = Hearing.objects.filter(call__in=calls).values_list("call", "response", "field")
        texts = {call: TextKey(response, field) for call, response, field in hearings}
        found = judge_inputs(run.study, self._judge, list(texts.values()))
        self._inputs = {call: found[text] for call, text in texts.items() if text in found}
        self._faults = dict(Rejection.objects.filter(hearing__in=list(texts)).values_list("hearing", "fault"))

    def request(self, call: Call) -> Request:
        if (given := self._inputs.get(call.pk)) is None:
            raise Refusal("The reply or its reference has been withdrawn.")
        # At temperature 0, the same prompt would only bring the same fault.
        constrained = call.run.settings.get("constrained", False)
        text = prompt.write_prompt(given.brief, self._faults.get(call.pk, ""), constrained=constrained)
        settings = RequestSettings(call.run.settings["temperature"], call.model.max_tokens)
        if constrained:
            settings = replace(settings, schema=prompt.answer_schema(given.brief))
        return Request([Turn(text)], settings, given.response.item.case_id)

    def accept(self, call: Call, request: Request, reply: Reply) -> None:
        given = self._inputs[call.pk]
        try:
            found = read_answer(reply.text, given.brief, reply.finish)
        except Unusable as fault:
            cost = call.model.cost_of(reply.input_tokens, reply.output_tokens)
            Rejection.objects.create(hearing_id=call.pk, reply=reply.text, fault=str(fault), cost=cost)
            raise
        if self._judge is None:
            Hearing.objects.filter(call=call).update(findings=asdict(found))
            return
        whole = replace(
            found,
            verdicts={kept.key_point_id: Verdict.Value(kept.value) for kept in given.kept} | found.verdicts,
            quotes={kept.key_point_id: kept.quote for kept in given.kept} | found.quotes,
        )
        store_judgement(self._judge, call.run, _with_the_same_text(given), given.field, whole)


def store_judgement(judge: Judge, run: Run, response_ids: Sequence[int], field: Field, found: Assessment) -> None:
    """The judge's earlier grades are superseded, whichever of its runs gave them."""
    Grade.objects.standing().filter(judge.its_grades, response__in=response_ids, field=field).update(superseded=True)
    store_grades([new_grade(pk, field, run, found, source=Grade.Source.JUDGE) for pk in response_ids], standing=())
    items_changed(run.study, Item.objects.filter(responses__in=response_ids), Change.GRADES)


def _with_the_same_text(given: JudgeInput) -> list[int]:
    """Read afresh, since a reply may have arrived or been corrected while the judge was at work."""
    slug = given.field.slug
    judged = given.response.values[slug].strip()
    others = Response.objects.filter(item=given.response.item_id, run__trial=False).values_list("pk", "values")
    return [pk for pk, values in others if slug in values and values[slug].strip() == judged]
