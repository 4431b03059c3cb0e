from tests.routes.route import Route

PAGES = ("dashboard", "tasks", "model", "conditions", "cost", "subgroups", "responses")
ROUTES = {
    **{f"results:{page}": Route({"lead"}) for page in PAGES},
    "results:task": Route({"lead"}, lambda world: {"slug": "read"}),
}
