from evaluations.encoders.models import EmbeddingSet
from tests.cases.scenes import picture_case
from tests.routes.route import Route

LEAD = {"lead"}


def a_set(world):
    columns = {"source": EmbeddingSet.Source.HUGGING_FACE, "checkpoint": "lab/clip", "state": "done", "dimensions": 4}
    return {"set_id": world.study.embedding_sets.get_or_create(name="lab/clip", **columns)[0].pk}


def a_picture(world):
    picture_case(world.study, "scan")
    return {}


ROUTES = {
    "embeddings:index": Route(LEAD),
    "embeddings:images": Route(LEAD, a_picture, "post"),
    "embeddings:progress": Route(LEAD, a_set),
    "embeddings:resume": Route(LEAD, a_set, "post"),
    "embeddings:remove": Route(LEAD, a_set, "post"),
    "embeddings:labels": Route(LEAD, a_set),
}
