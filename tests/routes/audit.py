from tests.routes.route import Route

ROUTES = {
    "audit:site": Route({"admin"}),
    "audit:site_csv": Route({"admin"}),
    "audit:study": Route({"lead"}),
    "audit:study_csv": Route({"lead"}),
}
