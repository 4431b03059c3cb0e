import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from annotations.ecg.artefacts import Artefact, Strength, spoil
from annotations.ecg.pictures import JPEG, PNG, SizeLimit, crop_margins, fit
from annotations.ecg.render import draw_page
from tests import factories

MOVING = (Artefact.ROTATION, Artefact.PERSPECTIVE)


@pytest.fixture(scope="module")
def page():
    return draw_page(factories.recording(), dpi=100).convert("RGB")


def pixels(image):
    return np.asarray(image.convert("RGB"), np.int16)


@pytest.mark.parametrize("artefact", Artefact)
def test_an_artefact_follows_its_seed(page, artefact):
    first, again, other = (spoil(page, {artefact: Strength.MODERATE}, seed).tobytes() for seed in (1, 1, 2))
    assert first == again != page.tobytes()
    assert (other == first) == (artefact == Artefact.JPEG)


@pytest.mark.parametrize("artefact", [artefact for artefact in Artefact if artefact not in MOVING])
def test_a_stronger_artefact_changes_more_and_leaves_the_trace_where_it_was(page, artefact):
    spoiled = [pixels(spoil(page, {artefact: strength}, 3)) for strength in Strength]
    mild, moderate, severe = (np.abs(each - pixels(page)).mean() for each in spoiled)
    assert 0 < mild < moderate < severe
    ink, grey = pixels(page).max(axis=2) < 100, spoiled[-1].mean(axis=2)
    assert grey[ink].mean() < min(np.roll(grey, shift, axis=0)[ink].mean() for shift in (-2, 2))


@pytest.mark.parametrize("seed", range(4))
def test_turning_and_tilting_cut_off_no_corner(seed):
    sheet, colours = Image.new("RGB", (600, 300), "white"), ((255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0))
    for colour, (x, y) in zip(colours, ((0, 0), (592, 0), (592, 292), (0, 292)), strict=True):
        sheet.paste(colour, (x, y, x + 8, y + 8))
    seen = pixels(spoil(sheet, dict.fromkeys(MOVING, Strength.SEVERE), seed))
    red, green, blue, yellow = (np.argwhere((seen == colour).all(axis=2)).mean(axis=0) for colour in colours)
    assert max(red[1], yellow[1]) < min(green[1], blue[1])
    assert max(red[0], green[0]) < min(yellow[0], blue[0])


@pytest.mark.parametrize("size", [(1, 1), (3, 400), (400, 3)])
def test_every_artefact_copes_with_a_sliver_of_a_picture(size):
    assert min(spoil(Image.new("L", size, 200), dict.fromkeys(Artefact, Strength.SEVERE), 1).size) >= 1


def test_a_page_without_a_grid_has_the_same_ink_and_no_colour(page):
    bare = pixels(draw_page(factories.recording(), dpi=100, grid=False))
    assert (bare[..., 0] == bare[..., 1]).all()
    assert ((bare.max(axis=2) < 30) == (pixels(page).max(axis=2) < 30)).all()


def test_a_header_adds_ten_millimetres_above_and_covers_nothing():
    plain, headed = (pixels(draw_page(factories.recording(), dpi=127, header=text)) for text in ("", "Rate 72"))
    assert headed.shape[0] - plain.shape[0] == 50
    assert np.abs(headed[50:] - plain).mean() < 0.05
    assert headed[:50].min() < 60


@pytest.mark.parametrize("layout", ["3x4", "12x1"])
def test_a_page_drawn_to_fit_fills_the_limit_and_keeps_its_boxes_square(layout):
    drawn = draw_page(factories.recording(), layout, limit=SizeLimit(long_side=2048, short_side=768))
    assert min(drawn.size) == 768
    bold = (pixels(drawn) == (232, 118, 118)).all(axis=2)
    across, down = (np.diff(np.flatnonzero(bold.mean(axis=axis) > 0.5)) for axis in (0, 1))
    assert across.mean() == pytest.approx(drawn.width / 52, rel=0.01)
    assert np.median(down) == pytest.approx(across.mean(), abs=1)


def test_only_a_white_border_is_cropped():
    scan = Image.new("RGB", (1000, 800), "white")
    assert crop_margins(scan) is scan
    ImageDraw.Draw(scan).rectangle((200, 100, 799, 499), (255, 235, 235))
    assert crop_margins(scan).size == (610, 410)
    scan.putpixel((1, 798), (0, 0, 0))
    assert crop_margins(scan).size == (805, 705)


def test_a_heavy_image_becomes_a_jpeg_before_it_is_made_smaller():
    grain = Image.fromarray(np.random.default_rng(0).integers(100, 140, (300, 400, 3), np.uint8))
    roomy, tight, tiny = (fit(grain, SizeLimit(image_bytes=most), PNG) for most in (400_000, 150_000, 10_000))
    assert [(each.media_type, each.width) for each in (roomy, tight)] == [(PNG, 400), (JPEG, 400)]
    assert len(tiny.data) <= 10_000
    assert Image.open(io.BytesIO(tiny.data)).size == (tiny.width, tiny.height) < (400, 300)
