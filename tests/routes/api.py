from ecgreview.api.resources.tables import VIEWS
from ecgreview.api.tokens import create_token
from tests.routes.imports import _batch
from tests.routes.route import EVERYONE, MEMBERS, SIGNED_IN, Route

LEAD = {"lead"}


def token(world):
    return {"token_id": create_token(world.cast.lead.user, "Script", 1, read_only=True)[0].pk}


def batch(world):
    return {"batch": _batch(world)["batch_id"]}


def run(world):
    return {"run": world.run.pk}


ROUTES = {
    "api_tokens:list": Route(SIGNED_IN),
    "api_tokens:revoke": Route(LEAD, token, "post"),
    "api_reference": Route(EVERYONE),
    "api_schema": Route(EVERYONE),
}
API_ROUTES = {
    "api:unknown": Route(set()),
    "api:token": Route(SIGNED_IN),
    "api:studies": Route(SIGNED_IN),
    "api:study": Route(MEMBERS),
    "api:attachment": Route(MEMBERS, lambda world: {"sha256": world.case.attachments()[0].sha256}),
    **{f"api:{name}": Route(LEAD) for name in ("tasks", "cases", "imports", "models", "runs", *VIEWS)},
    "api:case": Route(LEAD, lambda world: {"case": world.case.pk}),
    "api:import": Route(LEAD, batch),
    "api:outcomes": Route(LEAD, batch),
    "api:resume_import": Route(LEAD, batch, "post"),
    "api:discard_import": Route(LEAD, batch, "post"),
    "api:estimate": Route(LEAD, method="post"),
    "api:run": Route(LEAD, run),
    "api:cap_run": Route(LEAD, run, "post"),
    "api:steer_run": Route(LEAD, lambda world: run(world) | {"step": "pick"}, "post"),
    "api:table": Route(LEAD, lambda world: {"table": "responses"}),
}
