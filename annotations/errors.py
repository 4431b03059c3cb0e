import errno


class Refusal(Exception):
    """Something a person asked for cannot be done. The message names the cause and is shown to them as it is."""


class StoreUnavailable(Exception):
    """The file store is full or out of reach. The message says what to do, and is shown as it is.

    Neither a `Refusal` nor an `OSError`, which callers take for a fault of the one file or case in hand.
    """


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
