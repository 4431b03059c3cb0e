from ecgreview.imports.models import Batch
from tests.imports.importing import ecg, picture
from tests.routes.route import Route

LEAD = {"lead"}


def _batch(world):
    batch = Batch.objects.create(study=world.study, kind="cases", has_upload=True)
    ecg(batch.root / "arriving")
    picture(batch.sample.with_suffix(".png")).rename(batch.sample)
    return {"batch_id": batch.pk}


ROUTES = {
    "imports:list": Route(LEAD),
    **{f"imports:{name}": Route(LEAD, method="post") for name in ("upload", "announce")},
    **{f"imports:{name}": Route(LEAD, _batch) for name in ("batch", "sample", "progress", "report")},
    **{
        f"imports:{name}": Route(LEAD, _batch, "post")
        for name in ("receive", "complete", "choose", "resume", "discard")
    },
}
