"""How large one upload may be, with its zips unpacked. A folder named on the command line has no such limits."""

import shutil
from pathlib import Path

from annotations.errors import Refusal

GB = 1024**3

MAX_FILES = 500_000
MAX_BYTES = 100 * GB
MAX_EXPANSION = 200  # ECGs and pictures pack to no less than a twentieth, and zip bombs to a thousandth.
ALWAYS_UNPACKED_BYTES = GB // 4
SPARE_DISK_BYTES = GB // 2
NO_ROOM = (
    "The server’s disk has too little room for these files. "
    "Ask the site’s administrator to make room, or import them in several parts."
)


def check_upload(file_count: int, byte_count: int) -> None:
    if file_count > MAX_FILES:
        raise Refusal(f"An upload holds at most {MAX_FILES:,} files; import them in several parts.")
    if byte_count > MAX_BYTES:
        raise Refusal(f"An upload holds at most {MAX_BYTES // GB} GB; import it in several parts.")


def check_expansion(packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed_bytes):
        raise Refusal(
            f"The zip would unpack to more than {MAX_EXPANSION} times its size; unpack it and import the folder."
        )


def check_room(folder: Path, byte_count: int) -> None:
    if byte_count + SPARE_DISK_BYTES > shutil.disk_usage(folder).free:
        raise Refusal(NO_ROOM)
