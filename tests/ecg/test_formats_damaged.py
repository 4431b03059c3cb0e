"""A damaged file gives a refusal or a usable result, and never another exception or a hang."""

import contextlib
import random

import h5py
import numpy as np
import pytest
from PIL import Image

from annotations.ecg.files import Hints, companions, identify, parts, read
from annotations.ecg.recording import Recording
from annotations.errors import Refusal
from tests.ecg import writers
from tests.ecg.writers import TWELVE, matrix, microvolts, saved
from tests.needs import ROOT

HINTS = Hints(500, "uV", TWELVE)
MUTANTS = 40


def picture(kind, **options):
    return lambda path: Image.radial_gradient("L").resize((40, 30)).save(path, kind, **options)


def array(save):
    def write(path):
        with path.open("wb") as file:
            save(file, matrix(n=100)[None].astype("i2"))

    return write


def hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("tracings", data=[matrix(n=100)] * 2, compression="gzip").attrs["unit"] = "uV"
        file["exam_id"] = [4, 5]


WRITERS = {
    "WFDB": lambda path: writers.wfdb(path.parent, comments="#Age: 5\n#Dx: 1").replace(path),
    "WFDB 212": lambda path: writers.wfdb(path.parent, signal="r.dat 212 200/mV").replace(path),
    "MUSE": lambda path: saved(path, writers.muse(["Rhythm"], "<PatientAge>50</PatientAge>")),
    "Philips": lambda path: saved(path, writers.philips(n=200)),
    "aECG": lambda path: saved(path, writers.aecg(writers.aecg_set(microvolts(n=100)))),
    "SCP": lambda path: saved(path, writers.scp(("I", "II"), checksums=False)),
    "SCP custom": lambda path: saved(path, writers.scp(("I",), 1, "custom", subtract=True, checksums=False)),
    "EDF": lambda path: saved(path, writers.edf()),
    "CSV": lambda path: saved(path, writers.csv(header=["t", *TWELVE], n=100, first=lambda index: str(index / 500))),
    "DICOM": lambda path: writers.dicom(path, WaveformSequence=[writers.dicom_group(microvolts(("I", "II"), 100))]),
    "DICOM picture": lambda path: writers.dicom_picture(path, np.eye(8, dtype="u2"), WindowCenter=1, WindowWidth=2),
    "HDF5": hdf5,
    "npy": array(np.save),
    "npz": array(np.savez_compressed),
    "HEIC": lambda path: saved(path, (ROOT / "tests" / "fixtures" / "sideways.heic").read_bytes()),
    **{kind: picture(kind) for kind in ("PNG", "JPEG", "BMP", "WEBP")},
    **{kind: picture(kind, save_all=True, append_images=[Image.new("L", (9, 9))]) for kind in ("TIFF", "PDF")},
}


def mutant(data, seed):
    chance = random.Random(seed)
    if seed % 5 == 0:
        return data[: chance.randrange(len(data))]
    data = bytearray(data)
    for _ in range(chance.choice((1, 1, 3, 10))):
        at = chance.randrange(min(len(data), chance.choice((100, 1000, len(data)))))  # Mostly in the headers.
        new = chance.choice((chance.randbytes(1), b"\0\0", b"\xff\xff\xff\x7f", b"999999999", b"-", b"0", b"1e99"))
        data[at : at + chance.choice((len(new), len(new), 0, 9))] = new
    return data


def use(path):
    identify(path)
    companions(path)
    for part in parts(path)[:2]:
        content = read(path, HINTS, part).content
        assert Recording.from_bytes(content.to_bytes()).n_samples if isinstance(content, Recording) else content.data


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", WRITERS)
def test_a_damaged_file_is_refused_or_read(tmp_path, kind):
    original = tmp_path / "original"
    WRITERS[kind](original)
    use(original)
    for seed in range(MUTANTS):
        with contextlib.suppress(Refusal):
            use(saved(tmp_path / str(seed), mutant(original.read_bytes(), seed)))


@pytest.mark.parametrize("kind", sorted(WRITERS.keys() - {"CSV", "WFDB", "WFDB 212", "TIFF"}))
def test_half_a_file_never_passes_for_a_whole_one(tmp_path, kind):
    WRITERS[kind](tmp_path / "whole")
    data = (tmp_path / "whole").read_bytes()
    with pytest.raises(Refusal):
        read(saved(tmp_path / "half", data[: len(data) // 2]), HINTS)


@pytest.mark.parametrize(("offset", "new"), [(16, bytes(48)), (24, b"\x40"), (48, bytes(8))])
def test_a_damaged_hdf5_heap_does_not_hang_the_library(tmp_path, offset, new):
    hdf5(tmp_path / "whole")
    data = bytearray((tmp_path / "whole").read_bytes())
    at = data.index(b"GCOL") + offset
    data[at : at + len(new)] = new
    with pytest.raises(Refusal, match="damaged"):
        read(saved(tmp_path / "damaged", data))


def test_what_is_no_ecg_is_refused_plainly(tmp_path):
    for path in (saved(tmp_path / "empty.png", b""), saved(tmp_path / "noise.dcm", random.Random(1).randbytes(9000))):
        assert identify(path) is None
        with pytest.raises(Refusal, match="not an ECG or picture"):
            read(path)
    with pytest.raises(Refusal, match="no file called"):
        read(tmp_path / "absent")
