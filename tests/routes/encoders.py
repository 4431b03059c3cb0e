from evaluations.encoders.embeddings import stored
from evaluations.encoders.models import EmbeddingSet, LabelText
from evaluations.encoders.splits import Rule, split_cases
from tests import factories
from tests.routes.cases import scan
from tests.routes.route import LEAD, Post, Route, after, button


def embedding_set(world):
    columns = {"source": EmbeddingSet.Source.HUGGING_FACE, "checkpoint": "lab/clip", "state": "done", "dimensions": 2}
    return world.study.embedding_sets.get_or_create(name="lab/clip", **columns)[0]


def a_set(world):
    return {"set_id": embedding_set(world).pk}


def probe(world):
    return {"probe_id": embedding_set(world).probes.create(method="linear", state="queued").pk}


def findings(world):
    return world.study.tasks.get(slug="read").fields.get(slug="findings")


def label_cases(world):
    world.case.metadata = {"split": "test"}
    world.case.save()
    for split in ("train", "validation"):
        case = factories.case(world.study, split, rate=60, metadata={"split": split})
        factories.reference(factories.item(case, "read"), findings=["AF"], rhythm="regular")


def split(world):
    label_cases(world)
    split_cases(world.study, Rule(), None)


def describe(world):
    name, vector = embedding_set(world).name, stored.to_bytes([1, 0])
    for label in ("AF", "LBBB", "RBBB"):
        LabelText.objects.create(encoder=name, field=findings(world), label=label, vector=vector)


def description(world):
    return {"describe": "", f"{findings(world).pk}-{b'AF'.hex()}": "An irregular rhythm."}


RANDOM = {"compute": "", "compute-source": "random-encoder", "compute-condition": "clean"}
ROUTES = {
    "embeddings:index": Route(LEAD, post=Post("embeddings:index", "embeddings.queued", RANDOM)),
    "embeddings:images": button(LEAD, after(scan), 200, "images.exported", shows="images.csv"),
    "embeddings:progress": Route(LEAD, a_set),
    "embeddings:resume": button(LEAD, a_set, "embeddings:index", "embeddings.queued"),
    "embeddings:remove": button(LEAD, a_set, "embeddings:index", "embeddings.removed"),
    "embeddings:labels": Route(LEAD, a_set, Post("embeddings:labels", "embeddings.described", description)),
    "encoders:page": Route(LEAD),
    "encoders:split": Route(LEAD, after(label_cases), Post("encoders:page", "cases.split")),
    "encoders:unsplit": button(LEAD, after(split), "encoders:page", "cases.unsplit"),
    "encoders:probe": Route(LEAD, after(split), Post("encoders:page", "probe.started")),
    "encoders:zero_shot": Route(LEAD, after(describe), Post("encoders:page", "probe.started")),
    "encoders:cancel": button(LEAD, probe, "encoders:page", "probe.cancelled"),
}
