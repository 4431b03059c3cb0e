from tests.grading.judge.judging import judged
from tests.routes.route import Route

LEAD = {"lead"}


def _judging(world):
    return world.study.runs.filter(purpose="judging").first() or judged(world.study)


def _run(world):
    return {"run_id": _judging(world).pk}


ROUTES = {
    "judge:page": Route(LEAD),
    "judge:plan": Route(LEAD),
    "judge:prompt": Route(LEAD),
    "judge:pick": Route(LEAD, lambda world: {"judge_id": _judging(world).judges.get().pk}, "post"),
    "judge:run": Route(LEAD, _run),
    "judge:pause": Route(LEAD, _run, "post"),
    "judge:resume": Route(LEAD, _run, "post"),
    "judge:cancel": Route(LEAD, _run, "post"),
    "judge:call": Route(LEAD, lambda world: {"call_id": _judging(world).calls.first().pk}),
}
