"""HDF5 files. Nothing outside the file is ever read on its behalf."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotations.ecg import limits
from annotations.ecg.formats.arrays import Array, ArrayFile
from annotations.errors import Refusal

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_BLOCK_BYTES = 128 * limits.MB
_REFERS_OUTSIDE = "The HDF5 file refers to data in other files; save a copy that holds the data itself."


def is_hdf5(head: bytes) -> bool:
    """The signature may follow a block of the writer's own, as in MATLAB's files."""
    return any(head.startswith(_SIGNATURE, offset) for offset in (0, 512, 1024, 2048))


class Hdf5File(ArrayFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._block: tuple[str, range, NDArray[Any]] = ("", range(0), np.empty(0))

    @cached_property
    def arrays(self) -> dict[str, Array]:
        import h5py

        with self._open() as file:
            links: dict[str, Any] = {}
            file.visititems_links(lambda name, link: links.update({name: link}))
            if any(isinstance(link, h5py.ExternalLink) for link in links.values()):
                raise Refusal(_REFERS_OUTSIDE)
            members = ((name, file[name]) for name, link in links.items() if isinstance(link, h5py.HardLink))
            return {name: _array(member) for name, member in members if isinstance(member, h5py.Dataset)}

    def attributes(self, name: str) -> dict[str, Any]:
        with self._open() as file:
            return {key: value for node in (file, file[name].parent, file[name]) for key, value in node.attrs.items()}

    def load(self, name: str, row: int | None = None) -> NDArray[Any]:
        if row is None:
            with self._open() as file:
                return np.asarray(file[name][()])
        held, rows, block = self._block
        if held != name or row not in rows:
            self._block = _, rows, block = self._block_around(name, row)
        return np.asarray(block[row - rows.start])

    def _block_around(self, name: str, row: int) -> tuple[str, range, NDArray[Any]]:
        """A chunk may span hundreds of rows and is unpacked whole, so its rows are read together and kept."""
        with self._open() as file:
            stack = file[name]
            fitting = _BLOCK_BYTES // (math.prod(stack.shape[1:]) * stack.dtype.itemsize)
            size = max(1, min(stack.chunks[0] if stack.chunks else 1, fitting))
            start = row - row % size
            return name, range(start, start + size), stack[start : start + size]

    def _open(self) -> Any:
        import h5py

        return h5py.File(self.path, "r", locking=False)  # Locks fail on read-only and network folders.


def _array(dataset: Any) -> Array:
    if dataset.is_virtual or dataset.external:
        raise Refusal(_REFERS_OUTSIDE)
    limits.check_bytes(math.prod(dataset.chunks or ()) * dataset.dtype.itemsize, limits.MAX_UNPACKED_BYTES)
    return Array(dataset.shape or (), dataset.dtype)
