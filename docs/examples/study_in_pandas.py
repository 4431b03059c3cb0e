"""Take a study into pandas: ECGREVIEW_TOKEN=... python study_in_pandas.py https://your.host STUDY"""

import os
import sys

import pandas as pd
import requests

site, study = sys.argv[1:]
session = requests.Session()
session.headers["Authorization"] = f"Bearer {os.environ['ECGREVIEW_TOKEN']}"


def table(name, **filters):
    address, rows = f"{site}/api/v1/studies/{study}/{name}/", []
    query = {"page_size": 1000, **filters}
    while address:
        reply = session.get(address, params=query, timeout=600)
        if not reply.ok:
            sys.exit(reply.json()["detail"])
        page = reply.json()
        rows += page["results"]
        address, query = page["next"], None
    return pd.DataFrame(rows, columns=page["columns"])


# Each model's score on each task, with its interval. A blank filter chooses the blank cells.
scores = table("scores", metric="score", field="", label="").dropna(subset="task")
print(scores[["task", "model", "condition", "value", "ci_low", "ci_high"]].to_string(index=False))

# An analysis of your own: how far is each model's heart rate from the reference?
pairs = table("responses").merge(table("references"), on=["case_id", "task", "item_id"], suffixes=("", "_reference"))
pairs["error_bpm"] = (pairs["heart_rate"] - pairs["heart_rate_reference"]).abs()
print(pairs.groupby("model")[["error_bpm"]].mean())
