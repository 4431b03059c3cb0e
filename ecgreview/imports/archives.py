"""Unpacking zips."""

import errno
import lzma
import shutil
import zlib
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

from annotations.errors import Refusal
from ecgreview.imports import limits
from ecgreview.imports.folders import is_litter, new_file, safe_name

_ENCRYPTED = 0x1
_NAMES_IN_UTF8 = 0x800
_DOCUMENT_MARKS = {"[Content_Types].xml", "mimetype"}


def is_archive(path: Path) -> bool:
    """Whether the file is a zip of files, rather than a workbook or a set of NumPy arrays, which are zips too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return False
    if path.suffix.lower() == ".zip":
        return True
    with suppress(BadZipFile, ValueError, NotImplementedError), ZipFile(path) as archive:
        names = archive.namelist()
        return not (_DOCUMENT_MARKS.intersection(names) or all(name.endswith(".npy") for name in names))
    return False


def unpack(path: Path, into: Path, other_files: int = 0, other_bytes: int = 0) -> tuple[int, int]:
    """Returns the number of files and bytes. Names and limits are checked before anything is written."""
    try:
        with ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
            # ZipFile gives no more than a member declares, so the declared sizes can be trusted.
            size = sum(member.file_size for member in members)
            limits.check_upload(other_files + len(members), other_bytes + size)
            limits.check_expansion(path.stat().st_size, size)
            if any(member.flag_bits & _ENCRYPTED for member in members):
                raise Refusal(f"{path.name} is protected by a password; unpack it and import the folder.")
            named = [(safe_name(name), member) for name, member in zip(_names(members), members, strict=True)]
            kept = [(name, member) for name, member in named if not is_litter(name)]
            into.mkdir(parents=True, exist_ok=True)
            limits.check_room(into, size)
            for name, member in kept:
                with archive.open(member) as packed, new_file(into, name).open("wb") as file:
                    shutil.copyfileobj(packed, file)
    except NotImplementedError as error:
        raise Refusal(f"{path.name} uses an unusual compression; unpack it and import the folder.") from error
    except (BadZipFile, EOFError, ValueError, OSError, zlib.error, lzma.LZMAError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # The disk's fault, not the zip's.
            raise
        raise Refusal(f"{path.name} is damaged or incomplete; download or pack it again.") from error
    return len(kept), size


def _names(members: list[ZipInfo]) -> list[str]:
    """Many programs store names in the system's own encoding, without saying which."""
    unmarked = [member for member in members if not member.flag_bits & _NAMES_IN_UTF8]
    encoding = _encoding(b"\n".join(member.filename.encode("cp437") for member in unmarked))
    return [
        member.filename if member.flag_bits & _NAMES_IN_UTF8 else member.filename.encode("cp437").decode(encoding)
        for member in members
    ]


def _encoding(names: bytes) -> str:
    """UTF-8 as macOS writes it, Chinese, or else the Western code page of Windows."""
    for encoding in ("utf-8", "gb2312", "gbk"):
        with suppress(UnicodeDecodeError):
            text = names.decode(encoding)
            # GBK takes an accent and the letter after it for one rare character, which then stands alone.
            if encoding != "gbk" or any(min(pair) > "\x7f" for pair in pairwise(text)):
                return encoding
    return "cp850"
