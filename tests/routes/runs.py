from tests.routes.route import Route


def model(world):
    return {"model_id": world.run.model_id}


def run(world):
    return {"run_id": world.run.pk}


ROUTES = {
    "runs:models": Route({"admin"}),
    "runs:add_model": Route({"admin"}),
    "runs:edit_model": Route({"admin"}, model),
    "runs:list": Route({"lead"}),
    "runs:allow": Route({"lead"}, model),
    "runs:withdraw": Route({"lead"}, model, "post"),
    "runs:launch": Route({"lead"}),
    "runs:trial": Route({"lead"}, method="post"),
    "runs:run": Route({"lead"}, run),
    **{
        f"runs:{step}": Route({"lead"}, run, "post")
        for step in ("pause", "resume", "retry", "cancel", "cap", "extend", "pick")
    },
    "runs:responses": Route({"lead"}, run),
    "runs:response": Route({"lead"}, lambda world: {"response_id": world.response.pk}),
}
