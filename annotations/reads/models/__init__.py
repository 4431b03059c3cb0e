from annotations.reads.models.reading import Assignment, Read, ReadQuerySet
from annotations.reads.models.references import Adjudication, KeyPoint, ListedPoint, Reference

__all__ = ["Adjudication", "Assignment", "KeyPoint", "ListedPoint", "Read", "ReadQuerySet", "Reference"]
