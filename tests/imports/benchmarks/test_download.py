import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from annotations.errors import Refusal
from ecgreview.cli.main import app
from ecgreview.imports.benchmarks import ptbxl_download
from tests.imports.benchmarks.miniatures import ptbxl, reasons
from tests.imports.importing import run_import

SIGNAL = "records500/00000/00002_hr.dat"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.removeprefix("/")
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.ranges else 0
        server.asked.append((name, start))
        body = server.files.get(name, b"")[start:]
        self.send_response(404 if name not in server.files else 200 if not start else 206 if body else 416)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.breaks_after.get(name)])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr("ecgreview.cli.imports.prepare", lambda: None)
    monkeypatch.setattr(ptbxl_download, "_PAUSES_S", (0, 0, 0))
    folder = ptbxl(tmp_path / "published")
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}
    files |= {"LICENSE.txt": b"A licence", "scp_statements.csv": b",description\nNORM,normal\n"}
    sums = "".join(f"{hashlib.sha256(data).hexdigest()} {name}\n" for name, data in files.items())
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked = files | {"SHA256SUMS.txt": sums.encode()}, []
        server.ranges, server.breaks_after = True, {}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "download"


@pytest.fixture
def download(server, folder):
    def run(limit, path=""):
        source = f"http://127.0.0.1:{server.server_port}/{path}"
        arguments = ["download", "ptbxl", "--limit", str(limit), "-o", str(folder), "--source", source]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run


def test_the_first_records_arrive_with_their_licence_and_import_cleanly(download, folder, study):
    result = download(2)

    assert result.exit_code == 0
    assert "CC BY 4.0" in result.stderr
    assert sorted(path.name for path in folder.iterdir()) == [
        "LICENSE.txt",
        "ptbxl_database.csv",
        "records500",
        "scp_statements.csv",
    ]
    assert reasons(run_import(study, "cases", folder)) == []
    assert sorted(study.cases.values_list("key", flat=True)) == ["1", "2"]


def test_a_higher_limit_fetches_only_what_is_new_and_a_lower_one_loses_nothing(download, server, folder):
    download(2)
    server.asked.clear()

    download(3)
    download(1)

    assert {name[-12:] for name, _ in server.asked if "records" in name} == {"00003_hr.hea", "00003_hr.dat"}
    assert (folder / "ptbxl_database.csv").read_bytes() == server.files["ptbxl_database.csv"]


@pytest.mark.parametrize(("ranges", "resumes_at"), [(True, 3000), (False, 0)])
def test_a_broken_download_resumes_in_the_middle_of_a_file(download, server, folder, ranges, resumes_at):
    server.ranges, server.breaks_after = ranges, {SIGNAL: 1000}
    with pytest.raises(Refusal, match="connection broke during records500"):
        download(2)
    assert not (folder / SIGNAL).exists()
    assert not (folder / "ptbxl_database.csv").exists()
    server.breaks_after, server.asked = {}, []

    download(2)

    assert server.asked == [("SHA256SUMS.txt", 0), (SIGNAL, resumes_at)]
    assert (folder / SIGNAL).read_bytes() == server.files[SIGNAL]


def test_a_file_that_fails_its_checksum_is_never_kept(download, server, folder):
    server.files[SIGNAL] = server.files[SIGNAL][::-1]

    with pytest.raises(Refusal, match="does not match its checksum"):
        download(2)

    assert not list(folder.rglob("00002_hr.dat*"))


def test_a_file_damaged_on_disk_is_fetched_again(download, server, folder):
    download(2)
    (folder / SIGNAL).write_bytes(b"damaged")

    download(2)

    assert (folder / SIGNAL).read_bytes() == server.files[SIGNAL]


def test_an_edited_table_is_not_overwritten(download, folder):
    download(1)
    table = folder / "ptbxl_database.csv"
    table.write_text(table.read_text().replace("befund", "translated"))

    with pytest.raises(Refusal, match="was edited"):
        download(2)

    assert "translated" in table.read_text()


def test_a_wrong_address_and_a_missing_file_are_named(download, server):
    with pytest.raises(Refusal, match=r"no SHA256SUMS.txt \(status 404\)"):
        download(2, path="elsewhere")

    del server.files[SIGNAL]
    with pytest.raises(Refusal, match="answered 404 for records500"):
        download(2)
