from tests.grading.judging import judged
from tests.routes.route import Route

LEAD = {"lead"}


def _run(world):
    return {"run_id": judged(world.study).pk}


ROUTES = {
    "judge:page": Route(LEAD),
    "judge:plan": Route(LEAD),
    "judge:prompt": Route(LEAD),
    "judge:pick": Route(LEAD, lambda world: {"judge_id": judged(world.study).judges.get().pk}, "post"),
    "judge:run": Route(LEAD, _run),
    "judge:pause": Route(LEAD, _run, "post"),
    "judge:resume": Route(LEAD, _run, "post"),
    "judge:cancel": Route(LEAD, _run, "post"),
    "judge:call": Route(LEAD, lambda world: {"call_id": judged(world.study).calls.first().pk}),
}
