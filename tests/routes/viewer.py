from tests.cases.scenes import picture_case
from tests.routes.route import MEMBERS, Route


def _picture(world):
    return {"sha256": picture_case(world.study, "scan").attachments()[0].sha256}


ROUTES = {"cases:calibration": Route(MEMBERS, _picture)}
