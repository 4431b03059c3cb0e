from tests.routes.route import MEMBERS, Route

LEAD = {"lead"}


def task(world):
    return {"task_id": world.study.tasks.first().pk}


def former_version(world):
    """Not the first, which every study has."""
    return {"version": world.study.former_instructions.get_or_create(version=7)[0].version}


ROUTES = {
    "builder:settings": Route(LEAD),
    "builder:preview_instructions": Route(LEAD, method="post"),
    "builder:instructions": Route(MEMBERS, former_version),
    "builder:template": Route(LEAD),
    "builder:tasks": Route(LEAD),
    "builder:add_task": Route(LEAD),
    "builder:preview_new_task": Route(LEAD, method="post"),
    "builder:edit_task": Route(LEAD, task),
    "builder:preview_task": Route(LEAD, task, "post"),
    "builder:extend_task": Route(LEAD, task, "post"),
    "builder:remove_task": Route(LEAD, task, "post"),
}
