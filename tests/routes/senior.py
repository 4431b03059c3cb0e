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
    "senior:return": Route({"senior"}, adjudication, "post"),
    "senior:exclude": Route({"senior"}, adjudication, "post"),
    "senior:authored": Route({"reader"}),
    "senior:write": Route({"reader"}, manuscript),
    "senior:save": Route({"reader"}, manuscript, "post"),
    "senior:set_aside": Route({"reader"}, manuscript, "post"),
    "senior:attach": Route({"reader"}, manuscript, "post"),
    "senior:detach": Route({"reader"}, lambda world: manuscript(world) | {"sha256": "0" * 64}, "post"),
    "senior:discard": Route({"reader"}, manuscript, "post"),
    "senior:choices": Route({"reader", "senior"}, written_item, "post"),
    "senior:references": Route({"senior", "lead"}),
    "senior:history": Route({"senior", "lead"}, settled_item),
    "senior:amend": Route({"senior", "lead"}, settled_item, "post"),
}
