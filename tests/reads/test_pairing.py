"""The sentences are synthetic and model-labelled."""

import pytest

from annotations.reads.answers import Point
from annotations.reads.pairing import pair
from annotations.studies.definitions import Option

VOCABULARY = [
    Option(value="AF", label="Atrial fibrillation", synonyms=("房颤", "心房颤动")),
    Option(value="LBBB", label="Left bundle branch block"),
    Option(value="RBBB", label="Right bundle branch block"),
    Option(value="SVT", label="Supraventricular tachycardia", synonyms=("AVNRT", "AVRT")),
]


def point(text, **marks):
    return Point(field="report", text=text, **marks)


def paired(*readers):
    lists = [[point(each) if isinstance(each, str) else each for each in points] for points in readers]
    return pair(dict(zip("ABC", lists, strict=False)), VOCABULARY)


@pytest.mark.parametrize(
    ("shorter", "fuller"),
    [
        ("AF", "Atrial fibrillation"),
        ("sinus rhythm", "Sinus rhythm."),
        ("Left axis", "There is left axis deviation"),
        ("Rate 130", "Ventricular rate about 130 bpm"),
        ("房颤", "心房颤动"),
        ("电轴左偏", "心电轴左偏。"),
    ],
)
def test_two_wordings_of_one_fact_become_the_fuller(shorter, fuller):
    for readers in (([shorter], [fuller]), ([fuller], [shorter])):
        [group] = paired(*readers)
        assert group.suggested.point.text == fuller


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("ST elevation", "No ST elevation"),
        ("ST elevation", "ST depression"),
        ("Give aspirin", "Don’t give aspirin"),
        ("AF", "Possible AF"),
        ("AF", point("AF", negative=True)),
        ("AF, no flutter", "Flutter, no AF"),
        ("Left axis deviation", "Right axis deviation"),
        ("LBBB", "RBBB"),
        ("RBBB", "Incomplete RBBB"),
        ("Left to right shunt", "Right to left shunt"),
        ("Rate 130", "Rate 103"),
        ("Axis -30", "Axis 30"),
        ("QTc > 500", "QTc < 500"),
        ("Q waves in II", "Q waves in III"),
        ("Type A dissection", "Type B dissection"),
        ("Sinus bradycardia", "Sinus tachycardia"),
        ("AVNRT", "AVRT"),
        ("Atrial fibrillation", "房颤"),
        ("ST段抬高", "无ST段抬高"),
        ("左束支传导阻滞", "右束支传导阻滞"),
        ("心率130次/分", "心率１０３次/分"),
        ("一度房室传导阻滞", "三度房室传导阻滞"),
        ("室性心动过速", "室上性心动过速"),
        ("室性早搏", "房性早搏"),
    ],
)
def test_points_that_may_disagree_are_left_to_the_senior(one, other):
    [group] = paired([one], [other])
    assert group.suggested is None
    assert [variant.letters for variant in group.variants] == [("A",), ("B",)]


def test_unrelated_points_and_one_readers_own_stay_apart():
    groups = paired(["Q waves in II", "Q waves in III", "Fast"], ["Narrow QRS", "Q waves in III"])
    assert [(group.suggested.point.text, group.suggested.letters) for group in groups] == [
        ("Q waves in II", ("A",)),
        ("Q waves in III", ("A", "B")),
        ("Fast", ("A",)),
        ("Narrow QRS", ("B",)),
    ]


def test_a_majority_does_not_silence_a_third_reader():
    [group] = paired(["ST elevation"], [point("ST elevation.", critical=True, weight=2)], ["No ST elevation"])
    assert group.suggested is None
    assert [(v.letters, v.point.critical, v.point.weight) for v in group.variants] == [
        (("A", "B"), True, 2),
        (("C",), False, 1),
    ]
