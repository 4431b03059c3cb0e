import re

import numpy as np
import pytest

from annotations.ecg.files import Format, Hints, MissingHints, identify, read
from annotations.errors import Refusal
from tests.ecg.writers import TWELVE, assert_holds, csv, matrix, saved

KNOWN = Hints(rate_hz=500, unit="mV")


@pytest.fixture
def reading(tmp_path):
    return lambda data, hints=KNOWN: read(saved(tmp_path / "export", data), hints)


def in_columns(rows):
    return "\n".join(",".join(map(str, row)) for row in rows)


LAYOUTS = {
    "plain": csv(),
    "tabs in UTF-16": csv(separator="\t").encode("utf-16"),
    "decimal commas": csv(separator=";").replace(".", ","),
    "spaces": "# " + csv(separator=" "),
    "titles and a closing line": "Résumé\nPatient,Roe\nWeight,80\n\n".encode("cp1252") + csv().encode() + b"End\n",
    "dashes for units": csv().replace("\n", "\n-" + ",-" * 11 + "\n", 1),
    "another order": csv(TWELVE[::-1]),
    "a pandas index": csv(header=["", *TWELVE], first=str),
    "R's row names": csv(first=lambda index: str(index + 1)),
    "a sample counter": csv(header=["Sample #", *TWELVE], first=str),
    "one patient's id": csv(header=["patient_id", *TWELVE], first=lambda index: "P7"),
    "trailing separators": csv().replace("\n", ",\n"),
    "a row for each lead": in_columns([name, *values] for name, values in zip(TWELVE, matrix().T / 1000, strict=True)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_signal(reading, layout):
    tracing = reading(LAYOUTS[layout])
    assert_holds(tracing)
    assert (tracing.format, tracing.warnings) == (Format.CSV, ())


def test_a_workbook_reads_like_a_csv(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in [TWELVE, *(matrix(n=200) / 1000).tolist()]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert_holds(read(tmp_path / "a.xlsx", KNOWN), n=200)


@pytest.mark.parametrize("pattern", ["{} (uV)", "{} [µV]", "{}_uV", "{} (U V)", "Lead {} in microvolts", "'{}/μV'"])
def test_the_unit_comes_from_the_header(reading, pattern):
    tracing = reading(csv(header=[pattern.format(name) for name in TWELVE], scale=1), Hints(rate_hz=500))
    assert_holds(tracing)
    assert tracing.warnings == ()


def test_rate_and_unit_may_be_in_titles_or_a_row_of_units(reading):
    titled = reading("Sample Rate,500 hertz\nUnit,µV\n" + csv(scale=1), Hints())
    table = csv(header=["'Elapsed time'", *TWELVE], first=lambda index: f"'0:{index / 500:06.3f}'")
    with_units = reading(table.replace("\n", "\n'hh:mm:ss.mmm'" + ",'mV'" * 12 + "\n", 1), Hints())
    for tracing in (titled, with_units):
        assert_holds(tracing)
        assert tracing.warnings == ()


@pytest.mark.parametrize(
    ("label", "time", "rate"),
    [
        ("time", lambda index: f"{index / 500}", 500),
        ("Time", lambda index: f"{index * 4}", 250),
        ("t [ms]", str, 1000),
        ("time_s", lambda index: f"{7 + index / 360:.3f}", 360),
        ("timestamp", lambda index: f"{1_700_000_000 + index / 500:.3f}", 500),
        ("Zeit", lambda index: f"2024-03-01T10:15:{index / 500:06.3f}+01:00", 500),
    ],
)
def test_the_rate_comes_from_a_time_column(reading, label, time, rate):
    assert_holds(reading(csv(header=[label, *TWELVE], first=time), Hints(unit="mV")), rate=rate)


def test_a_stray_cell_among_the_times_leaves_the_rate_known(reading):
    table = csv(header=["time (ms)", *TWELVE], first=lambda n: "#DIV/0!" if n == 7 else str(4 * n))
    assert_holds(reading(table, Hints(unit="mV")), rate=250)


def test_times_that_may_only_count_the_samples_give_no_rate(reading):
    with pytest.raises(MissingHints, match="sampling rate"):
        reading(csv(header=["time", *TWELVE], first=str), Hints())


@pytest.mark.parametrize(
    "header", [[], [str(n) for n in range(12)], [f"V{n}" for n in range(1, 13)], [f"ch{n}" for n in range(12)]]
)
def test_unnamed_columns_are_never_mapped_by_position(reading, header):
    with pytest.raises(MissingHints) as refusal:
        reading(csv(header=header, scale=50), Hints())
    assert (refusal.value.missing, refusal.value.n_channels) == (("rate_hz", "unit", "lead_order"), 12)
    assert_holds(reading(csv(TWELVE[::-1], header), Hints(500, "mV", TWELVE[::-1])))


def test_a_blank_cell_is_a_gap(reading):
    tracing = reading("I,V1\n,0.5\n0.25,NaN\n1.5,0.1\n")
    np.testing.assert_array_equal(tracing.content.leads["I"], [np.nan, 0.25, 1.5])
    assert "Gaps in leads I, V1." in tracing.warnings


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("I,II\n0.1,0.2\n0.3,oops\n0.1,0.2\n", "Row 3, column II: “oops” is not a number"),
        ("I,II\n0.1,0.2\n0,3,0.2\n0.1,0.2\n", "Row 3 has more cells"),
        ('I,II\n0.1,0.2\n0.3,0.4\n"0.3,0.2\n0.1,0.2\n', "Row 4: a quotation mark"),
        (csv(header=["time", *TWELVE], first=lambda index: f"{(index + (index > 9)) / 500}"), "jumps at row 12"),
        (csv(header=["ecg_id", *TWELVE], first=lambda index: str(index // 500)), "several ECGs"),
    ],
    ids=range(5),
)
def test_a_faulty_table_is_refused_with_the_place(reading, table, message):
    with pytest.raises(Refusal, match=rf"\b{re.escape(message)}"):
        reading(table)


def test_tables_of_cases_labels_and_measurements_are_not_signals(tmp_path):
    random = np.random.default_rng(1)
    tables = [
        [["case_id", "text"], *([n, "Chest pain"] for n in range(300))],
        [["AF", "LBBB"], *sorted(random.integers(0, 2, (300, 2)).tolist())],
        [["", "age", "weight"], *([n, *random.integers(20, 99, 2)] for n in range(300))],
        [["case_id", *TWELVE], *([n, *random.normal(size=12).round(2)] for n in range(300))],
        [[f"V{n}" for n in range(1, 13)], *random.normal(size=(300, 12)).round(2)],
        [["I"], ["am a note"]],
        [],
    ]
    assert [identify(saved(tmp_path / "a.csv", in_columns(table))) for table in tables] == [None] * len(tables)
