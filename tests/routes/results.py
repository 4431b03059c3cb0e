from annotations.studies.definitions import TaskDefinition
from annotations.studies.design import add_task
from tests.routes.route import Route

PAGES = ("dashboard", "tasks", "model", "conditions", "cost", "subgroups", "responses")


def task(world):
    """The other study, which must not find it, has tasks of the usual names."""
    if not world.study.tasks.filter(slug="ours").exists():
        definition = {"slug": "ours", "prompt": "Rate?", "fields": [{"slug": "rate", "kind": "number"}]}
        add_task(world.study, TaskDefinition.model_validate(definition), None)
    return {"slug": "ours"}


ROUTES = {
    **{f"results:{page}": Route({"lead"}) for page in PAGES},
    "results:task": Route({"lead"}, task),
    "home:alone": Route({"lead"}, method="post"),
}
