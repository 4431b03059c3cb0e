import json

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image

from annotations.cases.attachments import mask_picture
from annotations.ecg.pictures import Box
from annotations.errors import Refusal
from annotations.reads.assignment import assign
from ecgreview.erasure import sweep
from tests import factories
from tests.cases.scenes import picture_case, pixels, started_run, stored_files, url, work_off
from tests.imports.importing import run_import

pytestmark = pytest.mark.postgres


def mask(client, *cases, boxes=((0, 0, 0.5, 0.25),)):
    links = [case.attachment_links.get().pk for case in cases]
    return client.post(url("mask"), {"picture": links, "boxes": json.dumps(boxes)})


def test_the_same_boxes_fall_alike_at_any_resolution_and_the_originals_go(study, cast, lead, client_of):
    small, large = picture_case(study, "small"), picture_case(study, "large", size=(400, 200))
    originals = stored_files()

    assert mask(lead, small, large).json() == {"errors": {}}

    for case, (width, height) in ((small, (200, 100)), (large, (400, 200))):
        expected = np.full((height, width), 200)
        expected[: height // 4, : width // 2] = 0
        assert np.array_equal(pixels(case), expected)
    assert stored_files() == {case.attachments()[0].sha256 for case in (small, large)}
    for original in originals:
        assert client_of(cast.reader).get(reverse("cases:attachment", args=["small", original])).status_code == 404
    assert study.audit_entries.filter(action="case.masked").count() == 2


def test_an_original_stays_while_another_case_has_it_and_the_page_says_so(study, lead):
    first, twin = picture_case(study, "first"), picture_case(study, "twin")
    (original,) = stored_files()
    mask(lead, first)
    assert pixels(twin).getextrema() == (200, 200)
    assert "Original in another case" in lead.get(url("masking")).text
    mask(lead, twin)
    assert original not in stored_files()


def test_the_copy_that_a_model_saw_goes_too_and_later_runs_get_the_mask(study, cast, lead, monkeypatch):
    case, sent = picture_case(study, "scan"), []
    picture_case(factories.study("other"), "twin")
    assign(cast.reader, case.pk)
    response = work_off(started_run(study), monkeypatch).responses.first()
    page = lead.get(url("masking")).text
    assert "Sent to a model" in page
    assert "Seen by a reader" in page

    mask(lead, case)

    assert "Masked since" in lead.get(url("answers", case.pk)).text
    assert lead.get(url("image_sent", response.pk, response.images[0])).status_code == 404
    work_off(started_run(study), monkeypatch, lambda turns: sent.append(turns[0].images[0].data))
    assert set(sent) == {lead.get(reverse("cases:attachment", args=["small", case.attachments()[0].pk])).content}
    assert "Masked since" not in lead.get(url("answers", case.pk)).text


def test_importing_the_original_again_does_not_bring_it_back(study, lead, tmp_path):
    Image.new("L", (400, 300), 200).save(tmp_path / "scan.png")
    run_import(study, "cases", tmp_path)
    case = study.cases.get()
    mask(lead, case)
    mask(lead, case, boxes=[(0.5, 0.5, 1, 1)])

    batch = run_import(study, "cases", tmp_path)

    assert [outcome.status for outcome in batch.outcomes.all()] == ["present"]
    assert stored_files() == {case.attachments()[0].sha256}
    assert [pixels(case).getpixel(point) for point in ((0, 0), (399, 299), (399, 0))] == [0, 0, 200]


def test_a_mask_on_a_stale_picture_cannot_undo_a_newer_one(study):
    case = picture_case(study, "scan")
    stale = case.attachment_links.select_related("attachment").get()
    mask_picture(case.attachment_links.get(), [Box(0, 0, 0.5, 0.5)], None)
    with pytest.raises(Refusal, match="someone else"):
        mask_picture(stale, [Box(0.5, 0.5, 1, 1)], None)
    sweep()
    assert pixels(case).getpixel((0, 0)) == 0
    assert len(stored_files()) == 1


@pytest.mark.parametrize("boxes", [[], [[0, 0, 2, 1]], [[0.5, 0, 0.5, 1]], [[0, 0, 1]], [["a", 0, 1, 1]], "x", 3])
def test_bad_boxes_mask_nothing(study, lead, boxes):
    case = picture_case(study, "scan")
    assert mask(lead, case, boxes=boxes).status_code == 400
    assert pixels(case).getextrema() == (200, 200)


def test_signals_and_other_studies_are_not_masked(study, lead):
    foreign = picture_case(factories.study("other"), "scan")
    assert len(mask(lead, foreign, factories.case(study, rate=72)).json()["errors"]) == 2
    assert pixels(foreign).getextrema() == (200, 200)
    assert lead.get(url("thumbnail", foreign.attachments()[0].pk)).status_code == 404


def test_pictures_are_grouped_by_shape(study, lead):
    for key, size in {"letter": (110, 85), "a4-1": (297, 210), "a4-2": (595, 421), "upright": (210, 297)}.items():
        picture_case(study, key, size)

    def shown(**query):
        return [link.case.key for link in lead.get(url("masking"), query).context["pictures"]]

    assert shown() == ["a4-1", "a4-2"]
    assert shown(shape="110x85") == ["letter"]
    chosen = lead.post(url("act"), {"action": "mask", "case": study.cases.get(key="upright").pk}, follow=True)
    assert [link.case.key for link in chosen.context["pictures"]] == ["upright"]
