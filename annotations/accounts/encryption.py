"""Secrets at rest: encrypted where the site needs them again, and hashed where it only has to recognise them."""

import base64
import hashlib

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac


def cipher(purpose: str) -> Fernet:
    """Keyed by the site's secret key, and differently for each purpose."""
    return Fernet(base64.urlsafe_b64encode(salted_hmac(purpose, "", algorithm="sha256").digest()))


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
