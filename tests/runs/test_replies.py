import pytest

from tests import factories


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("ST(sinus tachycardia)", ["ST"]),
        ("ST (sinus tachycardia).", ["ST"]),
        ("RBBB(right bundle branch block);ST(sinus tachycardia)", ["RBBB", "ST"]),
        ("The ECG is abnormal, showing atrial fibrillation", ["AF"]),
        ("ABNORMAL", ["ABNORMAL"]),
        ("NORM(normal ECG)", ["NORM"]),
    ],
)
def test_replies_in_the_style_of_ecgbench_are_read_rightly(db, text, labels):
    item = factories.item(factories.case(factories.study("s", "ecgbench")), "code15")
    assert factories.response(item, "m", text).values == {"findings": labels}
