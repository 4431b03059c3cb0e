"""Benchmarks in miniature. Their signals are synthetic, and their wording and labels are made up (model-labelled)."""

import csv
import json
import zlib

import numpy as np
from PIL import Image

from annotations.cases import storage
from annotations.ecg.recording import Recording
from annotations.reads.models import Reference
from tests import factories

PTBXL_COLUMNS = "ecg_id,patient_id,age,sex,site,recording_date,report,scp_codes,strat_fold,filename_lr,filename_hr"


def write_record(path, rate_hz=500, comments=(), pulse=72):
    """A WFDB record of 2.5 s, whose first sample makes it differ from every other."""
    recording = factories.recording(pulse)
    step = round(recording.rate_hz / rate_hz)
    counts = np.rint(np.stack(list(recording.leads.values()), axis=1)[:1250:step] * 1000).astype("<i2")
    counts[0, -1] += zlib.crc32(path.name.encode()) % 200
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".dat").write_bytes(counts.tobytes())
    lines = [f"{path.name} 12 {rate_hz} {len(counts)}"]
    lines += [f"{path.name}.dat 16 1000/mV 16 0 0 0 0 {lead}" for lead in recording.leads]
    path.with_suffix(".hea").write_text("\n".join([*lines, *(f"#{comment}" for comment in comments)]) + "\n")


def write_table(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])
    return path


def write_json(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(json.dumps(record) + "\n" for record in records) if path.suffix == ".jsonl" else json.dumps(records)
    path.write_text(text)
    return path


def write_picture(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (400, 300), tuple(zlib.crc32(str(path.parts[-2:]).encode()).to_bytes(4)[:3])).save(path)


def ptbxl(folder, codes=("{'NORM': 100.0, 'SR': 0.0}", "{'IMI': 0.0, 'LVH': 50.0, 'PVC': 100.0}", "{'AFIB': 0.0}")):
    rows = []
    for number, statements in enumerate(codes, 1):
        slow, fast = f"records100/00000/{number:05}_lr", f"records500/00000/{number:05}_hr"
        write_record(folder / slow, 100, pulse=60 + number)
        write_record(folder / fast, 500, pulse=60 + number)
        person = [f"{100 + number}.0", ("56.0", "300.0", "")[(number - 1) % 3], number % 2, "2.0"]
        rows.append([number, *person, "1984-11-09 09:17:34", f"befund {number}", statements, 7 + number, slow, fast])
    write_table(folder / "ptbxl_database.csv", PTBXL_COLUMNS, rows)
    return folder


def references(study, task):
    """By case id, the value of the task's only field."""
    current = Reference.objects.current().filter(item__case__study=study, item__task__slug=task)
    rows = current.order_by("item__case__key", "item").values_list("item__case__key", "values")
    return {key: next(iter(values.values())) for key, values in rows}


def signal(study, key):
    return Recording.from_bytes(storage.get(study.cases.get(key=key).attachments()[0].sha256))


def reasons(batch, status="rejected"):
    return [outcome.reason for outcome in batch.outcomes.filter(status=status).order_by("position")]


def warnings(batch):
    return " ".join([*batch.warnings, *batch.outcomes.values_list("warnings", flat=True)])
