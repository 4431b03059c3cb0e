from evaluations.runs.conditions.catalogue import save_condition
from evaluations.runs.conditions.definition import Condition
from evaluations.runs.conditions.images import images_of_case
from tests.cases.scenes import picture_case
from tests.routes.route import MEMBERS, Route

LEAD = {"lead"}


def own(world):
    save_condition(world.study, Condition(name="brief", after="Be brief."), None)
    return {"name": "brief"}


def picture(world):
    return {"case_id": picture_case(world.study, "scan").pk, "position": 0}


def kept_image(world):
    return {"sha256": images_of_case(picture_case(world.study, "scan"), Condition())[0].sha256}


ROUTES = {
    "conditions:list": Route(LEAD),
    "conditions:show": Route(LEAD, own),
    "conditions:edit": Route(LEAD, own),
    "conditions:remove": Route(LEAD, own, "post"),
    "conditions:add": Route(LEAD),
    "conditions:preview": Route(LEAD, method="post"),
    "conditions:sample": Route(LEAD, picture),
    "conditions:image": Route(MEMBERS, kept_image),
}
