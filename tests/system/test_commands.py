"""What only a command in a process of its own can show: signals, start-up and the log."""

import json
import socket
import threading
from urllib.parse import urlsplit

import httpx
import pytest

from tests.commands import add_model, text_study
from tests.installation import eventually, free_port
from tests.model_server import ModelServer
from tests.operations.test_logs import PATIENT


@pytest.mark.postgres
def test_an_interrupted_run_keeps_the_replies_on_their_way(site):
    text_study(site, 8)
    site.start_worker()
    interrupted = threading.Event()
    with ModelServer(reply=lambda request: interrupted.wait(120) and "yes") as server:
        add_model(site, server.url)
        run = site.start("run", "s", "--model", "m")
        eventually(lambda: len(server.requests) == 4)
        run.terminate()
        run.said("(Paused)")
        interrupted.set()
        assert run.wait(60) == 1
        site.run("run", "s", "--model", "m", "--resume")
    assert [row["status"] for row in site.table("s", "responses")] == ["answered"] * 8
    assert len(server.requests) == 8


def test_a_database_that_cannot_be_reached_is_named(empty_site):
    closed = f"postgres://127.0.0.1:{free_port()}/x"
    assert "database cannot be opened" in empty_site.run("study", "list", status=1, DATABASE_URL=closed).stderr


def test_a_server_logs_routes_and_never_addresses(site):
    web = site.start("serve", "--port", 0)
    link = web.said(r"first account at (\S+)")
    with httpx.Client(timeout=120, trust_env=False) as browser:
        page = browser.get(link, params={"q": PATIENT})
        assert browser.get(f"{link}{PATIENT}").status_code == 404
        assert browser.get(link, headers={"Host": "canary.example"}).status_code == 400
    with socket.create_connection(("127.0.0.1", urlsplit(link).port)) as garbled:
        garbled.sendall(f"GET /{PATIENT} and more\r\n\r\n".encode())
        assert b" 400 " in garbled.recv(1000)
    web.terminate()
    assert web.wait(120) == 0
    log = web.log.read_text()
    assert "canary" not in log.lower()
    assert log.count(link.split("/")[-2]) == 1
    (line,) = (entry for entry in map(json.loads, log.splitlines()) if entry.get("status") == 200)
    assert (line["route"], line["request"]) == ("/account/setup/<str:token>/", page.headers["X-Request-ID"])
