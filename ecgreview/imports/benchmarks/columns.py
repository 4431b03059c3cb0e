"""The kinds of cell that benchmarks' tables share."""

from annotations.ecg.patients import Patient
from annotations.tables.reader import Row

_FLAGS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "wahr", "vrai", "verdadeiro", "verdadero"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "falsch", "faux", "falso"), False),
}


def whole_number(row: Row, column: str) -> int | None:
    """Ids are written as `15709.0` or `00007` as often as plainly."""
    number = row.decimal(column)
    if number is not None and not number.is_integer():
        raise row.refuse(column, f"“{row[column]}” is not a whole number.")
    return None if number is None else int(number)


def record_id(row: Row, column: str) -> int:
    number = whole_number(row, column)
    if number is None:
        raise row.refuse(column, "it is blank.")
    return number


def flag(row: Row, column: str) -> bool:
    value = _FLAGS.get(row[column].lower())
    if value is None:
        raise row.refuse(column, f"“{row[column]}” is neither true (1) nor false (0).")
    return value


def sex(row: Row, column: str, if_true: str) -> str:
    """From a flag, or as it is spelt."""
    value = _FLAGS.get(row[column].lower())
    if value is None:
        return row[column]
    return if_true if value else {"male": "female", "female": "male"}[if_true]


def age_and_sex(row: Row, sex: str) -> dict[str, str | float]:
    return Patient(age=row.decimal("age"), sex=sex).metadata
