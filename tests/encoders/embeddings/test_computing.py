import csv
import io
import zipfile

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image
from scipy.signal import correlate

from annotations.cases import storage
from annotations.cases.attachments import mask_picture
from annotations.ecg.pictures import Box
from annotations.ecg.recording import Recording
from annotations.errors import Refusal
from annotations.work import workers
from ecgreview.erasure import erase_case
from evaluations.encoders.embeddings import hugging_face, jobs, random_weights
from evaluations.encoders.embeddings.jobs import complete
from evaluations.encoders.embeddings.sets import coverage_of, ensure_random, remove_set, request_embeddings
from evaluations.encoders.embeddings.stored import load, load_texts, usable_cases
from evaluations.encoders.models import Embedding
from evaluations.encoders.pages.embeddings import DescriptionsForm
from evaluations.runs.conditions.catalogue import find_condition, save_condition
from evaluations.runs.conditions.definition import Condition
from evaluations.runs.conditions.images import images_of_case
from tests import factories
from tests.cases.scenes import picture_case

pytestmark = pytest.mark.postgres

GREYS = [10, 20, 30]


@pytest.fixture
def cases(study):
    return [picture_case(study, f"grey-{grey}", size=(400, 100), grey=grey) for grey in GREYS]


@pytest.fixture
def model(monkeypatch):
    """In the place of PyTorch, which `make real-encoder` tries: a picture's grey and width, or a text's length."""

    class Model:
        weights_sha256 = "first"
        seen = []
        meanwhile = {}

        def __init__(self, checkpoint):
            pass

        def encode_image(self, image):
            self.seen.append(image)
            self.meanwhile.get(len(self.seen), lambda: None)()
            return np.array([image.convert("L").getpixel((image.width - 1, image.height - 1)), image.width])

        def encode_text(self, text):
            return np.array([len(text), 1])

    monkeypatch.setattr(hugging_face, "Encoder", Model)
    monkeypatch.setattr(jobs, "_BATCH", 1)
    yield Model
    workers.stopping.clear()


def computed(study, encoder="lab/clip", condition="clean"):
    complete(embeddings := request_embeddings(study, encoder, condition, None))
    return embeddings


def test_an_interrupted_job_goes_on_where_it_stopped(study, cases, model, monkeypatch):
    model.meanwhile[2] = workers.stopping.set
    embeddings = computed(study)
    assert (embeddings.is_active, embeddings.done, embeddings.total) == (True, 2, 3)

    workers.stopping.clear()
    monkeypatch.setattr(workers, "wake", lambda job, set_id: jobs.work_on(set_id))
    jobs.sweep()
    embeddings.refresh_from_db()
    assert (embeddings.is_ready, len(model.seen)) == (True, 3)
    assert load(embeddings).values.tolist() == [[grey, 400] for grey in GREYS]


def test_a_case_that_is_added_or_erased_during_the_work_is_followed(study, cases, model):
    def add():
        picture_case(study, "late", grey=40)
        request_embeddings(study, "lab/clip", "clean", None)

    model.meanwhile |= {1: lambda: erase_case(cases[0], None), 2: add}
    assert load(computed(study)).values[:, 0].tolist() == [20, 30, 40]


def test_removing_a_set_stops_its_work(study, cases, model):
    model.meanwhile[1] = lambda: remove_set(study.embedding_sets.get(), None)
    with pytest.raises(Refusal, match="have been removed"):
        computed(study)
    assert (len(model.seen), Embedding.objects.count()) == (1, 0)


def test_masking_outdates_that_case_alone_until_it_is_computed_again(study, cases, model):
    embeddings = computed(study)
    mask_picture(cases[1].attachment_links.get(), [Box(0.5, 0.5, 1, 1)], None)
    assert usable_cases(embeddings) == {cases[0].pk, cases[2].pk}
    assert coverage_of(embeddings).notes == ["Outdated: the image has changed since. 1 case: “grey-20”."]
    assert load(computed(study)).values[:, 0].tolist() == [10, 0, 30]
    assert len(model.seen) == 4


def test_the_encoder_sees_the_condition_and_a_changed_condition_outdates_everything(study, cases, model):
    save_condition(study, Condition(name="small", width=200), None)
    embeddings = computed(study, condition="small")
    assert set(load(embeddings).values[:, 1]) == {200}
    save_condition(study, Condition(name="small", width=300), None, replace=True)
    assert usable_cases(embeddings) == set()


def test_a_case_whose_file_is_lost_fails_alone(study, cases, model):
    storage.delete(cases[0].attachments()[0].sha256)
    coverage = coverage_of(computed(study))
    assert (coverage.usable, coverage.behind) == (2, True)
    assert "missing from the file store" in coverage.notes[0]


def test_other_weights_are_never_mixed_under_one_name(study, cases, model):
    computed(study)
    model.weights_sha256 = "second"
    with pytest.raises(Refusal, match="weights of lab/clip have changed"):
        computed(study, condition="blur")


def test_without_the_extra_the_job_fails_and_says_what_to_install(study, cases, monkeypatch):
    monkeypatch.setattr(hugging_face, "is_installed", lambda: False)
    with pytest.raises(Refusal, match=r"pip install 'ecgreview\[encoders\]'"):
        computed(study)


@pytest.mark.parametrize(
    ("encoder", "condition", "cause"),
    [
        ("/srv/model", "clean", "not a Hugging Face id"),
        ("../model", "clean", "not a Hugging Face id"),
        ("lab/clip", "no-image", "no image to encode"),
        ("lab/clip", "6x2", "No case has"),
        ("random-signal-encoder", "photo", "no condition changes"),
    ],
)
def test_what_cannot_work_is_refused_at_once(study, cast, cases, encoder, condition, cause):
    with pytest.raises(Refusal, match=cause):
        request_embeddings(study, encoder, condition, cast.lead.user)
    assert not study.embedding_sets.exists()


def test_the_lead_starts_an_encoder_and_describes_labels_in_the_browser(study, cast, cases, model, client_of):
    lead = client_of(cast.lead)
    posted = {"compute-source": "hugging-face", "compute-checkpoint": "lab/clip", "compute-condition": "clean"}
    lead.post(reverse("embeddings:index", args=[study.slug]), {"compute": "", **posted})
    complete(embeddings := study.embedding_sets.get())
    inputs = {field.label: name for name, field in DescriptionsForm(embeddings, None).fields.items()}
    findings = study.tasks.get(slug="read").fields.get(slug="findings")

    for typed in ({"AF": "Irregular", "LBBB": "Wide"}, {"AF": "No P waves"}):
        posted = {inputs[label]: text for label, text in typed.items()}
        lead.post(reverse("embeddings:labels", args=[study.slug, embeddings.pk]), {"describe": "", **posted})
        with pytest.raises(Refusal, match="yet to be encoded"):
            load_texts(embeddings, findings)
        complete(embeddings)
        lengths = {label: vector[0] for label, vector in load_texts(embeddings, findings).items()}
        assert lengths == {label: len(text) for label, text in typed.items()}


def test_the_random_encoder_is_queued_only_when_a_case_lacks_it(study):
    factories.case(study, "words only")
    for rate in (50, 120):
        factories.case(study, f"rate-{rate}", rate=rate)
        embeddings = ensure_random(study, "clean", None)
        assert embeddings.is_active
        complete(embeddings)
        assert ensure_random(study, "clean", None).is_ready
    slow, fast = load(embeddings).values
    assert slow.shape == (768,)
    assert not np.allclose(slow, fast, rtol=0.01)


def test_a_random_layer_is_a_strided_convolution_with_frozen_weights():
    image = np.random.default_rng(0).normal(size=(8, 12, 2)).astype(np.float32)
    kernels = np.random.RandomState(0).normal(0, np.sqrt(2 / 18), (2, 3, 3, 4))
    padded = np.pad(image, [(1, 1), (1, 1), (0, 0)], mode="edge")
    by_scipy = [correlate(padded, kernels[..., out].transpose(1, 2, 0), "valid")[::2, ::2, 0] for out in range(4)]
    (ours,) = random_weights._forward(image, [(3, 2, 4)])
    np.testing.assert_allclose(ours, np.maximum(np.stack(by_scipy, axis=-1), 0), atol=1e-5)


def test_the_signal_encoder_ignores_gain_and_copes_with_gaps_and_missing_leads():
    recording = factories.recording()
    doubled = Recording(recording.rate_hz, {name: 2 * lead for name, lead in recording.leads.items()})
    np.testing.assert_allclose(*map(random_weights.encode_signal, (recording, doubled)), atol=1e-4)
    poor = Recording(128, {"II": np.array([0, np.nan, 1, 0] * 50), "V1": np.full(200, np.nan)})
    vector = random_weights.encode_signal(poor)
    assert (vector.shape, np.isfinite(vector).all()) == ((768,), True)


def test_exported_images_are_those_that_an_encoder_sees(study, cast, client_of):
    shown = picture_case(study, "../MI", size=(400, 100))
    factories.case(study, "words only")
    picture_case(study, "excluded", exclusion="Paced")
    download = client_of(cast.lead).post(reverse("embeddings:images", args=[study.slug]), {"export-condition": "blur"})

    with zipfile.ZipFile(io.BytesIO(download.getvalue())) as archive:
        assert archive.namelist() == ["images/000001-1.jpg", "images.csv"]
        first, second = csv.DictReader(io.StringIO(archive.read("images.csv").decode()))
        image = archive.read(first["file"])
    assert (first["case_id"], second["problem"]) == ("../MI", "The case has no signal or picture.")
    assert image == images_of_case(shown, find_condition(study, "blur"))[0].data
    assert Image.open(io.BytesIO(image)).width == 400
    assert study.audit_entries.get(action="images.exported").actor == cast.lead.user
