from ecgreview.api.resources.tables import VIEWS
from tests.routes import imports, runs
from tests.routes.cases import signal
from tests.routes.reads import png
from tests.routes.route import LEAD, MEMBERS, SIGNED_IN, Post, Route, button

MAY_CREATE = dict.fromkeys(("lead", "other_lead", "admin"), 201) | {...: 403}
BASELINE = {"model": "rule-based", "tasks": ["read"]}


def batch(make):
    return imports.address(make, "batch")


def run(world):
    return {"run": runs.running(world)["run_id"]}


API_ROUTES = {
    "api:unknown": Route(set()),
    "api:token": Route(SIGNED_IN),
    "api:studies": Route(SIGNED_IN, post=Post(MAY_CREATE, "study.created", {"slug": "new"}, '"roles":["lead"]')),
    "api:study": Route(MEMBERS),
    "api:attachment": Route(MEMBERS, signal),
    **{f"api:{name}": Route(LEAD) for name in ("tasks", "cases", "models", *VIEWS)},
    "api:case": Route(LEAD, lambda world: {"case": world.case.pk}),
    "api:imports": Route(LEAD, post=Post(202, "import.started", {"kind": "cases", "files": png()}, '"queued"')),
    "api:import": Route(LEAD, batch(imports.uploaded)),
    "api:outcomes": Route(LEAD, batch(imports.uploaded)),
    "api:resume_import": button(LEAD, batch(imports.failed), 202, "import.resumed", shows='"queued"'),
    "api:discard_import": button(LEAD, batch(imports.uploaded), 204, "import.discarded"),
    "api:runs": Route(LEAD, post=Post(201, "run.started", BASELINE, '"running"')),
    "api:estimate": button(LEAD, None, 200, body=BASELINE, shows='"calls":1'),
    "api:run": Route(LEAD, run),
    "api:cap_run": button(LEAD, run, 200, "run.capped", {"spending_cap": 5}, shows='"spending_cap":5.0'),
    "api:steer_run": button(LEAD, lambda world: run(world) | {"step": "pause"}, 200, "run.paused", shows='"paused"'),
    "api:table": Route(LEAD, lambda world: {"table": "responses"}),
}
