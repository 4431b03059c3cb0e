import errno
import os
import socket

import pytest
from botocore.config import Config

from annotations.cases import storage
from annotations.cases.bucket import BucketStorage
from annotations.errors import Refusal, StoreUnavailable
from ecgreview.backup.archive import opened
from ecgreview.backup.restoring import restore_files
from ecgreview.backup.saving import back_up
from ecgreview.erasure import erase_case, sweep
from tests import factories
from tests.cases.scenes import picture_case, pixels
from tests.system.seaweed import KEYS

ANY_FILE = "0" * 64


@pytest.fixture
def use_bucket(settings, monkeypatch):
    for name, value in (KEYS | {"NO_PROXY": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)

    def use(url, bucket, **options):
        once = BucketStorage.client_config.merge(
            Config(read_timeout=options.pop("wait", 120), retries={"total_max_attempts": 1})
        )
        options |= {"endpoint_url": url, "bucket_name": bucket, "client_config": once}
        store = {"BACKEND": "annotations.cases.bucket.BucketStorage", "OPTIONS": options}
        settings.STORAGES = settings.STORAGES | {"default": store}

    return use


def assert_every_use_says(words):
    for use in (lambda: storage.put(b"new"), lambda: storage.get(ANY_FILE), lambda: storage.delete(ANY_FILE)):
        with pytest.raises(StoreUnavailable, match=words):
            use()


def test_a_wrong_key_is_named(s3, use_bucket):
    use_bucket(s3.url, s3.new_bucket(), secret_key="wrong")
    assert_every_use_says("refuses the site’s key.*AWS_SECRET_ACCESS_KEY")


def test_a_wrong_bucket_is_not_taken_for_a_missing_file(s3, use_bucket):
    use_bucket(s3.url, "no-such-bucket")
    with pytest.raises(StoreUnavailable, match=r"“no-such-bucket”\) does not exist"):
        storage.get(ANY_FILE)
    assert_every_use_says("no-such-bucket")
    use_bucket(s3.url, s3.new_bucket())
    with pytest.raises(Refusal, match="is missing from the file store"):
        storage.get(ANY_FILE)


@pytest.mark.parametrize("listening", [True, False])
def test_a_server_that_hangs_or_is_down_is_given_up_on(use_bucket, listening):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        use_bucket(f"http://127.0.0.1:{server.getsockname()[1]}", "files", wait=0.1)
        assert_every_use_says("does not answer")


def test_an_address_that_is_none_is_named(use_bucket):
    use_bucket("no address", "files")
    assert_every_use_says("ECGREVIEW_S3_ENDPOINT")


def test_erasure_outlasts_an_outage_and_leaves_no_version_behind(study, s3, use_bucket):
    bucket = s3.new_bucket()
    s3.client.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    use_bucket(s3.url, bucket)
    erase_case(picture_case(study, "scan"), None)
    use_bucket(s3.url, bucket, secret_key="wrong")
    sweep()
    assert len(s3.keys(bucket)) == 1
    use_bucket(s3.url, bucket)
    sweep()
    assert not s3.client.list_object_versions(Bucket=bucket).keys() & {"Versions", "DeleteMarkers"}


def test_a_site_moves_from_a_folder_to_a_bucket(transactional_db, s3, use_bucket, tmp_path):
    case, bucket = picture_case(factories.study(), "scan"), s3.new_bucket()
    back_up(tmp_path / "backup.zip")
    use_bucket(s3.url, bucket)
    with opened(tmp_path / "backup.zip") as archive:
        restore_files(archive)
    assert len(s3.keys(bucket)) == 1
    assert pixels(case).size == (200, 100)


def test_a_full_folder_says_so_and_keeps_no_half_file(settings, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StoreUnavailable, match="The file store is full"):
        storage.put(b"new")
    assert not any(path.is_file() for path in settings.MEDIA_ROOT.rglob("*"))
