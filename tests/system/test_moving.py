"""Whole sites, moved by the real commands between SQLite and PostgreSQL, and between a folder and S3."""

import io
import threading
from contextlib import ExitStack

import httpx2
import psycopg
from PIL import Image

from tests.backup.steps import assert_same, inside, members_of
from tests.installation import eventually, installed
from tests.model_server import ModelServer
from tests.upgrade.fixtures import CASES, EMAIL, MODEL_KEY, PASSWORD, SECRET_KEY, STUDY

REPLY = '{"rhythm": "irregular"}'


def test_from_laptop_to_laptop(laptop, tmp_path):
    assert f"1 study, {CASES} cases" in laptop.said
    assert "holds password hashes and the secret key" in laptop.said
    with installed(tmp_path, team=False) as site:
        refused = site.run("restore", laptop.backup, status=1, ECGREVIEW_SECRET_KEY="another" * 10).stderr
        assert "ECGREVIEW_SECRET_KEY is not this backup’s key" in refused
        assert not (tmp_path / "home" / "files").exists()

        site.environment["ECGREVIEW_SECRET_KEY"] = SECRET_KEY
        site.run("restore", laptop.backup)
        assert not (tmp_path / "home" / "secret-key").exists()
        assert "a restore replaces nothing" in site.run("restore", laptop.backup, status=1).stderr
        seen, next_id = inside(site, "observe", "next_case_id")
    assert_same(seen, laptop.seen)
    assert seen["site_log"] == [*laptop.seen["site_log"][:-1], "backup.restored"]
    assert next_id == CASES + 2  # The last id was an erased case's.


def test_from_laptop_to_a_running_server_with_s3_and_back(laptop, team_site, s3, tmp_path_factory):
    server, bucket = team_site, s3.new_bucket()
    server.environment |= s3.environment(bucket) | {"ECGREVIEW_S3_PREFIX": "ecg/files/"}
    address = server.start("serve", "--port", "0").said(r"ecgreview is at (\S+)/ ")
    server.start_worker()
    browser = httpx2.Client(base_url=address, follow_redirects=True, trust_env=False, timeout=120)
    sign_in_page = browser.get("/").url

    def post(url, **fields):
        return browser.post(url, data=fields | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})

    def in_bucket():
        return {key.rpartition("/")[2] for key in s3.keys(bucket)}

    database = server.cleanup.enter_context(psycopg.connect(server.environment["DATABASE_URL"], autocommit=True))
    database.execute("INSERT INTO studies_auditentry (action, target, details, at) VALUES ('early', '', '{}', now())")
    server.run("restore", laptop.backup)
    (seen,) = inside(server, "observe")
    assert_same(seen, laptop.seen)
    assert seen["site_log"][-2:] == ["early", "backup.restored"]
    assert s3.keys(bucket) == {f"ecg/files/{sha256[:2]}/{sha256}" for sha256 in laptop.seen["files"]}
    assert not (server.folder / "home" / "files").exists()

    # A picture is imported into the bucket, and seen only through the site.
    before, scan = in_bucket(), server.folder / "scan.png"
    Image.linear_gradient("L").resize((900, 600)).save(scan)
    server.run("import", "cases", STUDY, scan)
    (picture,) = in_bucket() - before
    (case_id,) = database.execute("SELECT max(id) FROM cases_case").fetchone()
    assert case_id == CASES + 2
    shown = f"/studies/{STUDY}/attachments/{picture}/"
    assert browser.get(shown).url.path == sign_in_page.path
    assert httpx2.get(f"{s3.url}/{bucket}/ecg/files/{picture[:2]}/{picture}", trust_env=False).status_code == 403
    post(sign_in_page, login=EMAIL, password=PASSWORD)
    assert Image.open(io.BytesIO(browser.get(shown).content)).size == (900, 600)

    # The worker was started with another secret key, and now opens the stored key of the model.
    answered, go_on, backup = threading.Semaphore(3), threading.Event(), server.folder / "mid-run.zip"

    def reply(request):
        answered.acquire(blocking=False) or go_on.wait(600)
        return REPLY

    with ModelServer(reply=reply) as model, ExitStack() as at_the_end:
        at_the_end.callback(go_on.set)
        database.execute(
            "UPDATE runs_model SET base_url = %s, concurrency = 4 WHERE name = 'simulated-model'", [model.url]
        )
        running = server.start("run", STUDY, "--model", "simulated-model", "--task", "read")
        replies = "SELECT 1 FROM runs_call WHERE run_id = (SELECT max(id) FROM runs_run) AND reply = %s"
        eventually(lambda: database.execute(replies, [REPLY]).rowcount == 3 and len(model.requests) == 3 + 4, 600)
        _, mid_run = inside(server, "begin_an_upload", "observe")
        server.run("backup", backup)
        go_on.set()
        assert running.wait(600) == 0, running.log.read_text()
    assert {request.headers["authorization"] for request in model.requests} == {f"Bearer {MODEL_KEY}"}
    assert all(request.images for request in model.requests)

    post(f"/studies/{STUDY}/cases/{case_id}/erase/", understood="on")
    eventually(lambda: in_bucket() == before)

    with installed(tmp_path_factory.mktemp("back"), team=False) as back:
        said = back.run("restore", backup).stderr
        seen, work = inside(back, "observe", "unfinished_work")
    assert_same(seen, mid_run, but={"runs.Run", "runs.Call", "imports.Batch"})  # The calls' leases were being renewed.
    assert work == ["paused", "The site was restored from a backup while this run was going on.", "failed", False]
    assert "for a lead to resume: 1" in said
    assert not any(b"Jane Doe" in content for content in members_of(backup).values())
