from annotations.reads.models.reading import Assignment, Flag, Read, ReadingEntry, ReadQuerySet
from annotations.reads.models.references import Adjudication, KeyPoint, ListedPoint, Reference

__all__ = [
    "Adjudication",
    "Assignment",
    "Flag",
    "KeyPoint",
    "ListedPoint",
    "Read",
    "ReadQuerySet",
    "ReadingEntry",
    "Reference",
]
