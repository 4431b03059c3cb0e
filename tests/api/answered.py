"""A study with something in every table, small enough to check by hand."""

from tests import factories

RATES = {"case 1": 60, "case 2": 70, "case 9": 80, "case 10": 90, "=case é": 100, "case 11": 110}
ERRORS = {"near": 2, "far": 20}


def fill(study, cast):
    """Each model is out by its error in every heart rate. `near` covers both key points, and `far` one."""
    for n, (key, rate) in enumerate(RATES.items()):
        case = factories.case(study, key, rate=72, metadata={"sex": "FM"[n % 2], "age": 40 + n})
        for reader in (cast.reader, cast.other_reader):
            factories.read(reader, case, heart_rate=float(rate), rhythm=("regular", "irregular")[n % 2])
        read, report = factories.item(case, "read"), factories.item(case, "report")
        factories.reference(report, "Sinus rhythm", "LBBB", report="Sinus rhythm and LBBB.")
        for model, error in ERRORS.items():
            factories.response(read, model, f'{{"heart_rate": {rate + error}, "rhythm": "regular", "findings": []}}')
            reply = factories.response(report, model, f"Report of {model}:\n窦性心律, “quoted”.")
            second = "covered" if model == "near" else "missed"
            factories.grade(reply, cast.grader, "covered", second, holistic=100 - error)
