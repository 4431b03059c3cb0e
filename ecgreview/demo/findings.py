"""What is true of a demo ECG, and how a simulated reader would put it."""

import random
from dataclasses import dataclass, replace

from annotations.reads.answers import Answer, Point, Value
from annotations.studies.models import Task

_CRITICAL = {"AF", "AFL", "STEMI", "3AVB", "VT", "LQT"}
_RHYTHMS = {"SB", "STACH", "SARRH", "AF", "AFL", "SVT", "VT", "PACED"}
# Stated so that a report which invents them is marked down.
_TEMPTING = {"LBBB": "Acute ST-elevation infarction", "AFL": "Atrial fibrillation"}


@dataclass(frozen=True)
class EcgFindings:
    """In the words of the `ecg-report` template."""

    heart_rate: float
    rhythm: str
    axis: str
    qrs: str
    st_t: str
    qtc: str
    diagnoses: tuple[str, ...]
    territory: str = ""

    def as_seen(self, chance: random.Random) -> "EcgFindings":
        """With the slips that make two readers differ."""
        seen = replace(self, heart_rate=round(self.heart_rate + chance.gauss(0, 2)))
        if chance.random() < 0.15:
            seen = replace(seen, axis="left" if self.axis == "normal" else "normal")
        if chance.random() < 0.2:
            seen = replace(seen, qtc="not_assessable")
        if chance.random() < 0.2 and self.st_t == "normal":
            seen = replace(seen, diagnoses=(*(label for label in self.diagnoses if label != "NORM"), "NSTT"))
        return seen

    def answer(self, task: Task, vocabulary: dict[str, str]) -> Answer:
        """`vocabulary` gives the name of each diagnosis, in the order of the options."""
        diagnoses = [label for label in vocabulary if label in self.diagnoses]
        if task.slug == "diagnoses":
            return Answer({"diagnoses": diagnoses})
        if task.slug == "read":
            values: dict[str, Value] = {
                field.slug: getattr(self, field.slug) for field in task.field_list if field.required
            }
            return Answer(values | {"heart_rate": float(round(self.heart_rate))})

        names = {label: vocabulary[label] for label in diagnoses}
        if "STEMI" in names and self.territory:
            names["STEMI"] = f"Acute {self.territory} ST-elevation infarction"
        rhythm = next((label for label in diagnoses if label in _RHYTHMS), "")
        axis = "Normal axis" if self.axis == "normal" else f"{self.axis.capitalize()} axis deviation"
        facts = [
            (names.pop(rhythm, "Sinus rhythm"), rhythm),
            (f"Rate about {5 * round(self.heart_rate / 5)} bpm", ""),
            (axis, ""),
            *((name, label) for label, name in names.items()),
        ]
        points = [Point(field="report", text=text, critical=label in _CRITICAL) for text, label in facts]
        points += [
            Point(field="report", text=_TEMPTING[label], negative=True) for label in diagnoses if label in _TEMPTING
        ]
        sentences = [
            f"{facts[0][0]} at {self.heart_rate:.0f} bpm",
            axis,
            f"{self.qrs.capitalize()} QRS",
            *names.values(),
        ]
        return Answer({"report": ". ".join(sentences) + "."}, tuple(points))
