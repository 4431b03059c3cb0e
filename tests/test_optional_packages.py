import sys

import pytest

from annotations.ecg.formats.hdf5 import Hdf5File
from annotations.ecg.formats.raster import read_heic
from annotations.errors import Refusal
from annotations.studies.templatetags import markup
from ecgreview.imports.benchmarks.ecgbench import _opened
from evaluations.encoders.embeddings.files import _from_parquet


@pytest.mark.parametrize(
    ("package", "read"),
    [
        ("h5py", Hdf5File),
        ("pi_heif", read_heic),
        ("pyarrow", lambda path: _opened(path).__enter__()),
        ("pyarrow", lambda path: _from_parquet(path, "case_id", [])),
    ],
)
def test_a_format_whose_package_is_missing_is_refused_by_name(package, read, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(Refusal, match=f"pip install {package}"):
        read(tmp_path / "file")


def test_without_the_markdown_package_all_of_a_text_is_shown(monkeypatch):
    monkeypatch.setattr(markup, "_CAN_FORMAT", False)
    assert "**K** &lt; 3" in markup.markdown("**K** < 3")
