from tests import factories
from tests.routes.route import Route


def challenge(world):
    reference = factories.item(world.case, "report").references.current().get()
    return {"challenge_id": world.cast.grader.challenges.create(reference=reference, reason="No such finding.").pk}


ROUTES = {
    "grading_plan:page": Route({"lead"}),
    "grading_plan:choose": Route({"lead"}, method="post"),
    "grading_plan:release": Route({"lead"}, lambda world: {"member_id": world.cast.grader.pk}, "post"),
    "grading_plan:enter": Route({"lead"}, lambda world: {"member_id": world.cast.reader.pk}, "post"),
    "grading_plan:next_challenge": Route({"lead", "senior"}, method="post"),
    "grading_plan:challenge": Route({"lead", "senior"}, challenge),
    "grading_plan:uphold": Route({"lead", "senior"}, challenge, "post"),
}
