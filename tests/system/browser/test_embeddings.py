import numpy as np
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse
from playwright.sync_api import expect

from evaluations.encoders.embeddings.jobs import complete
from tests import factories


def test_a_lead_imports_computes_and_removes_embeddings(transactional_db, page_of, tmp_path):
    study = factories.study()
    for key, rate in (("slow", 50), ("fast", 120)):
        factories.case(study, key, rate=rate)
    np.savez(tmp_path / "theirs.npz", case_id=["fast", "slow"], embeddings=np.eye(2))
    (tmp_path / "labels.csv").write_text("label,description,e0,e1\nAF,No P waves,1,0\n")
    page = page_of(factories.member(study, "Lead", "lead"))
    page.goto(reverse("embeddings:index", args=[study.slug]))

    page.get_by_label("File", exact=True).set_input_files(tmp_path / "theirs.npz")
    page.get_by_label("Name of the encoder").fill("theirs")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("row", name="theirs")).to_contain_text("2 of 2")

    page.get_by_label("Random weights, on the image").check()
    page.get_by_role("button", name="Compute").click()
    random = page.get_by_role("row", name="random-encoder")
    expect(random).to_contain_text("Waiting for a worker")
    assert Axe().run(page).violations_count == 0
    complete(study.embedding_sets.get(name="random-encoder"))
    expect(random).to_contain_text("Ready")
    random.locator("summary").click()
    random.get_by_role("button", name="Remove for good").click()
    expect(page.get_by_role("status")).to_contain_text("random-encoder are removed")

    page.get_by_role("link", name="Add labels").click()
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "labels.csv")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("No P waves")).to_be_visible()
    assert Axe().run(page).violations_count == 0
