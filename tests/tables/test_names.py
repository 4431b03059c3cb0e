import pytest

from annotations.tables.names import clean, fold


@pytest.mark.parametrize("name", ["Case ID", "CaseId", " case-id ", "case - id", "ＣＡＳＥ\xa0ID", "\ufeffcase–id"])
def test_case_width_and_spacing_do_not_matter(name):
    assert fold(name) == fold("case_id")


@pytest.mark.parametrize(
    ("one", "other"),
    [("-1", "1"), ("HER2+", "HER2-"), ("HER2-", "HER2"), ("1-2", "12"), ("1.5", "15"), ("lead -aVR", "lead aVR")],
)
def test_signs_and_punctuation_tell_options_apart(one, other):
    assert fold(one) != fold(other)


def test_only_nul_and_surrogates_are_cleaned_away():
    assert clean("a\0\ud83d é😀\n") == "a é😀\n"
