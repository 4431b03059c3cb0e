from ecgreview.imports import receiving
from ecgreview.imports.models import Batch
from tests.imports.importing import picture
from tests.routes.reads import png
from tests.routes.route import LEAD, Route, button

COUNTS = {"file_count": 1, "byte_count": png().size}


def announced(world):
    return receiving.open_batch(world.study, "cases", world.cast.lead.user, *COUNTS.values())


def received(world):
    batch, file = announced(world), png()
    receiving.receive(batch, [receiving.Piece(file.name, 0, file.size, file.chunks())])
    return batch


def uploaded(world):
    receiving.complete(batch := received(world), *COUNTS.values())
    return batch


def previewed(world):
    batch = uploaded(world)
    picture(batch.sample.with_suffix(".png")).rename(batch.sample)
    return batch


def failed(world):
    Batch.objects.filter(pk=(batch := uploaded(world)).pk).update(state="failed")
    return batch


def address(make, name="batch_id"):
    return lambda world: {name: make(world).pk}


ROUTES = {
    "imports:list": Route(LEAD),
    "imports:upload": button(LEAD, None, "imports:batch", "import.opened", {"kind": "cases", "files": png()}),
    "imports:announce": button(LEAD, None, 200, "import.opened", {"kind": "cases", **COUNTS}, shows="/receive/"),
    "imports:receive": button(
        LEAD, address(announced), 200, body={"places": '[["scan.png", 0]]', "files": png()}, shows="{}"
    ),
    "imports:complete": button(LEAD, address(received), "imports:batch", body=COUNTS, shows="scan"),
    **{f"imports:{name}": Route(LEAD, address(previewed)) for name in ("batch", "sample", "progress", "report")},
    "imports:choose": button(
        LEAD, address(uploaded), "imports:batch", "import.started", {"confirm": ""}, form_on="imports:batch"
    ),
    "imports:resume": button(LEAD, address(failed), "imports:batch", "import.resumed"),
    "imports:discard": button(LEAD, address(uploaded), "imports:list", "import.discarded"),
}
