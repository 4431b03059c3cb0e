import csv
import io

import httpx2
import pytest
from django.urls import reverse

from annotations.accounts.models import User
from ecgreview.demo.people import add_accounts
from tests.installation import installed
from tests.needs import shared_data


@pytest.fixture
def laptop(tmp_path):
    with installed(tmp_path, team=False) as installation:
        yield installation


def entered(address, account):
    client = httpx2.Client(base_url=address, follow_redirects=True, trust_env=False, timeout=60)
    assert "Try a study in progress" in client.get("/").text
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
    client.post("/demo/", data={"account": account})
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
    return client


def table(lead, name):
    return list(csv.DictReader(io.StringIO(lead.get(reverse("exports:download", args=["demo", name])).text)))


@pytest.mark.parametrize("real", [False, True], ids=["generated", "ptbxl"])
def test_the_demo_has_results_and_work_in_every_queue(laptop, real):
    command = ["demo", "--no-browser", "--port", 0, *(["--data", shared_data("ptbxl")] if real else [])]
    laptop.environment["DATABASE_URL"] = "postgres:///a-real-database-that-the-demo-must-not-touch"
    demo = laptop.start(*command)
    address = demo.said(r"ready at (\S+)")

    queues = {"reader": ["read"], "senior": ["adjudicate", "settle-grades", "challenges"], "grader": ["grade"]}
    for account, own in queues.items():
        client = entered(address, account)
        for page in (client.post(f"/studies/demo/{queue}/").text for queue in own):
            assert "<ecg-viewer" in page
            assert "Simulated study" in page

    lead = entered(address, "lead")
    scores = table(lead, "scores")
    assert {row["simulated"] for row in scores + table(lead, "reads") + table(lead, "grades")} == {"true"}
    overall = {r["model"]: float(r["value"]) for r in scores if r["metric"] == "score" and not r["dimension"]}
    assert overall.keys() == {"majority-baseline", "rule-based"}
    assert len({row["case_id"] for row in table(lead, "cases")}) == (180 if real else 40)
    assert not (laptop.folder / "home" / "ecgreview.sqlite3").exists()

    demo.terminate()
    assert demo.wait(60) == 0
    assert table(entered(laptop.start(*command).said(r"ready at (\S+)"), "lead"), "scores") == scores


def test_a_busy_port_and_a_wrong_folder_are_explained(laptop):
    port = laptop.start("serve", "--port", 0).said(r"is at \S+:(\d+)")
    assert "already in use" in laptop.run("demo", "--port", port, status=1).stderr
    assert "no ptbxl_database.csv" in laptop.run("demo", "--data", laptop.folder, status=1).stderr


@pytest.mark.parametrize(
    ("demo", "address", "status"), [(True, "127.0.0.1", 302), (True, "192.0.2.1", 404), (False, "127.0.0.1", 404)]
)
def test_one_click_signs_in_only_in_the_demo_and_only_on_loopback(client, study, settings, demo, address, status):
    add_accounts(study)
    settings.DEMO = demo
    assert client.post(reverse("demo:welcome"), {"account": "lead"}, REMOTE_ADDR=address).status_code == status
    assert not any(user.has_usable_password() for user in User.objects.all())
