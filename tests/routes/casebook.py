from tests.casebook.scenes import picture_case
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
    "casebook:list": Route(LEAD),
    "casebook:act": Route(LEAD, method="post"),
    "casebook:case": Route(LEAD, arguments=_case),
    "casebook:answers": Route(LEAD, arguments=_case),
    "casebook:edit": Route(LEAD, arguments=_case),
    "casebook:erase": Route(LEAD, arguments=_case),
    "casebook:image_sent": Route(LEAD, arguments=_sent),
    "casebook:masking": Route(LEAD),
    "casebook:mask": Route(LEAD, method="post"),
    "casebook:thumbnail": Route(LEAD, arguments=_picture),
    "casebook:screening": Route(LEAD),
    "casebook:replace": Route(LEAD, method="post"),
}
