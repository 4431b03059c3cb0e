"""The conditions that every study has. A study that has run one keeps the definition that it ran."""

from annotations.ecg.artefacts import Artefact, Strength
from evaluations.runs.conditions.definition import Condition, Header

_PHOTO = {
    Artefact.TINT: Strength.MILD,
    Artefact.WRINKLES: Strength.MILD,
    Artefact.CREASES: Strength.MODERATE,
    Artefact.PERSPECTIVE: Strength.MILD,
    Artefact.ROTATION: Strength.MILD,
    Artefact.SHADOW: Strength.MODERATE,
    Artefact.BLUR: Strength.MILD,
    Artefact.NOISE: Strength.MILD,
}
_SCAN = dict.fromkeys(
    (Artefact.TINT, Artefact.CREASES, Artefact.ROTATION, Artefact.NOISE, Artefact.JPEG), Strength.MILD
)

GROUPS: dict[str, tuple[Condition, ...]] = {
    "Layout and resolution": (
        Condition(),
        Condition(name="6x2", layout="6x2"),
        Condition(name="12x1", layout="12x1"),
        Condition(name="cabrera", layout="cabrera"),
        Condition(name="low-resolution", width=800),
        Condition(name="high-resolution", dpi=300),
    ),
    "Artefacts": (
        Condition(name="photo", artefacts=_PHOTO),
        Condition(name="scan", artefacts=_SCAN),
        *(Condition(name=artefact.value, artefacts={artefact: Strength.MODERATE}) for artefact in Artefact),
        Condition(name="no-grid", grid=False),
    ),
    "Controls": (
        Condition(name="true-rate", header=Header.TRUE_RATE),
        Condition(name="wrong-rate", header=Header.WRONG_RATE),
        Condition(name="no-image", image=False),
    ),
    "Context and prompt": (
        Condition(name="no-context", context=False),
        Condition(name="cardiologist", before="You are an experienced consultant cardiologist."),
        Condition(name="step-by-step", after="Work through the findings step by step before you give your answer."),
    ),
}

BUILT_IN = {condition.name: condition for group in GROUPS.values() for condition in group}
