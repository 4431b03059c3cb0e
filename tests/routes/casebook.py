from tests.cases.scenes import picture_case
from tests.routes.route import Route

LEAD = {"lead"}


def _case(world):
    return {"case_id": world.case.pk}


def _picture(world):
    case = world.study.cases.filter(key="scan").first() or picture_case(world.study, "scan")
    return {"sha256": case.attachments()[0].sha256}


def _sent(world):
    world.response.images = [world.case.attachments()[0].sha256]
    world.response.save()
    return {"response_id": world.response.pk, "sha256": world.response.images[0]}


ROUTES = {
    "cases:list": Route(LEAD),
    "cases:act": Route(LEAD, method="post"),
    "cases:case": Route(LEAD, arguments=_case),
    "cases:answers": Route(LEAD, arguments=_case),
    "cases:edit": Route(LEAD, arguments=_case),
    "cases:erase": Route(LEAD, arguments=_case),
    "cases:image_sent": Route(LEAD, arguments=_sent),
    "cases:masking": Route(LEAD),
    "cases:mask": Route(LEAD, method="post"),
    "cases:thumbnail": Route(LEAD, arguments=_picture),
    "cases:screening": Route(LEAD),
    "cases:replace": Route(LEAD, method="post"),
}
