from tests.routes.route import Route

PAGES = ("dashboard", "tasks", "model", "conditions", "cost", "subgroups", "responses")
ROUTES = {
    **{f"results:{page}": Route({"lead"}) for page in PAGES},
    "home:alone": Route({"lead"}, method="post"),
    "results:task": Route({"lead"}, lambda world: {"slug": "read"}),
}
