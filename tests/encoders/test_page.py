import csv
import io

import numpy as np
import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from annotations.studies.models import Role
from evaluations.encoders.embeddings import stored
from evaluations.encoders.models import Probe
from tests import factories
from tests.encoders.probing import LABELS, describe, figures, finish, probe, scene, simulate

pytestmark = pytest.mark.usefixtures("db")


def words(response):
    return " ".join(strip_tags(response.content.decode()).split())


def url(name, *arguments):
    return reverse(name, args=["probed", *arguments])


@pytest.fixture
def lead_of(client_of):
    return lambda world: client_of(factories.member(world.study, "Lead", Role.LEAD))


def test_a_lead_splits_probes_and_is_told_which_encoder_is_within_noise_of_the_random_one(lead_of):
    features, labels, splits = simulate(20, 8, 20, noise=0, dimensions=3)
    world = scene(features, labels, splits, split=False, ecgs=True)
    useless = world.study.embedding_sets.create(name="useless", source="file", state="done")
    stored.store(useless, [case.pk for case in world.cases], np.ones((48, 2)))
    lead = lead_of(world)
    assert "No encoder has been tested yet" in words(lead.get(url("encoders:page")))

    lead.post(url("encoders:split"), {"column": "split", "validation_percent": 10, "test_percent": 20, "seed": 1})
    for name in ("pretrained", "pretrained", "useless"):
        lead.post(url("encoders:probe"), {"encoder": f"{name}|clean", "percents": "100%", "draws": 3, "seed": 1})
    waiting = list(Probe.objects.order_by("pk"))
    assert [each.embeddings.name for each in waiting] == ["pretrained", "random-encoder", "useless"]
    assert "Computing embeddings" in words(lead.get(url("encoders:page")))
    finish(waiting)

    page = words(lead.get(url("encoders:page")))
    assert "20 training, 8 validation and 20 test cases" in page
    assert "pretrained is better than random-encoder at 100%" in page
    assert "useless is within noise of random-encoder at 100%" in page
    assert f"AF {labels[28:, 0].mean():.1%} {labels[28:, 0].sum()} of 20" in page
    assert lead.get(url("runs:run", world.study.runs.first().pk)).status_code == 200

    table = b"".join(lead.get(url("exports:download", "encoders")).streaming_content).decode()
    means = {row["model"]: row for row in csv.DictReader(io.StringIO(table)) if row["metric"] == "auroc_all_labels"}
    assert (means["useless"]["value"], means["useless"]["against_random"]) == ("0.5", "random-encoder: within noise")


def test_the_page_says_when_there_is_no_random_encoder_and_when_a_label_was_not_learnable(lead_of):
    world = scene(*simulate(20, 8, 10))
    probe(world, [1, 100])

    page = words(lead_of(world).get(url("encoders:page"), {"training": "1%"}))
    assert "pretrained could not be compared with a random encoder at 100%, 1%" in page
    assert "undefined Not learnable from this draw" in page


def test_a_refusal_is_shown_beside_the_form_and_a_failure_on_the_page(lead_of):
    world = scene(*simulate(4, 4, 4))
    lead = lead_of(world)
    assert "has no text embeddings" in words(lead.post(url("encoders:zero_shot"), {"encoder": "pretrained|clean"}))

    world.cases[0].embeddings.all().delete()
    probe(world)
    assert "Linear probe of pretrained pretrained has no current" in words(lead.get(url("encoders:page")))


@pytest.mark.postgres
def test_the_commands_split_probe_and_score_zero_shot(cli):
    world = scene(*simulate(6, 3, 6, noise=0), split=False, ecgs=True)
    describe(world, dict(zip(LABELS, np.eye(6), strict=False)))

    for command in ("split", "probe --encoder pretrained --fraction 50 --draws 2", "zero-shot --encoder pretrained"):
        cli.run(*command.split(), "probed")

    assert sorted(world.study.runs.values_list("model__name", "condition", "repeats")) == [
        (model, *run) for model in ("pretrained", "random-encoder") for run in (("50%", 2), ("zero-shot", 1))
    ]
    assert figures(world.study, "zero-shot")["AF", "auroc"]["value"] == 1
