import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from annotations.ecg import limits
from annotations.ecg.files import Format, parts, read
from annotations.ecg.pictures import Box, encode, mask
from annotations.errors import Refusal
from tests.ecg.writers import dicom, dicom_picture, saved
from tests.needs import ROOT


def marked():
    """White, with a red square at the top left."""
    image = Image.new("RGB", (96, 64), "white")
    image.paste("red", (0, 0, 32, 32))
    return image


def pixels(picture):
    image = Image.open(io.BytesIO(picture.data))
    assert (image.size, image.get_format_mimetype()) == ((picture.width, picture.height), picture.media_type)
    return np.asarray(image).astype(int)


def assert_shows(picture, image):
    assert np.abs(pixels(picture) - np.asarray(image)).mean() < 3


@pytest.fixture
def reading(tmp_path):
    def save_and_read(image, kind, **options):
        image.save(tmp_path / "scan", kind, **options)
        return read(tmp_path / "scan")

    return save_and_read


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "WEBP"])
def test_each_format_is_told_by_content_and_gives_the_same_bytes_twice(reading, kind):
    tracing = reading(marked(), kind)
    assert tracing.format is Format[kind]
    assert_shows(tracing.content, marked())
    assert reading(marked(), kind).content == tracing.content


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_upright_once(reading, kind, orientation):
    image = marked()
    image.getexif()[0x0112] = orientation
    assert_shows(reading(marked(), kind, exif=image.getexif()).content, ImageOps.exif_transpose(image))


def test_a_sideways_heic_is_turned_upright_once():
    # `marked()`, saved by pillow-heif with orientation 6 and an artist's name.
    tracing = read(ROOT / "tests" / "fixtures" / "sideways.heic")
    assert tracing.format is Format.HEIC
    assert_shows(tracing.content, marked().transpose(Image.Transpose.ROTATE_270))
    assert b"Jane Roe" not in tracing.content.data


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP"])
def test_nothing_but_pixels_is_kept(reading, kind):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x013B] = "Jane Roe"
    text.add_text("Author", "Jane Roe")
    name = b"Jane Roe"
    picture = reading(marked(), kind, exif=exif, pnginfo=text, comment=name, xmp=name, icc_profile=name).content
    assert name not in picture.data
    assert all(key.startswith("jfif") for key in Image.open(io.BytesIO(picture.data)).info)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("white", [65535, 4095])
def test_deep_greys_are_scaled_not_clipped(reading, kind, white):
    image = Image.fromarray(np.array([[0, white // 5, white]], dtype=np.uint16))
    assert pixels(reading(image, kind).content).tolist() == [[0, 51, 255]]


@pytest.mark.parametrize(("mode", "kind"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG"), ("RGBA", "WEBP")])
def test_colour_modes_keep_their_colours(reading, mode, kind):
    assert_shows(reading(marked().convert(mode), kind).content, marked())


def test_a_transparent_background_becomes_white(reading):
    image = Image.new("RGBA", (2, 1), (0, 0, 0, 0))
    image.putpixel((1, 0), (0, 0, 0, 255))
    assert pixels(reading(image, "PNG").content).tolist() == [[[255] * 3, [0] * 3]]


def test_a_fax_gets_square_pixels(reading):
    picture = reading(marked().convert("1"), "TIFF", dpi=(200, 100), compression="group4").content
    assert (picture.width, picture.height) == (96, 128)


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_pages_are_numbered_from_one(tmp_path, kind):
    path = tmp_path / "pages"
    marked().save(path, kind, save_all=True, append_images=[Image.new("RGB", (96, 64), "black")])
    assert parts(path) == ["1", "2"]
    assert read(path).format.has_pages
    assert pixels(read(path, part="2").content).mean() < 10 < pixels(read(path, part="1").content).mean()
    assert "this is the first" in read(path).warnings[0]
    marked().save(path, kind)
    assert parts(path) == [""]


def test_pdf_pages_are_drawn_at_200_dpi_from_any_thread(tmp_path):
    Image.new("RGB", (144, 72), "red").save(tmp_path / "a", "PDF", resolution=72)
    with ThreadPoolExecutor(4) as pool:
        (picture,) = {tracing.content for tracing in pool.map(read, [tmp_path / "a"] * 12)}
    assert (picture.width, picture.height) == (400, 200)


def test_an_enormous_pdf_page_is_drawn_smaller(tmp_path):
    Image.new("L", (200, 2)).save(tmp_path / "a", "PDF", resolution=1)
    assert read(tmp_path / "a").content.width == pytest.approx(5000, abs=1)


def test_a_pdf_inside_dicom_is_drawn(tmp_path):
    marked().save(tmp_path / "a", "PDF")
    tracing = read(dicom(tmp_path / "d", EncapsulatedDocument=(tmp_path / "a").read_bytes(), PatientID="D-1"))
    assert (tracing.format, tracing.patient_id) == (Format.DICOM, "D-1")
    assert tracing.content == read(tmp_path / "a").content


@pytest.mark.parametrize(
    ("elements", "expected"),
    [
        ({}, [0, 51, 255]),
        ({"photometric": "MONOCHROME1"}, [255, 204, 0]),
        (
            {"RescaleSlope": 1, "RescaleIntercept": -1000, "WindowCenter": [240, 0], "WindowWidth": [401, 9]},
            [0, 102, 255],
        ),
    ],
)
def test_dicom_greys_follow_the_window_and_polarity(tmp_path, elements, expected):
    path = dicom_picture(tmp_path / "d", np.array([[1000, 1200, 2000]], dtype=np.uint16), **elements)
    assert pixels(read(path).content).tolist() == [expected]


def test_dicom_colour_frames_are_pages_and_printed_details_are_flagged(tmp_path):
    frames = np.stack([np.zeros((64, 96, 3), np.uint8), np.asarray(marked())])
    path = dicom_picture(tmp_path / "d", frames, "RGB", BurnedInAnnotation="YES")
    assert parts(path) == ["1", "2"]
    assert_shows(read(path, part="2").content, marked())
    assert "Black them out" in read(path, part="2").warnings[0]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9000, 12_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    data = encode(marked()).data
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(Refusal, match="80 million"):
        read(saved(tmp_path / "a", data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]))


def test_too_many_pages_or_bytes_are_refused(tmp_path):
    dot = Image.new("1", (1, 1))
    path = dicom_picture(tmp_path / "d", np.zeros((limits.MAX_PAGES + 1, 1, 2), np.uint8))
    with pytest.raises(Refusal, match="1,000 pages"):
        parts(path)
    with saved(tmp_path / "a", encode(dot).data).open("r+b") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(Refusal, match="limit is 256 MB"):
        read(tmp_path / "a")


def test_a_mask_blacks_out_every_pixel_it_touches_and_no_other():
    expected = np.asarray(marked()).copy()
    expected[0:7, 48:96] = expected[32:64, 0:10] = 0
    masked = mask(encode(marked()), [Box(0.5, 0, 1, 0.1), Box(0, 0.51, 0.1, 1)])
    np.testing.assert_array_equal(pixels(masked), expected)


@pytest.mark.parametrize("media_type", ["image/png", "image/jpeg"])
def test_nothing_under_a_mask_survives(media_type):
    named, blank = (encode(image, media_type) for image in (marked(), Image.new("RGB", (96, 64), "white")))
    assert mask(named, [Box(0, 0, 0.5, 0.5)]) == mask(blank, [Box(0, 0, 0.5, 0.5)])
    assert mask(named, []) == named


@pytest.mark.parametrize("edges", [(0.5, 0, 0.5, 1), (0, 0, 1.2, 1), (0, 1, 1, 0), (0, 0, float("nan"), 1)])
def test_a_box_must_lie_within_the_picture(edges):
    with pytest.raises(Refusal):
        Box(*edges)
