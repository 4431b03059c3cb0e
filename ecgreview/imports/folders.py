"""The names of files in an upload."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath

from annotations.errors import Refusal

_LITTER = re.compile(r"\._.*|\.DS_Store|__MACOSX|\.Trashes|\.Spotlight-V100|\.git|Thumbs\.db|desktop\.ini|~\$.*", re.I)
_UNSAFE_ON_WINDOWS = re.compile(r'[\x00-\x1f<>:"|?*\ud800-\udfff]|[. ]$')
_DEVICE_ON_WINDOWS = re.compile(r"(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.IGNORECASE)
_LONGEST_PART_BYTES = 255
_LONGEST_PATH = 700


def list_files(root: Path) -> list[str]:
    """Sorted names below `root`, without what operating systems leave lying about. Links are listed, not entered."""

    def walk(folder: str | Path, prefix: str) -> Iterator[str]:
        with os.scandir(folder) as found:
            for entry in found:
                if _LITTER.fullmatch(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    yield from walk(entry.path, f"{prefix}{entry.name}/")
                elif entry.is_file() or entry.is_symlink():  # Opening a pipe would wait for ever.
                    yield prefix + entry.name

    return sorted(walk(root, ""))


def is_litter(name: str) -> bool:
    return any(map(_LITTER.fullmatch, name.split("/")))


def safe_name(given: str) -> str:
    """A name from a browser or a zip, as one that stays below the upload's root on any system."""
    parts = list(PurePosixPath(unicodedata.normalize("NFC", given).replace("\\", "/")).parts)
    if not parts or ".." in parts or given[0] in "/\\" or PureWindowsPath(given).drive:
        raise Refusal(f"The path “{given[:200]}” leads outside the upload; pack or choose the files again.")
    parts = [_UNSAFE_ON_WINDOWS.sub("_", f"_{part}" if _DEVICE_ON_WINDOWS.match(part) else part) for part in parts]
    if len(given) > _LONGEST_PATH or any(len(part.encode()) > _LONGEST_PART_BYTES for part in parts):
        raise Refusal(f"The path “{given[:200]}” is too long; shorten it.")
    return "/".join(parts)


def new_file(root: Path, name: str) -> Path:
    """Create an empty file. Two that would share a name, as on a disk that ignores letter case, are refused."""
    path = root / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except (FileExistsError, NotADirectoryError):
        raise Refusal(f"Two files are called “{name}”; rename one, or keep them in different folders.") from None
    return path
