"""NumPy's .npy files and .npz archives of them. Pickled objects are never loaded."""

import math
import struct
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from annotations.ecg import limits
from annotations.ecg.formats.arrays import Array, ArrayFile
from annotations.errors import Refusal

_NPY = b"\x93NUMPY"
_ZIP = b"PK\3\4"
_ZIP_ENTRY = struct.Struct("<26xHH")  # Ends in the lengths of the name and the extra field that precede the data.


@dataclass(frozen=True)
class _Stored(Array):
    """`offset` is where the values start in the file, or None if they are compressed."""

    fortran_order: bool
    offset: int | None


def is_numpy(head: bytes) -> bool:
    if head.startswith(_ZIP) and len(head) > _ZIP_ENTRY.size:
        name_length, _ = _ZIP_ENTRY.unpack_from(head)
        return head[_ZIP_ENTRY.size : _ZIP_ENTRY.size + name_length].endswith(b".npy")
    return head.startswith(_NPY)


class NumpyFile(ArrayFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._inflated: tuple[str | None, NDArray[Any]] = (None, np.empty(0))

    @cached_property
    def arrays(self) -> dict[str, Array]:
        return dict(self._stored)

    def load(self, name: str, row: int | None = None) -> NDArray[Any]:
        stored = self._stored[name]
        if stored.offset is None:
            array = self._inflate(name)
        else:
            # Mapped afresh for each row, so that pages already read do not pile up in memory.
            order: Any = "F" if stored.fortran_order else "C"
            array = np.memmap(self.path, stored.dtype, "r", stored.offset, stored.shape or (1,), order)
        return np.array(array if row is None else array[row])

    @cached_property
    def _stored(self) -> dict[str, _Stored]:
        with self.path.open("rb") as file:
            if file.read(len(_NPY)) == _NPY:
                file.seek(0)
                return {"": _header(file, 0)}
            stored = {}
            with zipfile.ZipFile(self.path) as archive:
                for entry in archive.infolist():
                    if entry.filename.endswith(".npy"):
                        file.seek(entry.header_offset)
                        lengths = _ZIP_ENTRY.unpack(file.read(_ZIP_ENTRY.size))
                        start = file.tell() + sum(lengths) if entry.compress_type == zipfile.ZIP_STORED else None
                        with archive.open(entry) as member:
                            stored[entry.filename.removesuffix(".npy")] = _header(member, start)
            return stored

    def _inflate(self, name: str) -> NDArray[Any]:
        """A compressed array can only be read from its start, so the last one is kept whole."""
        held, array = self._inflated
        if held != name:
            stored = self._stored[name]
            if math.prod(stored.shape) * stored.dtype.itemsize > limits.MAX_UNPACKED_BYTES:
                raise Refusal(
                    f"The compressed array unpacks to more than {limits.MAX_UNPACKED_BYTES // limits.MB} MB; "
                    "save it uncompressed, as .npy or HDF5."
                )
            with zipfile.ZipFile(self.path) as archive, archive.open(f"{name}.npy") as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
            self._inflated = name, array
        return array


def _header(file: IO[bytes], start: int | None) -> _Stored:
    major, _ = np.lib.format.read_magic(file)
    read = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    shape, fortran_order, dtype = read(file)
    if dtype.hasobject:
        raise Refusal("The file holds pickled Python objects, which are unsafe to open; save plain arrays instead.")
    return _Stored(shape, dtype, fortran_order, None if start is None else start + file.tell())
