from tests.routes.route import MEMBERS, Route

LEAD = {"lead"}


def task(world):
    return {"task_id": world.study.tasks.first().pk}


def former_version(world):
    """Not the first, which every study has."""
    return {"version": world.study.former_instructions.get_or_create(version=7)[0].version}


ROUTES = {
    "editor:settings": Route(LEAD),
    "editor:preview_instructions": Route(LEAD, method="post"),
    "editor:instructions": Route(MEMBERS, former_version),
    "editor:template": Route(LEAD),
    "editor:tasks": Route(LEAD),
    "editor:add_task": Route(LEAD),
    "editor:preview_new_task": Route(LEAD, method="post"),
    "editor:edit_task": Route(LEAD, task),
    "editor:preview_task": Route(LEAD, task, "post"),
    "editor:extend_task": Route(LEAD, task, "post"),
    "editor:remove_task": Route(LEAD, task, "post"),
}
