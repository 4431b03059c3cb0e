"""`make real-encoder`: real encoders on PTB-XL, through the command line, against a plain scikit-learn script.

It proves the method. A sample of 180 records ranks nothing.
"""

import ast
import csv
import hashlib
import io
import json
import math
import string
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import StandardScaler

from evaluations.encoders.embeddings.random_weights import encode_image
from tests.installation import installed

DINO, TASK = "facebook/dinov2-small", "ptbxl-super"
LABELS = {
    "NORM": "normal ecg",
    "MI": "infarction",
    "STTC": "st and t changes",
    "CD": "conduction disturbance",
    "HYP": "hypertrophy",
}


def main(ptbxl):
    transformers.logging.disable_progress_bar()
    with (
        tempfile.TemporaryDirectory(prefix="ecgreview-real-encoder-") as scratch,
        installed(Path(scratch), team=False) as site,
    ):
        print("Encoding and probing, which takes a few minutes.", flush=True)
        clip, tokenizer = save_tiny_clip(site.folder / "tiny-clip")
        run_study(site, ptbxl)
        key = ("model", "condition", "label", "metric")
        ours = {tuple(row[k] for k in key): row["value"] for row in site.table("s", "scores") if row["field"]}
        check_refusals(site, clip)
        truth, pages = read_truth(ptbxl), read_pages(site.folder / "images.zip")

    pages = [pages[ecg_id] for ecg_id in truth.index]
    dino = transformers.AutoModel.from_pretrained(DINO).eval()
    with torch.inference_mode():
        features = {
            DINO: [dino(pixels(page, 224, "IMAGENET_DEFAULT")).pooler_output[0] for page in pages],
            "random-encoder": [encode_image(page) for page in pages],
        }
        seen = [clip.get_image_features(pixels(page, 64, "OPENAI_CLIP")).pooler_output[0] for page in pages]
        said = [clip.get_text_features(**tokenizer(t, return_tensors="pt")).pooler_output[0] for t in LABELS.values()]
    test = (truth.fold == 10).to_numpy()
    theirs = {
        (model, f"{percent}%"): probe(np.array(vectors, float), truth, percent)
        for model, vectors in features.items()
        for percent in (10, 100)
    }
    cosines = cosine_similarity(np.array(seen, float)[test], np.array(said, float))
    theirs["tiny-clip", "zero-shot"] = dict(zip(LABELS, cosines.T, strict=True))
    compare(ours, theirs, truth[test])


def run_study(site, ptbxl):
    (texts := site.folder / "texts.csv").write_text(
        "\n".join(map(",".join, [("label", "description"), *LABELS.items()]))
    )
    site.run("study", "create", "s", "--template", "ecg-encoders")
    site.run("import", "cases", "s", ptbxl, "--task", TASK)
    site.run("split", "s")
    site.run("embeddings", "compute", "s", DINO)
    site.run("probe", "s", "--encoder", DINO, "--task", TASK, "--fraction", 10, "--fraction", 100, "--draws", 1)
    site.run("embeddings", "compute", "s", site.folder / "tiny-clip")
    site.run("embeddings", "texts", "s", texts, "--encoder", "tiny-clip", "--task", TASK)
    site.run("zero-shot", "s", "--encoder", "tiny-clip", "--task", TASK)
    site.run("embeddings", "images", "s", "-o", site.folder / "images.zip")


def save_tiny_clip(folder):
    torch.manual_seed(0)
    words = [*string.ascii_lowercase, *(f"{each}</w>" for each in string.ascii_lowercase)]
    vocabulary = {word: n for n, word in enumerate([*words, "<|startoftext|>", "<|endoftext|>"])}
    tokenizer = transformers.CLIPTokenizer(vocab=vocabulary, merges=[])
    small = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.CLIPConfig(
        text_config=small | {"vocab_size": 54, "bos_token_id": 52, "eos_token_id": 53},
        vision_config=small | {"image_size": 64, "patch_size": 8},
        projection_dim=16,
    )
    model = transformers.CLIPModel(config).eval()
    for part in (model, tokenizer, transformers.CLIPImageProcessor(crop_size={"height": 64, "width": 64})):
        part.save_pretrained(folder)
    return model, tokenizer


def check_refusals(site, clip):
    """Pickled weights are not loaded, and a model's own code is not run."""
    save_tiny_clip(pickled := site.folder / "pickled")
    (pickled / "model.safetensors").unlink()
    torch.save(clip.state_dict(), pickled / "pytorch_model.bin")
    assert "never loaded" in site.run("embeddings", "compute", "s", pickled, status=1).stderr

    save_tiny_clip(coded := site.folder / "coded")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (coded / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (coded / "own.py").write_text(f"open({str(coded / 'ran')!r}, 'w')")
    assert "no code of its own" in site.run("embeddings", "compute", "s", coded, status=1).stderr
    assert not (coded / "ran").exists()


def read_truth(ptbxl):
    """From PTB-XL's own two tables. A record without a diagnostic statement has no truth."""
    classes = pd.read_csv(ptbxl / "scp_statements.csv", index_col=0).diagnostic_class.dropna()
    records = pd.read_csv(ptbxl / "ptbxl_database.csv", index_col="ecg_id")
    found = records.scp_codes.map(lambda codes: {classes[c] for c in ast.literal_eval(codes) if c in classes})
    truth = pd.DataFrame({label: [label in each for each in found] for label in LABELS}, records.index)
    return truth.assign(fold=records.strat_fold)[truth.any(axis=1)]


def read_pages(path):
    archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
    listed = csv.DictReader(io.StringIO(archive.read("images.csv").decode()))
    return {int(row["case_id"]): Image.open(io.BytesIO(archive.read(row["file"]))) for row in listed}


def pixels(page, side, scaling):
    mean, deviation = (getattr(transformers.image_utils, f"{scaling}_{each}") for each in ("MEAN", "STD"))
    colours = np.asarray(page.convert("RGB").resize((side, side), Image.Resampling.BICUBIC)) / 255
    return torch.tensor((colours - mean) / deviation, dtype=torch.float32).permute(2, 0, 1)[None]


def probe(features, truth, percent):
    """By label, the probabilities of the test fold."""
    training = sorted(truth.index[truth.fold <= 8], key=lambda ecg_id: hashlib.sha256(f"1:{ecg_id}".encode()).digest())
    train = truth.index.isin(training[: math.ceil(len(training) * percent / 100)])
    validation, test = truth.fold == 9, truth.fold == 10
    x = StandardScaler().fit(features[train]).transform(features)
    labels = [label for label in LABELS if truth[label][train].nunique() == 2]
    candidates = [
        {
            label: LogisticRegression(C=c, tol=1e-10, max_iter=10_000).fit(x[train], truth[label][train])
            for label in labels
        }
        for c in (0.01, 0.1, 1, 10)
    ]

    def loss(models):
        return sum(log_loss(truth[label][validation], m.predict_proba(x[validation])) for label, m in models.items())

    return {label: model.predict_proba(x[test])[:, 1] for label, model in min(candidates, key=loss).items()}


def compare(ours, theirs, truth):
    differing = 0
    print(f"{'':50}ecgreview  scikit-learn")
    for (model, condition), scores in theirs.items():
        for label in LABELS:
            for metric, formula in (("auroc", roc_auc_score), ("auprc", average_precision_score)):
                found = float(ours.get((model, condition, label, metric)) or "nan")
                expected = formula(truth[label], scores[label]) if label in scores else math.nan
                same = np.isclose(found, expected, rtol=0, atol=1e-9, equal_nan=True)
                differing += not same
                print(f"{model:24}{condition:14}{label:6}{metric:6}{found:9.4f}{expected:14.4f}{'' if same else '  ≠'}")
    if differing:
        sys.exit(f"{differing} scores differ.")
    print(f"All scores agree. With {len(truth)} test cases, they rank nothing.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
