"""The file store in an S3 bucket. Nothing links to an object: pages serve files after their own permission checks."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ParamValidationError, SSLError
from django.core.files.base import ContentFile, File
from storages.backends.s3 import S3Storage

from annotations.errors import StoreUnavailable

_CLIENT = Config(
    connect_timeout=5,
    read_timeout=15,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=50,
    # Many servers other than Amazon's refuse the checksums that boto3 adds by default.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_KEYS = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_REFUSED = "refuses the site’s key", f"{_KEYS}, and what that key may do in the bucket"
_FULL = "is full", "make room"
_BY_CODE = {
    "NoSuchBucket": ("does not exist", "create it or correct ECGREVIEW_S3_BUCKET"),
    "RequestTimeTooSkewed": ("has another time than the site", "set the servers’ clocks"),
    "AuthorizationHeaderMalformed": ("is in another region", "correct ECGREVIEW_S3_REGION"),
    "QuotaExceeded": _FULL,
}
_BY_STATUS = {401: _REFUSED, 403: _REFUSED, 507: _FULL}


class BucketStorage(S3Storage):  # type: ignore[misc]
    """Each file is one request, whose fault says whether the file, the bucket or the key is wrong."""

    client_config = _CLIENT

    @cached_property
    def _client(self) -> Any:
        """Threads can share it. A connection each would cost every new thread a tenth of a second."""
        try:
            return self.connection.meta.client
        except ValueError as error:
            raise self._unavailable("has no usable address", "correct ECGREVIEW_S3_ENDPOINT") from error

    def exists(self, name: str) -> bool:
        """An answer to HEAD has no body to name a fault, so this leaves faults for the write that follows."""
        with self._asking():
            try:
                self._client.head_object(**self._object(name))
            except ClientError:
                return False
        return True

    def _open(self, name: str, mode: str = "rb") -> File[bytes]:
        with self._asking():
            try:
                return ContentFile(self._client.get_object(**self._object(name))["Body"].read())
            except self._client.exceptions.NoSuchKey as error:
                raise FileNotFoundError(name) from error

    def _save(self, name: str, content: File[bytes]) -> str:
        with self._asking():
            self._client.put_object(**self._object(name), Body=content.read())
        return name

    def delete(self, name: str) -> None:
        """Where the bucket keeps versions, they are deleted too: an erased case must not live on in them."""
        target = self._object(name)
        with self._asking():
            if self._client.delete_object(**target).get("DeleteMarker"):
                pages = self._client.get_paginator("list_object_versions")
                for page in pages.paginate(Bucket=target["Bucket"], Prefix=target["Key"]):
                    for version in (*page.get("Versions", ()), *page.get("DeleteMarkers", ())):
                        if version["Key"] == target["Key"]:
                            self._client.delete_object(**target, VersionId=version["VersionId"])

    def _object(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": self._normalize_name(name)}

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except ClientError as error:
            code, status = error.response["Error"].get("Code"), error.response["ResponseMetadata"]["HTTPStatusCode"]
            otherwise = f"answers with the error {code}", "check that it is well and has room"
            raise self._unavailable(*_BY_CODE.get(code) or _BY_STATUS.get(status, otherwise)) from error
        except NoCredentialsError as error:
            raise self._unavailable("needs a key", _KEYS) from error
        except ParamValidationError as error:
            raise self._unavailable(*_BY_CODE["NoSuchBucket"]) from error
        except SSLError as error:
            raise self._unavailable("has no trusted certificate", "check its address and AWS_CA_BUNDLE") from error
        except BotoCoreError as error:
            raise self._unavailable("does not answer", f"check it and its settings ({type(error).__name__})") from error

    def _unavailable(self, fault: str, remedy: str) -> StoreUnavailable:
        return StoreUnavailable(
            f"The file store (S3 bucket “{self.bucket_name}”) {fault}. "
            f"Ask the site’s administrator to {remedy}, then try again."
        )
