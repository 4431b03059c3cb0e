"""The key points of a reference or read."""

from pydantic import ValidationError

from annotations.reads.answers import Point
from annotations.studies.models import Task
from annotations.tables.cells import trim
from annotations.tables.names import fold
from annotations.tables.reader import Row
from ecgreview.imports.tables.cells import is_absent, structure

COLUMN = "key_points"
_EXAMPLE = '[{"text": "Atrial fibrillation", "weight": 2, "critical": true, "negative": false}]'


def read_points(row: Row, task: Task) -> tuple[Point, ...] | None:
    """One point a line, or a JSON list of texts or objects. None if the cell is blank."""
    cell = row[COLUMN]
    if is_absent(cell):
        return None
    listed = structure(cell)
    if listed is None and not "".join(cell[:40].split()).startswith(("[{", '["', "{")):
        listed = [line for line in cell.split("\n") if line.strip()]
    if not isinstance(listed, list):
        raise row.refuse(COLUMN, f"this is not a valid JSON list. Write one point a line, or as in {_EXAMPLE}.")
    return tuple(dict.fromkeys(_point(row, task, written) for written in listed))


def _point(row: Row, task: Task, written: object) -> Point:
    parts = {fold(key): value for key, value in written.items()} if isinstance(written, dict) else {"text": written}
    parts = {key: trim(value) if isinstance(value, str) else value for key, value in parts.items() if value is not None}
    texts = [field.slug for field in task.field_list if field.is_text]
    owners = [slug for slug in texts if "field" not in parts or fold(slug) == fold(str(parts["field"]))]
    if len(owners) != 1:
        raise row.refuse(COLUMN, f'each point needs a "field", one of {", ".join(texts)}. Write them as a JSON list.')
    try:
        return Point.model_validate(parts | {"field": owners[0]})
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"a point's “{fault['loc'][0]}” cannot be used ({fault['msg'].lower()}). Write them as in {_EXAMPLE}."
        raise row.refuse(COLUMN, cause) from None
