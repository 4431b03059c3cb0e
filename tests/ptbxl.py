"""PTB-XL's superclasses, worked out from its own two tables without any of the product's code."""

import ast
import csv
import shutil

from sklearn.metrics import accuracy_score, f1_score

from tests.needs import shared_data

SUPERCLASSES = ["NORM", "MI", "STTC", "CD", "HYP"]


def superclasses():
    """By ECG id, for the records that have any."""
    with shared_data("ptbxl", "scp_statements.csv").open(encoding="utf-8") as file:
        classes = {row[""]: row["diagnostic_class"] for row in csv.DictReader(file) if row["diagnostic_class"]}
    with shared_data("ptbxl", "ptbxl_database.csv").open(encoding="utf-8") as file:
        codes = {row["ecg_id"]: ast.literal_eval(row["scp_codes"]) for row in csv.DictReader(file)}
    found = {ecg: {classes[code] for code in listed if code in classes} for ecg, listed in codes.items()}
    return {ecg: labels for ecg, labels in found.items() if labels}


def accuracy_and_f1(answer_to):
    truths = superclasses()
    true = [[label in labels for label in SUPERCLASSES] for labels in truths.values()]
    given = [[label in answer_to(ecg) for label in SUPERCLASSES] for ecg in truths]
    return accuracy_score(true, given), f1_score(true, given, average="macro")


def first_records(count, folder):
    """A copy of PTB-XL that lists only so many."""
    shutil.copytree(shared_data("ptbxl"), folder, copy_function=shutil.copyfile)
    table = folder / "ptbxl_database.csv"
    table.write_bytes(b"".join(table.read_bytes().splitlines(keepends=True)[: 1 + count]))
    return folder
