from annotations.reads.models import KeyPoint
from annotations.studies.models import Field
from tests.routes.route import Route

LEAD = {"lead"}


def _field(world):
    return {"field_id": Field.objects.filter(task__study=world.study).earliest("pk").pk}


ROUTES = {
    "raters:agreement": Route(LEAD),
    "raters:field": Route(LEAD, _field),
    "raters:judge": Route(LEAD),
    "raters:disagreements": Route(LEAD),
    "raters:key_points": Route(LEAD),
    "raters:key_point": Route(
        LEAD, lambda world: {"point_id": KeyPoint.objects.filter(item__case__study=world.study)[0].pk}
    ),
    "raters:preferences": Route(LEAD),
}
