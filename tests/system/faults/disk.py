"""A disk in memory, which a test may really fill."""

import errno
import shutil
import subprocess
from contextlib import contextmanager

import pytest

ROOMY = 2**30
PAGE = 4096


class Disk:
    def __init__(self, folder, cleanup):
        self._folder = folder
        folder.mkdir()
        command = ["mount", "-t", "tmpfs", "-o", f"size={ROOMY}", "tmpfs", folder]
        if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
            pytest.skip("needs the right to mount a tmpfs")
        cleanup.callback(subprocess.run, ["umount", "--lazy", folder], check=True)

    @contextmanager
    def full(self, but_for=0):
        """It is shrunk to a little more than it holds, and that is then written to."""
        ballast = self._folder / "ballast"
        self._resize(shutil.disk_usage(self._folder).used + 2**22)
        try:
            with ballast.open("wb", buffering=0) as file:
                with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
                    _write_until_refused(file)
                file.truncate(file.tell() - but_for)
            yield
        finally:
            self._resize(ROOMY)
            ballast.unlink()

    def _resize(self, size):
        subprocess.run(["mount", "-o", f"remount,size={size}", self._folder], check=True)


def _write_until_refused(file):
    for _ in range(ROOMY // PAGE):
        file.write(bytes(PAGE))
