"""How far each set of embeddings covers the study today."""

from collections import Counter
from dataclasses import dataclass

from annotations.errors import Refusal
from annotations.studies.models import Study
from evaluations.encoders.embeddings.stored import inputs_of, some_of
from evaluations.encoders.models.embeddings import EmbeddingSet


@dataclass(frozen=True)
class Standing:
    embeddings: EmbeddingSet
    usable: int
    cases: int
    labels: int
    notes: list[str]
    """Why the other cases have no embedding."""
    behind: bool
    """Whether computing again could add any."""


def standings(study: Study) -> list[Standing]:
    return [standing_of(embeddings) for embeddings in study.embedding_sets.all()]


def standing_of(embeddings: EmbeddingSet) -> Standing:
    keys = dict(embeddings.study.cases.filter(exclusion="").order_by("pk").values_list("pk", "key"))
    rows = {case_id: rest for case_id, *rest in embeddings.embeddings.values_list("case", "inputs", "fault")}
    try:
        today = inputs_of(embeddings) if embeddings.is_computed else dict.fromkeys(keys, "")
    except Refusal:
        return Standing(embeddings, 0, len(keys), 0, ["Its condition has been removed."], behind=False)
    unreadable = "Nothing that it can read under this condition."
    lacking = "Not computed yet." if embeddings.is_computed else "Not in the file."
    causes = {}
    for case_id in keys:
        inputs, fault = rows.get(case_id, (None, ""))
        if case_id not in today:
            causes[case_id] = unreadable
        elif inputs is None:
            causes[case_id] = lacking
        elif inputs != today[case_id]:
            causes[case_id] = "Outdated: the image has changed since."
        elif fault:
            causes[case_id] = fault
    notes = [
        f"{cause} {count:,} case{'s' * (count > 1)}: {some_of([keys[pk] for pk in causes if causes[pk] == cause])}."
        for cause, count in Counter(causes.values()).most_common(4)
    ]
    behind = embeddings.is_computed and bool(set(causes.values()) - {unreadable})
    labels = embeddings.texts.exclude(vector=None).count()
    return Standing(embeddings, len(keys) - len(causes), len(keys), labels, notes, behind)
