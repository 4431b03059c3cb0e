from tests.routes.route import Route

ROUTES = {
    "exports:list": Route({"lead"}),
    "exports:workbook": Route({"lead"}),
    "exports:download": Route({"lead"}, arguments=lambda world: {"table": "responses"}),
}
