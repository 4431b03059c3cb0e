"""Importing the embeddings of cases from a file: all of it, or nothing."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from annotations.accounts.models import User
from annotations.cases.pseudonyms import what_became_of
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Study
from evaluations.encoders.embeddings.files import read_vectors
from evaluations.encoders.embeddings.sets import named_set
from evaluations.encoders.embeddings.stored import some_of, store
from evaluations.encoders.models import EmbeddingSet


@dataclass(frozen=True)
class Imported:
    embeddings: EmbeddingSet
    summary: str
    warnings: list[str]


def import_embeddings(
    study: Study,
    path: Path,
    name: str,
    condition: str,
    actor: User | None,
    *,
    replace: bool = False,
    skip_unknown: bool = False,
) -> Imported:
    """The file is read and checked outside any transaction."""
    vectors = read_vectors(path, "case_id")
    warnings = list(vectors.warnings)
    rows = _rows_by_case(study, vectors.keys, skip_unknown, warnings)
    values = vectors.values if len(rows) == len(vectors.keys) else vectors.values[list(rows.values())]
    if len(values) > 1 and (values.min(axis=0) == values.max(axis=0)).all():
        raise Refusal("Every case has the very same embedding, so there is nothing to learn from. Check the encoder.")
    included = study.cases.filter(exclusion="").order_by("pk").values_list("pk", "key")
    if missing := [key for case_id, key in included if case_id not in rows]:
        warnings.append(
            f"The file has no embedding for {len(missing):,} of the study's {len(included):,} cases: "
            f"{some_of(missing)}. Tasks that need those cases cannot be probed with it."
        )
    name = name.strip()
    with transaction.atomic():
        embeddings = named_set(study, name, condition, EmbeddingSet.Source.FILE)
        if embeddings.is_ready and not replace:
            raise Refusal(
                f"There are already embeddings of {embeddings}. Choose another name, or choose to replace them."
            )
        width = values.shape[1]
        if other := study.embedding_sets.filter(name=name).exclude(pk=embeddings.pk).exclude(dimensions=width).first():
            raise Refusal(
                f"These embeddings have {width:,} values each, but those of {other} have {other.dimensions:,}."
            )
        if embeddings.dimensions not in (0, width) and embeddings.texts.delete()[0]:
            warnings.append("The embeddings of the labels had another length, and were removed. Import them again.")
        embeddings.embeddings.all().delete()
        store(embeddings, list(rows), values)
        embeddings.state, embeddings.finished_at = EmbeddingSet.State.DONE, timezone.now()
        embeddings.done = embeddings.total = len(rows)
        embeddings.save()
        audit.record(study, actor, "embeddings.imported", embeddings, name=str(embeddings), cases=len(rows))
    return Imported(embeddings, f"{embeddings}: imported {len(rows):,} × {embeddings.dimensions:,} values.", warnings)


def _rows_by_case(study: Study, keys: list[str], skip_unknown: bool, warnings: list[str]) -> dict[int, int]:
    """In the file's order, the row of each case that the study has."""
    cases = dict(study.cases.order_by("pk").values_list("key", "pk"))
    fates = what_became_of(study, set(keys) - cases.keys())
    present = [fates.get(key) or key for key in keys]
    if twice := [key for key, count in Counter(present).items() if count > 1]:
        raise Refusal(f"These ids have more than one embedding: {some_of(twice)}. Keep one for each case.")
    rows = {cases[key]: row for row, key in enumerate(present) if key in cases}
    if erased := sum(fate is None for fate in fates.values()):
        warnings.append(f"Left out, because their cases were erased: {erased:,}.")
    unknown = [key for key in keys if key not in cases and key not in fates]
    fault = f"The study has no case for {len(unknown):,} of the file's {len(keys):,} ids: {some_of(unknown)}."
    if not rows:
        hint = f"Its own ids are {some_of(list(cases))}." if cases else "Import its cases first."
        raise Refusal(f"{fault} {hint}" if unknown else "Every case in the file has been erased.")
    if unknown and not skip_unknown:
        raise Refusal(f"{fault} Correct them, import those cases first, or choose to skip unknown ids.")
    if unknown:
        warnings.append(f"{fault} They were skipped.")
    return rows
