from tests.routes.route import MEMBERS, Route

LEAD = {"lead"}


def task(world):
    return {"task_id": world.study.tasks.first().pk}


ROUTES = {
    "builder:settings": Route(LEAD),
    "builder:preview_instructions": Route(LEAD, method="post"),
    "builder:instructions": Route(MEMBERS, lambda world: {"version": 1}),
    "builder:template": Route(LEAD),
    "builder:tasks": Route(LEAD),
    "builder:add_task": Route(LEAD),
    "builder:preview_new_task": Route(LEAD, method="post"),
    "builder:edit_task": Route(LEAD, task),
    "builder:preview_task": Route(LEAD, task, "post"),
    "builder:extend_task": Route(LEAD, task, "post"),
    "builder:remove_task": Route(LEAD, task, "post"),
}
