"""One question in the shape of each ECGBench subset. The wording and answers are made up (model-labelled)."""

from tests.imports.benchmarks.miniatures import write_json, write_picture

EIGHT = ["Sinus rhythm", "ST drop down", "Atrial flutter", "U wave", "WPW", "Axis left shift", "fQRS wave", "Bigeminy"]
PICK = "Which fits best?\n" + "\n".join(f"{letter}. {text}" for letter, text in zip("ABCDEFGH", EIGHT, strict=True))
PATTERN = "bigeminal pattern (unknown origin, supraventricular, or ventricular)"
# By file name: task, image, question, answer.
SUBSETS = {
    "ptb-test": (
        "ptbxl-super",
        "ptb/00001_hr-0.png",
        "List all that fit: NORM(normal), MI(infarction), STTC(ST/T change), CD(conduction), HYP(hypertrophy).",
        "HYP(hypertrophy);STTC(ST/T change, not MI)",
    ),
    "ptb-test-report": ("ptbxl-report", "ptb/00001_hr-0.png", "Report this tracing.", "Sinus rhythm. Strain."),
    "code15-test": ("code15", "code15/1-0.png", "Any of 1dAVb, RBBB, LBBB, SB, ST, AF? Or NORM, ABNORMAL.", "ABNORMAL"),
    "ecgqa-test": (
        "ecgqa",
        "qa/00002_hr-0.png",
        f"Which rhythms?\nOptions: atrial flutter, {PATTERN}, lead aVF, None\n\nOnly answer from these.",
        ["lead avf", PATTERN],
    ),
    "cpsc-test": ("cpsc", "cpsc/A0001-0.png", "Any of NORM, AF, I-AVB, LBBB, RBBB, PAC, PVC, STD, STE?", "STD;I-AVB"),
    "csn-test-no-cot": ("csn", "csn/JS00001-0.png", f"{PICK}\nGive one letter.", "C. Atrial flutter"),
    "g12-test-no-cot": ("g12", "georgia/E00001-0.png", PICK, "H"),
    "mmmu-ecg": ("mmmu-ecg", "mmmu/1.png", "A man has hepatitis B. Which drug? (A) Digoxin (B) Sotalol (C) None", "B"),
}
DIALOGUE = [
    {"question": "What is the rhythm?", "answer": "Flutter."},
    {"question": "And then?", "answer": "Cardiovert."},
]


def record(name):
    """Every subset's question has the id 1, as nothing keeps ids apart between files."""
    if name == "arena":
        return {"id": 1, "image": "test_images/arena/1.png", "conversations": DIALOGUE}
    _, image, question, answer = SUBSETS[name]
    said = [{"from": "human", "value": f"<image>\n{question}"}, {"from": "gpt", "value": answer}]
    return {"id": 1, "image": f"test_images/{image}", "conversations": said}


def ecgbench(folder, *names):
    for name in names or (*SUBSETS, "arena"):
        write_json(folder / f"{name}.json", [record(name)])
        write_picture(folder / "images" / record(name)["image"])
    return folder
