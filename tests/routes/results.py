from tests.routes.route import Route

ROUTES = {"results:dashboard": Route({"lead"})}
