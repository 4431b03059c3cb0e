from annotations.reads.authoring import start_manuscript
from tests import factories
from tests.routes.core import adjudication
from tests.routes.route import Route


def manuscript(world):
    return {"draft_id": start_manuscript(world.cast.reader, world.study.tasks.first()).pk}


def written_item(world):
    return {"item_id": start_manuscript(world.cast.reader, world.study.tasks.first()).item_id}


def settled_item(world):
    return {"item_id": factories.item(world.case, "report").pk}


ROUTES = {
    "reads:return": Route({"senior"}, adjudication, "post"),
    "reads:exclude": Route({"senior"}, adjudication, "post"),
    "reads:authored": Route({"reader"}),
    "reads:write": Route({"reader"}, manuscript),
    "reads:save": Route({"reader"}, manuscript, "post"),
    "reads:set_aside": Route({"reader"}, manuscript, "post"),
    "reads:attach": Route({"reader"}, manuscript, "post"),
    "reads:detach": Route({"reader"}, lambda world: manuscript(world) | {"sha256": "0" * 64}, "post"),
    "reads:discard": Route({"reader"}, manuscript, "post"),
    "reads:choices": Route({"reader", "senior"}, written_item, "post"),
    "reads:references": Route({"senior", "lead"}),
    "reads:history": Route({"senior", "lead"}, settled_item),
    "reads:amend": Route({"senior", "lead"}, settled_item, "post"),
}
