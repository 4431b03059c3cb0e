"""The drafting model's side of a call."""

from collections.abc import Sequence

from annotations.errors import Refusal
from evaluations.drafting.models import DraftedPoint, DraftRequest
from evaluations.drafting.prompt import read_points, write_prompt
from evaluations.drafting.steps import require_no_identifiers
from evaluations.llm.messages import Reply, RequestSettings, Turn
from evaluations.runs.handlers import Handler, Request
from evaluations.runs.models import Call


class DraftingHandler(Handler):
    def load(self, calls: Sequence[Call]) -> None:
        self._asked = DraftRequest.objects.select_related("item__task").in_bulk([call.pk for call in calls])

    def request(self, call: Call) -> Request:
        if (asked := self._asked.get(call.pk)) is None:
            raise Refusal("This case has been erased.")
        study = call.run.study
        require_no_identifiers(study, call.model, asked.text)
        prompt = write_prompt(asked.text, asked.item.task.categories, call.error if call.reply else "")
        return Request([Turn(prompt)], RequestSettings(study.temperature, call.model.max_tokens), asked.item.case_id)

    def accept(self, call: Call, request: Request, reply: Reply) -> None:
        asked = self._asked[call.pk]
        points = read_points(reply, asked.text, asked.item.task.categories)
        for point in points:
            point.request = asked
        DraftedPoint.objects.bulk_create(points)
