import pytest

from annotations.tables.numbers import BadNumber, parse_column


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["72,5", "", "-3"], [72.5, None, -3]),
        (["72,5", "72.5"], [72.5, 72.5]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1,234.5", "1.234,5", "1\u202f234,5", "1'234.5"], [1234.5] * 4),
        (["−45", "+1,5E3", ".5", "７２"], [-45, 1500, 0.5, 72]),
        (["NA", "NaN", "null", "#N/A", " "], [None] * 5),
    ],
)
def test_numbers_are_read_as_people_type_them(cells, numbers):
    assert parse_column(cells) == numbers


@pytest.mark.parametrize(
    "cell", ["inf", "1e999", "1_000", "70-75", "72 bpm", "1,2,3", "7 2", "10²", "#DIV/0!", "1,234"]
)
def test_anything_else_is_refused_with_its_place(cell):
    with pytest.raises(BadNumber) as refusal:
        parse_column(["1", cell, "2"])
    assert refusal.value.index == 1


def test_a_column_with_both_marks_settles_nothing():
    with pytest.raises(BadNumber, match="could be 1234"):
        parse_column(["1,5", "2.5", "1,234"], ",")
