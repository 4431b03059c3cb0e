from evaluations.results.report.snapshots import freeze
from tests.routes.route import Route

LEAD = {"lead"}


def a_snapshot(world):
    return {"snapshot_id": (world.study.snapshots.first() or freeze(world.study, "First", None)).pk}


ROUTES = {
    "report:index": Route(LEAD),
    "report:live": Route(LEAD),
    "report:freeze": Route(LEAD, method="post"),
    "report:frozen": Route(LEAD, a_snapshot),
    "report:workbook": Route(LEAD, a_snapshot),
    "report:table": Route(LEAD, lambda world: {**a_snapshot(world), "table": "scores"}),
}
