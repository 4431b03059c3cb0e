from tests import factories
from tests.cases.scenes import picture_case
from tests.routes.route import LEAD, MEMBERS, Post, Route, after, button

SCALE = {"pixels": 100, "boxes": 4, "speed": 25, "gain": 10}


def case(world):
    return {"case_id": world.case.pk}


def scan(world):
    return world.study.cases.filter(key="scan").first() or picture_case(world.study, "scan")


def picture(world):
    return {"sha256": scan(world).attachments()[0].sha256}


def signal(world):
    return {"sha256": world.case.attachments()[0].sha256}


def sent(world):
    world.response.images = [world.case.attachments()[0].sha256]
    world.response.save()
    return {"response_id": world.response.pk, "sha256": world.response.images[0]}


def exclusion(world):
    return {"action": "exclude", "case": world.case.pk, "reason": "Noisy."}


def box(world):
    return {"picture": scan(world).attachment_links.get().pk, "boxes": "[[0, 0, 0.5, 0.5]]"}


with_identifier = after(lambda world: factories.case(world.study, "told", context="Write to jo@example.org."))
ROUTES = {
    "cases:attachment": Route(MEMBERS, signal),
    "cases:calibration": Route(MEMBERS, picture, Post(200, "picture.calibrated", SCALE, '"pixels_per_mm": 5.0')),
    "cases:list": Route(LEAD),
    "cases:act": button(LEAD, None, "cases:list", "cases.excluded", exclusion),
    "cases:case": Route(LEAD, case),
    "cases:answers": Route(LEAD, case),
    "cases:edit": Route(LEAD, case, Post("cases:case", "case.edited", {"context-": "Chest pain."}, "Chest pain.")),
    "cases:erase": Route(LEAD, case, Post("cases:list", "case.erased", {"understood": "on"})),
    "cases:image_sent": Route(LEAD, sent),
    "cases:masking": Route(LEAD, after(scan)),
    "cases:mask": button(LEAD, after(scan), 200, "case.masked", box, shows='{"errors": {}}'),
    "cases:thumbnail": Route(LEAD, picture),
    "cases:screening": Route(LEAD, with_identifier),
    "cases:replace": button(LEAD, with_identifier, "cases:screening", "case.edited", {"all": "on"}),
}
