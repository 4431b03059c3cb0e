from tests.routes.route import Route

ROUTES = {"operations:workers": Route({"admin"})}
