"""Which of a study's cases a run asks."""

import hashlib
from collections.abc import Iterable

from django.db.models import QuerySet
from pydantic import BaseModel

from annotations.cases.curation import TAGS, has_value
from annotations.cases.models import Case


class Selection(BaseModel, frozen=True):
    """All cases, unless narrowed by a tag or a metadata value. A sample is drawn from those that are left."""

    tag: str = ""
    name: str = ""
    value: str = ""
    sample: int | None = None
    seed: int = 1

    def __str__(self) -> str:
        parts = [f"A sample of {self.sample:,} (seed {self.seed}) of the cases" if self.sample else "All cases"]
        if self.tag:
            parts.append(f"tagged “{self.tag}”")
        if self.name:
            parts.append(f"whose {self.name} is {f'“{self.value}”' if self.value else 'given'}")
        return " ".join(parts)

    @property
    def narrows(self) -> bool:
        return bool(self.tag or self.name or self.sample)

    def among(self, cases: QuerySet[Case]) -> set[int]:
        rows: Iterable[tuple[int, str]] = cases.values_list("pk", "key")
        if self.tag or self.name:
            rows = [
                (pk, key)
                for pk, key, metadata in cases.values_list("pk", "key", "metadata").iterator(2000)
                if (not self.tag or has_value(metadata, TAGS, self.tag))
                and (not self.name or has_value(metadata, self.name, self.value))
            ]
        if self.sample:
            # By id and not by row, so that a seed draws the same cases on any installation.
            rows = sorted(rows, key=lambda row: hashlib.sha256(f"{self.seed}:{row[1]}".encode()).digest())
        return {pk for pk, _ in list(rows)[: self.sample]}
