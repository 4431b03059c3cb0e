from annotations.reads.assignment import assign
from tests import factories
from tests.routes.route import Route


def draft(world):
    case = factories.case(world.study, "to-flag")
    return {"draft_id": assign(world.cast.reader, case.pk).pk, "kind": "unreadable"}


def submitted(world):
    return {"draft_id": factories.read(world.cast.reader, factories.case(world.study, "to-reopen")).pk}


ROUTES = {
    "reading:mine": Route({"reader"}),
    "reading:ahead": Route({"reader"}),
    "reading:flag": Route({"reader"}, draft, "post"),
    "reading:reopen": Route({"reader"}, submitted, "post"),
}
