from evaluations.runs.pasting import next_paste
from evaluations.runs.resolving import next_resolution, resolve
from tests import factories
from tests.routes.route import Route
from tests.runs.manual import manual_run, paste

RESOLVERS = {"lead", "grader"}


def run(world):
    started = manual_run(world.study)
    paste(world.cast.lead, started, "Pasted.")
    return {"run_id": started.pk}


def open_paste(world):
    return {"draft_id": next_paste(world.cast.lead, manual_run(world.study)).pk}


def submitted_paste(world):
    return {"draft_id": paste(world.cast.lead, manual_run(world.study), "Pasted.").pk}


def resolution(world):
    factories.response(factories.item(world.case, "read"), world.run.model.name, f"I am {world.run.model.name}. Hmm.")
    return next_resolution(world.cast.grader)


def open_resolution(world):
    return {"draft_id": resolution(world).pk}


def submitted_resolution(world):
    resolve(draft := resolution(world), {"heart_rate": 70.0, "rhythm": None})
    return {"draft_id": draft.pk}


def after_resolving(world):
    submitted_resolution(world)
    return {}


ROUTES = {
    "replies:pasting": Route({"lead"}, run),
    "replies:next_paste": Route({"lead"}, run, "post"),
    "replies:paste": Route({"lead"}, open_paste),
    "replies:save_paste": Route({"lead"}, open_paste, "post"),
    "replies:skip_paste": Route({"lead"}, open_paste, "post"),
    "replies:correct_paste": Route({"lead"}, submitted_paste, "post"),
    "replies:unparsed": Route(RESOLVERS, after_resolving),
    "replies:next_resolution": Route(RESOLVERS, method="post"),
    "replies:reparse": Route({"lead"}, method="post"),
    "replies:resolve": Route({"grader"}, open_resolution),
    "replies:save_resolution": Route({"grader"}, open_resolution, "post"),
    "replies:skip_resolution": Route({"grader"}, open_resolution, "post"),
    "replies:resolved": Route(RESOLVERS, submitted_resolution),
    "replies:undo": Route(RESOLVERS, submitted_resolution, "post"),
}
