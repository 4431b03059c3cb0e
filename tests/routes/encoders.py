from tests.routes.route import Route

LEAD = {"lead"}


def _probe(world):
    embeddings, _ = world.study.embedding_sets.get_or_create(name="probed", source="file", state="done")
    return {"probe_id": embeddings.probes.create(method="linear", state="queued").pk}


ROUTES = {
    "encoders:page": Route(LEAD),
    "encoders:split": Route(LEAD),
    "encoders:unsplit": Route(LEAD, method="post"),
    "encoders:probe": Route(LEAD),
    "encoders:zero_shot": Route(LEAD),
    "encoders:cancel": Route(LEAD, _probe, "post"),
}
