import tracemalloc

import h5py
import numpy as np
import pytest

from annotations.ecg.files import Format, Hints, MissingHints, identify, parts, read
from annotations.errors import Refusal
from tests.ecg.writers import TWELVE, assert_holds, matrix

KNOWN = Hints(500, "uV", TWELVE)


def stack():
    """Three tracings of 800, 900 and 1000 samples, padded with zeros on both sides."""
    return np.stack([np.pad(matrix(n=n), (((1100 - n) // 2,) * 2, (0, 0))) for n in (800, 900, 1000)]).astype("f4")


def hdf5(path, options=None, **arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **(options or {}))
    return path


@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}])
def test_a_code_file_is_read_by_exam_id_without_its_padding(tmp_path, options):
    path = hdf5(tmp_path / "a", options, tracings=stack(), exam_id=[590, 7, 31])
    assert (identify(path), parts(path)) == (Format.HDF5, ["590", "7", "31"])
    for part, n in (("31", 1000), ("590", 800), ("7", 900)):
        assert_holds(read(path, KNOWN, part), n=n)
    with pytest.raises(Refusal, match="no page or tracing “8”"):
        read(path, KNOWN, "8")


def test_a_repeated_id_does_not_hide_a_row(tmp_path):
    assert parts(hdf5(tmp_path / "a", tracings=stack(), exam_id=[b"a", b"b", b"a"])) == ["a", "b", "a (2)"]


def test_a_bare_array_asks_for_everything_at_once(tmp_path):
    with pytest.raises(MissingHints) as refusal:
        read(hdf5(tmp_path / "a", tracings=stack() / 100))
    assert refusal.value.missing == ("rate_hz", "unit", "lead_order")
    assert_holds(read(tmp_path / "a", Hints(500, "0.1mV", TWELVE), "2"))


def test_rate_unit_and_leads_are_taken_from_the_file_where_it_has_them(tmp_path):
    with h5py.File(tmp_path / "a", "w") as file:
        file.attrs["Fs"] = 500
        file.create_dataset("ecg/signal", data=matrix(TWELVE[::-1])).attrs.update(units="uV", leads=TWELVE[::-1])
    np.savez(tmp_path / "b.npz", signal=matrix(), fs=500, unit="uV", leads=TWELVE)
    for name in ("a", "b.npz"):
        assert parts(tmp_path / name) == [""]
        assert_holds(read(tmp_path / name))


def test_several_arrays_are_told_apart_by_name(tmp_path):
    path = hdf5(tmp_path / "a", first=matrix(n=800), second=matrix())
    assert parts(path) == ["first", "second"]
    assert_holds(read(path, KNOWN, "second"))


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
@pytest.mark.parametrize("arrange", [np.asarray, np.asfortranarray, lambda rows: rows.transpose(0, 2, 1).astype(">i2")])
def test_numpy_stacks_read_in_any_arrangement(tmp_path, save, arrange):
    with (tmp_path / "a").open("wb") as file:
        save(file, arrange(stack()))
    assert (identify(tmp_path / "a"), parts(tmp_path / "a")) == (Format.NUMPY, ["0", "1", "2"])
    assert_holds(read(tmp_path / "a", KNOWN, "1"), n=900)


def test_a_file_that_changed_is_surveyed_again(tmp_path):
    assert len(parts(hdf5(tmp_path / "a", tracings=stack()))) == 3
    assert len(parts(hdf5(tmp_path / "a", tracings=stack()[:2]))) == 2


def test_a_row_of_a_huge_stack_is_read_alone(tmp_path):
    with h5py.File(tmp_path / "a", "w") as file:
        file.create_dataset("tracings", (20_000, 1000, 12), "f4", chunks=(1, 1000, 12))[19_999] = matrix()
    tracemalloc.start()
    try:
        assert_holds(read(tmp_path / "a", KNOWN, "19999"))
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    with pytest.raises(Refusal, match="Every lead is flat"):
        read(tmp_path / "a", KNOWN, "0")


def test_a_matrix_of_scores_is_not_an_ecg(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(1).random((800, 6)))
    assert identify(tmp_path / "a.npy") is None


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_hdf5_that_refers_to_other_files_is_refused(tmp_path, way):
    other = str(hdf5(tmp_path / "other", tracings=stack()))
    with h5py.File(tmp_path / "a", "w") as file:
        if way == "link":
            file["tracings"] = h5py.ExternalLink(other, "tracings")
        elif way == "storage":
            file.create_dataset("tracings", (1000, 12), "i2", external=[(other, 0, 24000)])
        else:
            layout = h5py.VirtualLayout((3, 1100, 12), "f4")
            layout[:] = h5py.VirtualSource(other, "tracings", (3, 1100, 12))
            file.create_virtual_dataset("tracings", layout)
    with pytest.raises(Refusal, match="other files"):
        read(tmp_path / "a", KNOWN)


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_pickles_are_refused(tmp_path, save):
    with (tmp_path / "a").open("wb") as file:
        save(file, np.array([{"I": [1, 2]}], dtype=object))
    with pytest.raises(Refusal, match="pickled"):
        read(tmp_path / "a", KNOWN)


@pytest.mark.parametrize(("shape", "message"), [((10**9, 12), "million samples"), ((10**9, 1000, 12), "tracings")])
def test_a_declared_size_is_refused_before_it_is_allocated(tmp_path, shape, message):
    with h5py.File(tmp_path / "a", "w") as file:
        file.create_dataset("tracings", shape, "f4", chunks=True)
    with pytest.raises(Refusal, match=message):
        read(tmp_path / "a", KNOWN)
