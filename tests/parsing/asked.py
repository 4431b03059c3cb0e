"""Questions that the parsing tests share."""

from evaluations.parsing.questions import Option, Question


def question(slug, kind, *values, **settings):
    options = tuple(value if isinstance(value, Option) else Option(value) for value in values)
    return Question(slug, kind, options=options, **settings)


RATE = question("heart_rate", "number", unit="bpm")
RHYTHM = question("rhythm", "choice", "regular", "irregular")
AXIS = question("axis", "choice", "normal", "left", "right")
P_WAVE = question("p_wave", "choice", "normal", Option("not_visible", ("absent",)), "polymorphic")
QRS = question("qrs", "choice", "narrow", Option("wide", ("broad",)))
ST_T = question("st_t", "choice", "normal", "st_elevation", "st_depression", "t_wave_inversion", "not_assessable")
QTC = question("qtc", "choice", "normal", "prolonged", "j_wave", "not_assessable")
READ = [RATE, RHYTHM, AXIS, P_WAVE, QRS, ST_T, QTC]

QT_MS = question("qt", "number", unit="ms")
QTC_MS = question("qtc_ms", "number")
DEGREES = question("axis_degrees", "number")
LVEF = question("lvef", "number", unit="%")
REPORT = question("report", "text")
YES_NO = question("answer", "choice", "yes", "no", "not sure")
TACHYCARDIAS = ["Sinus tachycardia", "Atrial flutter", "Atrial fibrillation", "Ventricular tachycardia"]
MCQ = question("answer", "choice", *TACHYCARDIAS, lettered=True)
DRUGS = question("drugs", "labels", "Aspirin", "Heparin", "Vitamin K", "Statin", lettered=True)
CLASSES = question("superclass", "labels", "NORM", "MI", "STTC", "CD", "HYP")
LEADS = question("leads", "labels", "lead I", "lead II", "lead III", "lead aVF", "lead V1", "none")
FINDINGS = question(
    "findings",
    "labels",
    Option("AF", ("房颤",), "Atrial fibrillation"),
    Option("RBBB", ("右束支传导阻滞",), "Right bundle branch block"),
    Option("IRBBB", ("incomplete RBBB",), "Incomplete right bundle branch block"),
    Option("LBBB", label="Left bundle branch block"),
    Option("ST", label="Sinus tachycardia"),
    Option("PVC"),
)
