from annotations.reads.assignment import assign
from tests import factories
from tests.routes.route import Route


def draft(world):
    case = factories.case(world.study, "to-flag")
    return {"draft_id": assign(world.cast.reader, case.pk).pk, "kind": "unreadable"}


def submitted(world):
    return {"draft_id": factories.read(world.cast.reader, factories.case(world.study, "to-reopen")).pk}


ROUTES = {
    "reads:mine": Route({"reader"}),
    "reads:ahead": Route({"reader"}),
    "reads:flag": Route({"reader"}, draft, "post"),
    "reads:reopen": Route({"reader"}, submitted, "post"),
}
