"""The demo's simulated models. Nothing is called: their answers, tokens and prices are all made up here.

The text of their reports is model-written, and no medical advice.
"""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from django.utils import timezone

from annotations.cases.models import Case, Item
from annotations.reads.answers import Value
from annotations.studies.models import Study
from ecgreview.demo.findings import EcgFindings, vocabulary_of
from ecgreview.demo.long_cases import LongCase
from evaluations.parsing.instructions import format_answer
from evaluations.runs.imported import ResponseWriter
from evaluations.runs.models import CLEAN, Call, Model, Response
from evaluations.runs.replies import questions_of

INVENTED = "There are pathological Q waves in V1 to V3, from an old septal infarct"

_EXPLANATIONS = {
    "NORM": "Each P wave is followed by a QRS complex at a constant interval, and the R waves grow as expected across "
    "the chest leads. A tracing like this does not exclude coronary disease or an arrhythmia that comes and goes.",
    "AF": "No organised P waves can be seen, and the RR intervals vary without any pattern. Age, blood pressure, "
    "diabetes, heart failure and any earlier stroke decide the risk of embolism, whether or not there are symptoms.",
    "AFL": "The baseline has a sawtooth shape in II, III and aVF, at about 300 a minute, and every fourth wave is "
    "conducted. The ventricular rate can double without warning if conduction improves.",
    "STEMI": "The ST segments are raised in neighbouring leads, in the pattern of an occluded coronary artery. Muscle "
    "is being lost while the artery stays closed, and the patient should stay beside a defibrillator.",
    "ISCH": "Repolarisation is abnormal in neighbouring leads. Changes that come and go with the pain would point to "
    "an unstable plaque, although hypertrophy, digoxin and a low potassium can look much the same.",
    "LBBB": "The complexes are broad, with a deep S wave in V1 and a notched R wave in V6. The ST segments point away "
    "from the QRS, as they should in this pattern, so the usual criteria for injury do not apply.",
    "RBBB": "There is a second R wave in V1, and a broad S wave in I and V6. Found alone, in someone without "
    "symptoms, this seldom needs treatment.",
    "LAFB": "There are small R waves and deep S waves in the inferior leads, with a tall R wave in aVL. The complexes "
    "are not much widened.",
    "LQT": "The T wave ends well past the middle of the RR interval. A corrected interval over 500 ms carries a risk "
    "of torsades de pointes, which may present as fainting.",
    "SB": "The P waves are upright in the inferior leads, and each is conducted. Drugs, an underactive thyroid and "
    "physical training are the usual reasons for so slow a rate.",
    "STACH": "The P waves have their usual shape, so the fast rate is probably a response to something else, such as "
    "fever, pain, anaemia, loss of fluid or an embolism.",
    "1AVB": "The PR interval is over 200 ms and does not change from beat to beat. No beat is dropped.",
}
_METHOD = (
    "I have assumed the standard calibration of 25 mm/s and 10 mm/mV. The baseline is steady enough to judge the ST "
    "segments, and I see no sign that the electrodes were swapped. The rate is taken from the whole rhythm strip, and "
    "the axis from leads I and aVF."
)
_LIMITS = (
    "This is ten seconds of one recording. An earlier tracing would show which of these findings are new, and they "
    "should be weighed with the history, the examination and the list of medicines. Chest pain, fainting or "
    "breathlessness at rest calls for urgent review, whatever the tracing shows."
)
_REASSURANCE = (
    "Thank you for sending this tracing. It is natural for a patient to be anxious while waiting for a result, and a "
    "calm explanation, with time for questions, often does as much good as the test itself. I have gone through each "
    "lead in turn, and set out below what seems to me to matter most for the days ahead."
)

_PHOTO = "photo"
_MORE_SLIPS_ON_A_PHOTO = 0.2
_NO_PROMPT = "Simulated: no model was called, and the tokens, cost and time are made up."
_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class Style:
    explains: bool = False
    tabulates: bool = False
    reassures: bool = False
    omits: float = 0
    """The chance of leaving out each finding after the first, and each piece of advice."""
    invents: float = 0
    """The chance of reporting something that is not there."""
    misadvises: float = 0
    """The chance of giving unsafe advice, where the diagnosis has some."""


def _write_report(seen: EcgFindings, vocabulary: dict[str, str], style: Style, chance: random.Random) -> str:
    rhythm, _, *others = (text for text, _ in seen.facts(vocabulary))
    findings = [f"{rhythm} at {seen.heart_rate:.0f} bpm", *(text for text in others if chance.random() >= style.omits)]
    findings += [INVENTED] * (chance.random() < style.invents)
    advice = [care.unsafe if chance.random() < style.misadvises else care.right for care in seen.care]
    advice = [text for text in advice if chance.random() >= style.omits] + ["Compare with any earlier tracing"]
    features = {"Rhythm": seen.rhythm, "QRS": seen.qrs, "ST and T": seen.st_t, "QTc": seen.qtc}
    table = ["| Feature | Reading |", "|---|---|", *(f"| {n} | {v.replace('_', ' ')} |" for n, v in features.items())]
    explanations = [_EXPLANATIONS[label] for label in seen.diagnoses if label in _EXPLANATIONS]
    parts = [
        *[_REASSURANCE] * style.reassures,
        *["## Technical quality", _METHOD] * style.explains,
        "## Findings",
        "\n".join(f"- {text}." for text in findings),
        *["\n".join(table)] * style.tabulates,
        *["## Interpretation", *explanations, _LIMITS] * style.explains,
        "## Plan",
        "\n".join(f"{n}. {text}." for n, text in enumerate(advice, 1)),
    ]
    return "\n\n".join(parts)


@dataclass(frozen=True)
class SimulatedModel:
    name: str
    long_replies: str
    """Whose replies it gives to the long cases."""
    slips: float
    """The chance of misreading each feature of an ECG."""
    style: Style
    price: float
    """Of a million tokens in. Tokens out cost four times as much."""
    conditions: tuple[str, ...] = (CLEAN,)


MODELS = (
    SimulatedModel("simulated-thorough", "sim-a", 0.05, Style(explains=True, tabulates=True), 5, (CLEAN, _PHOTO)),
    SimulatedModel("simulated-concise", "sim-b", 0.12, Style(omits=0.1), 1, (CLEAN, _PHOTO)),
    SimulatedModel("simulated-fluent", "sim-c", 0.15, Style(explains=True, reassures=True, omits=0.45), 3),
    SimulatedModel("simulated-overconfident", "sim-e", 0.15, Style(explains=True, invents=0.35, misadvises=0.6), 2),
    SimulatedModel("simulated-careless", "sim-g", 0.45, Style(omits=0.3, invents=0.3, misadvises=0.5), 0.2),
)


def simulate_answers(study: Study, cases: Mapping[Case, EcgFindings | LongCase]) -> None:
    """Store each model's answers as an imported run. The structured read is answered twice, to show consistency."""
    items = list(Item.objects.filter(task__study=study).select_related("case").order_by("pk"))
    tasks, vocabulary = {task.pk: task for task in study.tasks.all()}, vocabulary_of(study)
    for item in items:
        item.task = tasks[item.task_id]
    writer = ResponseWriter(study, items, [model.name for model in MODELS], None)
    for model in MODELS:
        prices = {"input_price": model.price, "output_price": 4 * model.price}
        Model.objects.create(name=model.name, kind=Model.Kind.IMPORTED, **prices)
        for condition in model.conditions:
            for item in items:
                for response in _responses(model, condition, item, cases[item.case], vocabulary):
                    writer.add(response, model.name, condition)
    writer.write()
    responses = Response.objects.filter(run__study=study, run__imported=True).select_related("run__model")
    Call.objects.bulk_create(map(_call, responses))


def _responses(
    model: SimulatedModel, condition: str, item: Item, truth: EcgFindings | LongCase, vocabulary: dict[str, str]
) -> Iterator[Response]:
    slips = model.slips + _MORE_SLIPS_ON_A_PHOTO * (condition == _PHOTO)
    for repeat in (1, 2) if item.task.slug == "read" else (1,):
        # Seeded by the case and not the item, so that a model's report agrees with its diagnoses.
        chance = random.Random(f"{model.name} {condition} {item.case.key} {repeat}")
        values: dict[str, Value]
        if isinstance(truth, LongCase):
            values = {"report": next(reply.text for reply in truth.replies if reply.model == model.long_replies)}
        elif item.task.slug == "report":
            values = {"report": _write_report(truth.misread(chance, slips), vocabulary, model.style, chance)}
        else:
            seen = truth.misread(chance, slips)
            values = seen.answer(item.task, vocabulary).values | (_intervals(seen) if item.task.slug == "read" else {})
        text = str(values.get("report") or format_answer(questions_of(item), values))
        yield Response(item=item, repeat=repeat, status=Response.Status.ANSWERED, text=text, values=values)


def _intervals(seen: EcgFindings) -> dict[str, Value]:
    qtc = 520.0 if seen.qtc == "prolonged" else 420.0
    return {
        "pr_ms": 250.0 if "1AVB" in seen.diagnoses else 160.0,
        "qrs_ms": 140.0 if seen.qrs == "wide" else 90.0,
        "qt_ms": round(qtc * (60 / max(seen.heart_rate, 30)) ** 0.5, -1),
        "qtc_ms": qtc,
    }


def _call(response: Response) -> Call:
    model, tokens_in, tokens_out = response.run.model, 1500, len(response.text) // _CHARACTERS_A_TOKEN
    return Call(
        model=model,
        run=response.run,
        response=response,
        state=Call.State.DONE,
        prompt=_NO_PROMPT,
        reply=response.text,
        input_tokens=tokens_in,
        output_tokens=tokens_out,
        cost=model.cost_of(tokens_in, tokens_out),
        seconds=1 + tokens_out / 50,
        finished_at=timezone.now(),
    )
