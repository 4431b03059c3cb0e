"""The secret key goes with the data, because pseudonyms, stored API keys and second factors are made with it."""

import os
from contextlib import suppress

from django.conf import settings
from django.utils.crypto import salted_hmac

from annotations.errors import Refusal
from ecgreview.installation import KEY_FILE, home_folder, write_secret_key

_VARIABLE = "ECGREVIEW_SECRET_KEY"


def key_check() -> str:
    """Tells whether two installations have the same key, without giving it away."""
    return salted_hmac("backup key check", "", algorithm="sha256").hexdigest()


def require_usable(check: str, key: str | None) -> None:
    if check == key_check():
        return
    if key is None:
        raise Refusal(
            "This backup was made without its secret key, and this installation has another. "
            f"Set {_VARIABLE} to the key of the site that made it, then restore again."
        )
    if os.environ.get(_VARIABLE):
        raise Refusal(
            f"{_VARIABLE} is not this backup’s key, so pseudonyms, stored API keys and second factors would break. "
            "Unset it, or set it to the text of “secret-key” in the backup, which opens as a ZIP. Then restore again."
        )


def adopt(key: str | None) -> None:
    """A key that comes from the environment is kept off the disk."""
    if key is not None and not os.environ.get(_VARIABLE):
        write_secret_key(settings.HOME, key)
        settings.SECRET_KEY = key


class KeyFollower:
    """Lets a process that was running during a restore take up the restored key, before its next request or job."""

    def __init__(self) -> None:
        self._path, self._seen = home_folder() / KEY_FILE, settings.SECRET_KEY

    def __call__(self, **_: object) -> None:
        with suppress(OSError):
            if not os.environ.get(_VARIABLE) and (key := self._path.read_text().strip()) not in ("", self._seen):
                settings.SECRET_KEY = self._seen = key
