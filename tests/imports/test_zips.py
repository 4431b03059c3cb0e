import numpy as np
import pytest

from annotations.errors import Refusal
from ecgreview.imports import limits
from ecgreview.imports.folders import safe_name
from tests.ecg import writers
from tests.imports.importing import keys, run_import, statuses, zipped


def test_a_zip_imports_like_its_folder_without_the_litter(study, tmp_path, settings):
    members = {"ecgs/": "", "ecgs\\a.xml": writers.muse(), "__MACOSX/ecgs/._a.xml": "x", "ecgs/.DS_Store": "x"}
    archive = zipped(tmp_path / "export.zip", members)

    assert statuses(run_import(study, "cases", archive)) == {"ecgs/a.xml": "created"}
    assert archive.exists()
    assert list((settings.HOME / "uploads").iterdir()) == []


@pytest.mark.parametrize(("name", "encoding"), [("心电图", "gbk"), ("Sjögren", "cp850"), ("Sjögren", "utf-8")])
def test_names_are_read_in_the_encoding_that_the_zip_does_not_state(study, tmp_path, name, encoding):
    written = name.encode(encoding)
    archive = zipped(tmp_path / "export.zip", {"Q" * len(written) + ".xml": writers.muse()})
    archive.write_bytes(archive.read_bytes().replace(b"Q" * len(written) + b".xml", written + b".xml"))

    run_import(study, "cases", archive)

    assert keys(study) == [name]


@pytest.mark.parametrize("name", ["../a.xml", "b/../../a.xml", "/a.xml", "..\\a.xml", "C:\\a.xml", "C:a.xml"])
def test_a_path_cannot_leave_the_zip(study, tmp_path, settings, name):
    with pytest.raises(Refusal, match="leads outside"):
        run_import(study, "cases", zipped(tmp_path / "export.zip", {"first.xml": writers.muse(), name: "x"}))

    assert list(settings.HOME.rglob("*.xml")) == []
    assert not study.batches.exists()


@pytest.mark.parametrize(
    ("given", "kept"), [("./a//b.xml", "a/b.xml"), ("at 12:30?.png", "at 12_30_.png"), ("aux.png", "_aux.png")]
)
def test_names_are_made_fit_for_any_system(given, kept):
    assert safe_name(given) == kept


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("MAX_FILES", 1, "at most 1 files"), ("MAX_BYTES", 1000, "GB"), ("ALWAYS_UNPACKED_BYTES", 1000, "times its size")],
)
def test_a_zip_beyond_a_limit_is_refused(study, tmp_path, monkeypatch, limit, value, message):
    monkeypatch.setattr(limits, limit, value)

    with pytest.raises(Refusal, match=message):
        run_import(study, "cases", zipped(tmp_path / "export.zip", {"a": bytes(10**6), "b": ""}))


def test_two_members_with_one_name_are_refused(study, tmp_path):
    with pytest.raises(Refusal, match="Two files are called"):
        run_import(study, "cases", zipped(tmp_path / "export.zip", {"a.xml": "1", "./a.xml": "2"}))


def test_a_damaged_zip_is_refused_or_still_readable_and_never_crashes(study, tmp_path):
    whole = zipped(tmp_path / "export.zip", {"a/notes.txt": "Some words. " * 20}).read_bytes()
    rng = np.random.default_rng(0)
    damaged = [whole[:-30], *(bytearray(whole) for _ in range(60))]
    for data in damaged[1:]:
        data[rng.integers(4, len(whole))] = rng.integers(256)

    for data in damaged:
        with pytest.raises(Refusal):
            run_import(study, "cases", writers.saved(tmp_path / "export.zip", bytes(data)))


def test_a_zip_inside_a_folder_is_pointed_out(study, tmp_path):
    writers.saved(tmp_path / "a.xml", writers.muse())
    zipped(tmp_path / "more.zip", {"b.xml": writers.muse()})

    batch = run_import(study, "cases", tmp_path)

    assert statuses(batch) == {"a.xml": "created", "more.zip": "ignored"}
    assert "Import each such zip by itself" in batch.warnings[0]
