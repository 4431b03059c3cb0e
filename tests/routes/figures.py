from tests.routes.route import Route

ROUTES = {"figures:image": Route({"lead"}, lambda world: {"name": "leaderboard", "extension": "svg"})}
