"""The parser's work is counted in function calls, which do not depend on how busy the machine is."""

import cProfile

import pytest

from evaluations.parsing.reply import is_refusal, parse_reply
from tests.parsing.asked import FINDINGS, RATE, REPORT, RHYTHM

MEGABYTE = 1_000_000
# Each is repeated with a new number every time, so that no cache can hide the work.
LOOPS = [
    "no AF, %d bpm and regular ",
    "rhythm: regular %d\n",
    '{"rate": %d}',
    "| AF | %d |\n",
    "(rate %d ",
    "report %d:\n",
]


def looped(loop, length):
    return "".join(loop % n for n in range(length // len(loop)))


def calls_for(text):
    with cProfile.Profile() as profile:
        parse_reply(text, [RATE, RHYTHM, FINDINGS, REPORT])
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("loop", LOOPS)
def test_four_times_the_reply_is_nowhere_near_sixteen_times_the_work(loop):
    calls_for(looped(loop, 100))  # Patterns are compiled only once.
    assert calls_for(looped(loop, 6000)) < 8 * calls_for(looped(loop, 1500))


def test_a_megabyte_of_lines_costs_no_more_a_line_than_a_page_of_them():
    loop = "The rhythm is regular at %d bpm, but let me look at lead II once more to be sure.\n"
    assert calls_for(looped(loop, MEGABYTE)) < calls_for(looped(loop, MEGABYTE // 200)) * 200


@pytest.mark.parametrize("unit", ["a", " ", "1", "(", "{", '{"a":', '"', "<a>", "<", "*", "\\boxed{", "<think>", "\n"])
def test_a_megabyte_that_would_make_a_pattern_backtrack_is_read_to_its_end(unit):
    """Counting calls cannot see inside a pattern. One that is quadratic would take hours here."""
    text = "rhythm: regular\n" + unit * (MEGABYTE // len(unit)) + "\n"
    assert parse_reply(text, [RHYTHM]) == {"rhythm": "regular"}
    assert not is_refusal(text)
