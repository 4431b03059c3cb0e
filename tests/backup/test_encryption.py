import errno
import io

import pytest

from annotations.cases import storage
from annotations.errors import Refusal
from ecgreview.backup.archive import opened
from ecgreview.backup.encryption import encrypting
from ecgreview.backup.saving import back_up
from tests.backup.steps import members_of
from tests.cases.scenes import picture_case

PHRASE = "four wörds at random"


def test_an_encrypted_backup_shows_nothing_and_opens_with_its_passphrase(study, path, settings):
    picture = storage.get(picture_case(study, "scan").attachments()[0].sha256)
    back_up(path, passphrase=PHRASE)
    assert not any(secret in path.read_bytes() for secret in (settings.SECRET_KEY.encode(), picture, b"tables/"))
    assert all(member.startswith(b"age-encryption.org/v1\n") for member in members_of(path).values())
    with opened(path, lambda: PHRASE) as archive:
        assert (archive.secret_key, archive.file(storage.digest(picture))) == (settings.SECRET_KEY, picture)
    with pytest.raises(Refusal, match="passphrase does not open"), opened(path, lambda: "another phrase"):
        pass

    whole = path.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]):
        path.write_bytes(damaged)
        with pytest.raises(Refusal, match="is damaged"), opened(path, lambda: PHRASE):
            pass


@pytest.mark.parametrize("passphrase", ["", "too short"])
def test_a_weak_passphrase_makes_no_backup(study, path, passphrase):
    with pytest.raises(Refusal, match="at least 12 characters"):
        back_up(path, passphrase=passphrase)
    assert not list(path.parent.glob("*backup.zip*"))


def test_a_disk_that_fills_while_encrypting_is_named():
    class Small(io.BytesIO):
        def write(self, data):
            if len(data) > 10_000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    with pytest.raises(OSError, match="No space left"), encrypting(Small(), PHRASE) as stream:
        stream.write(bytes(5_000_000))


def test_the_commands_say_whether_a_backup_is_encrypted(study, cli, path, tmp_path):
    (phrase := tmp_path / "phrase").write_text(f"{PHRASE}\r\n", encoding="utf-8-sig")
    assert "It is not encrypted" in cli.run("backup", path).stderr
    assert "It is encrypted" in cli.run("backup", path, "--replace", "--passphrase-file", phrase).stderr
    assert "Files put back: 0" in cli.run("restore", path, "--files-only", "--passphrase-file", phrase).stderr
