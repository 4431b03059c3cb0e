from annotations.reads.adjudication import next_adjudication
from annotations.reads.assignment import next_assignment
from annotations.studies.membership import invite, token_of
from evaluations.grading.sheets import next_sheet
from tests import factories
from tests.routes.route import EVERYONE, MEMBERS, SIGNED_IN, Route


def assignment(world):
    factories.case(world.study, "unread", rate=60)
    return {"draft_id": next_assignment(world.cast.reader).pk}


def adjudication(world):
    disputed = factories.case(world.study, "disputed", rate=60)
    for reader in (world.cast.reader, world.cast.other_reader):
        factories.read(reader, disputed)
    return {"draft_id": next_adjudication(world.cast.senior).pk}


def sheet(world):
    factories.response(world.response.item, "another-model", "Atrial fibrillation.")
    return {"draft_id": next_sheet(world.cast.grader).pk}


def reader(world):
    return {"member_id": world.cast.reader.pk}


def flag(world):
    return {"flag_id": world.case.flags.create(member=world.cast.reader, kind="unreadable").pk}


ROUTES = {
    "health": Route(EVERYONE),
    "demo:welcome": Route(set()),
    "home:studies": Route(SIGNED_IN),
    "home:overview": Route(MEMBERS),
    "home:work": Route({"lead"}),
    "home:deal": Route({"lead"}, method="post"),
    "home:share": Route({"lead"}, reader, "post"),
    "home:release": Route({"lead"}, reader, "post"),
    "home:resolve_flag": Route({"lead"}, flag, "post"),
    "studies:create": Route({"lead", "other_lead", "admin"}),
    "studies:join": Route(EVERYONE, lambda world: {"token": token_of(invite(world.cast.lead, ["reader"]))}),
    "studies:take_on": Route(set(), method="post"),
    "studies:members": Route({"lead"}),
    "studies:set_roles": Route({"lead"}, reader, "post"),
    "studies:revoke": Route({"lead"}, lambda world: {"invitation_id": invite(world.cast.lead, ["reader"]).pk}, "post"),
    "cases:attachment": Route(MEMBERS, lambda world: {"sha256": world.case.attachments()[0].sha256}),
    "reads:next": Route({"reader"}, method="post"),
    "reads:read": Route({"reader"}, assignment),
    "reads:save_read": Route({"reader"}, assignment, "post"),
    "reads:skip_read": Route({"reader"}, assignment, "post"),
    "reads:next_adjudication": Route({"senior"}, method="post"),
    "reads:adjudicate": Route({"senior"}, adjudication),
    "reads:save_adjudication": Route({"senior"}, adjudication, "post"),
    "reads:skip_adjudication": Route({"senior"}, adjudication, "post"),
    "grading:next": Route({"grader"}, method="post"),
    "grading:grade": Route({"grader"}, sheet),
    "grading:save": Route({"grader"}, sheet, "post"),
    "grading:skip": Route({"grader"}, sheet, "post"),
}
