"""The demo's own cases: ECGs that the generator draws from known traits, and long records with no ECG."""

import random
from dataclasses import replace

from annotations.cases.attachments import attach, store
from annotations.cases.models import Case
from annotations.ecg.measure import axis_class
from annotations.ecg.synthetic import Conduction, Rhythm, St, Traits, generate
from annotations.reads.answers import Answer, Point
from annotations.reads.models import Reference
from annotations.reads.references import set_reference
from annotations.studies.models import Study
from ecgreview.demo.findings import EcgFindings
from ecgreview.demo.long_cases import LongCase, long_cases

N_CASES = 40

_PRESENTATIONS = (
    ("Assessment before elective surgery. No symptoms.", Traits()),
    ("Palpitations since this morning.", Traits(rate_bpm=112, rhythm=Rhythm.ATRIAL_FIBRILLATION)),
    ("Central chest pain for 40 minutes, with sweating.", Traits(rate_bpm=88, st=St.ANTERIOR_ELEVATION)),
    ("Breathless on exertion.", Traits(rate_bpm=76, conduction=Conduction.LBBB, axis_degrees=-45, qtc_ms=460)),
    ("Atypical chest pain.", Traits(rate_bpm=68, axis_degrees=30)),
    ("Dizziness. Takes a beta blocker.", Traits(rate_bpm=48, pr_ms=250)),
    ("Chest pain and nausea for an hour.", Traits(rate_bpm=68, st=St.INFERIOR_ELEVATION)),
    ("Routine review of hypertension.", Traits(rate_bpm=70, conduction=Conduction.RBBB, qtc_ms=450)),
    ("Fever and cough.", Traits(rate_bpm=118)),
    ("Tired for two weeks.", Traits(rate_bpm=75, rhythm=Rhythm.ATRIAL_FLUTTER)),
    ("Chest tightness when climbing stairs.", Traits(rate_bpm=92, st=St.DEPRESSION)),
    ("Fainted at home. Takes sotalol.", Traits(rate_bpm=66, qtc_ms=540)),
    ("Check before starting a new medicine.", Traits(rate_bpm=80, axis_degrees=65)),
    ("Follow-up after a stroke.", Traits(rate_bpm=84, rhythm=Rhythm.ATRIAL_FIBRILLATION, axis_degrees=20)),
    ("Chest pain yesterday, none now.", Traits(rate_bpm=74, st=St.T_WAVE_INVERSION)),
    ("Review at the diabetes clinic.", Traits(rate_bpm=78, axis_degrees=-55)),
)
_ST_T = {St.ANTERIOR_ELEVATION: "st_elevation", St.INFERIOR_ELEVATION: "st_elevation", St.DEPRESSION: "st_depression"}

# The fifth long case asks about an ECG that is not in the package.
_PATIENTS = {
    "hf-af": (78, "female"),
    "rv-infarct": (63, "male"),
    "hcm-talk": (22, "male"),
    "dissection-zh": (56, "male"),
}


def add_cases(study: Study) -> dict[Case, EcgFindings]:
    chance, tasks, cases = random.Random(1), list(study.tasks.all()), {}
    for n in range(N_CASES):
        context, traits = _PRESENTATIONS[n % len(_PRESENTATIONS)]
        if traits.rhythm != Rhythm.ATRIAL_FLUTTER:  # Flutter keeps to its 4:1 rate.
            traits = replace(traits, rate_bpm=traits.rate_bpm + chance.randint(-5, 5))
        metadata = {"age": chance.randint(38, 86), "sex": chance.choice(["female", "male"])}
        case = study.cases.create(key=f"generated-{n + 1:02}", context=context, metadata=metadata)
        attach(case, [store(generate(traits, seed=n))])
        for task in tasks:
            case.items.create(task=task)
        cases[case] = _findings(traits)
    return cases


def _findings(traits: Traits) -> EcgFindings:
    sinus = traits.rhythm == Rhythm.SINUS
    present = {
        "SB": sinus and traits.rate_bpm < 60,
        "STACH": sinus and traits.rate_bpm > 100,
        "AF": traits.rhythm == Rhythm.ATRIAL_FIBRILLATION,
        "AFL": traits.rhythm == Rhythm.ATRIAL_FLUTTER,
        "1AVB": sinus and traits.pr_ms > 200,
        "LBBB": traits.conduction == Conduction.LBBB,
        "RBBB": traits.conduction == Conduction.RBBB,
        "LAFB": traits.conduction == Conduction.NORMAL and traits.axis_degrees <= -45,
        "STEMI": traits.st in (St.ANTERIOR_ELEVATION, St.INFERIOR_ELEVATION),
        "ISCH": traits.st in (St.DEPRESSION, St.T_WAVE_INVERSION),
        "LQT": traits.qtc_ms > 480,
    }
    narrow = traits.conduction == Conduction.NORMAL
    return EcgFindings(
        heart_rate=traits.rate_bpm,
        rhythm="irregular" if present["AF"] else "regular",
        axis=axis_class(traits.axis_degrees),
        qrs="narrow" if narrow else "wide",
        st_t=_ST_T.get(traits.st, traits.st.value) if narrow and not present["AFL"] else "not_assessable",
        qtc="prolonged" if present["LQT"] else "normal",
        diagnoses=tuple(label for label, found in present.items() if found) or ("NORM",),
        territory=traits.st.value.removesuffix("_elevation") if present["STEMI"] else "",
    )


def add_long_cases(study: Study) -> dict[Case, LongCase]:
    """Each has one item of the task `report`, with its own question and reference. The caller reports the change."""
    task, cases = study.tasks.get(slug="report"), {}
    for long in (each for each in long_cases() if each.key in _PATIENTS):
        age, sex = _PATIENTS[long.key]
        case = study.cases.create(key=long.key, context=long.record, metadata={"age": age, "sex": sex})
        item = case.items.create(task=task, question=long.question)
        points = tuple(
            Point(field="report", text=point.text, critical=point.critical, negative=point.negative)
            for point in long.key_points
        )
        set_reference(item, Answer({"report": long.answer}, points), Reference.Source.IMPORTED)
        cases[case] = long
    return cases
