from evaluations.runs.models import Response
from tests.grading.scenes import send_image
from tests.routes.core import sheet
from tests.routes.route import Route


def image(world):
    arguments = sheet(world)
    send_image(Response.objects.filter(item=world.response.item).latest("pk"), (300, 200))
    return arguments | {"condition": 0, "position": 0}


ROUTES = {
    "grading:next_settling": Route({"senior"}, method="post"),
    "grading:challenge": Route({"grader"}, sheet, "post"),
    "grading:ahead": Route({"grader"}, sheet),
    "grading:shown": Route({"grader"}, sheet),
    "grading:image": Route({"grader"}, image),
}
