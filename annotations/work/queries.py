"""Queries that are turned into SQL once, for the screens that people go through all day.

Django takes several times longer to build and compile a query than the database takes to answer it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any, NoReturn, TypeVar, TypeVarTuple
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model, QuerySet
from django.db.models.sql.compiler import SQLCompiler
from django.db.transaction import TransactionManagementError

Row = TypeVar("Row")
Values = TypeVarTuple("Values")

_MOST_KEPT = 2000
# Each length of a list needs SQL of its own.
_LONGEST_LIST = 50
# No real id, lot or moment comes near these.
_ODD_NUMBER, _ODD_MOMENT = 2**62, datetime(9000, 1, 1, tzinfo=UTC)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d \d\d:")


@dataclass(frozen=True)
class _Statement:
    queryset: QuerySet[Any, Any]
    compiler: SQLCompiler
    sql: str
    parameters: Sequence[object]
    blanks: dict[int, int]
    """By a parameter's position, that of the value which fills it."""


_statements: dict[object, _Statement] = {}


def fetch(build: Callable[[*Values], QuerySet[Any, Row]], *values: *Values) -> list[Row]:
    """`list(build(*values))`, with the SQL kept from the last time.

    The values are integers, strings, UUIDs, moments or lists of these. `build` is given stand-ins for them, so it must
    only pass them to filters. Whatever it decides by, it takes from its closure, each state of which gets its own SQL.
    It cannot ask the database or the clock.
    """
    if any(isinstance(value, list) and len(value) > _LONGEST_LIST for value in values):
        return list(build(*values))
    database = connections["default"]
    closure = [cell.cell_contents for cell in build.__closure__ or ()]
    shapes = (tuple(map(type, value)) if isinstance(value, list) else type(value) for value in values)
    key = (build.__globals__["__name__"], build.__code__, database.vendor, _state_of(closure), *shapes)
    if (statement := _statements.get(key)) is None:
        try:
            statement = _compile(build, values, database)
        except EmptyResultSet:
            return []
        if len(_statements) >= _MOST_KEPT:
            _statements.clear()
        _statements[key] = statement
    return _execute(statement, _parameters(values, database), database)


def fetch_first(build: Callable[[*Values], QuerySet[Any, Row]], *values: *Values) -> Row | None:
    """As `fetch`, for a query that gives one row at most."""
    return next(iter(fetch(build, *values)), None)


def _compile(build: Callable[..., QuerySet[Any, Any]], values: Sequence[object], db: BaseDatabaseWrapper) -> _Statement:
    numbers = count(1)
    stand_ins = [_stand_in(value, numbers) for value in values]
    with db.execute_wrapper(_refuse_query):
        queryset = build(*stand_ins)
    compiler = queryset.query.get_compiler(db.alias)
    sql, parameters = compiler.as_sql()
    wanted = _parameters(stand_ins, db)
    blanks = {n: wanted.index(each) for n, each in enumerate(parameters) if each in wanted}
    if len(set(blanks.values())) < len(wanted):
        raise TypeError("A value did not reach the query as it was given.")
    if any(_MOMENT.match(str(each)) for n, each in enumerate(parameters) if n not in blanks):
        raise TypeError("A moment would be kept with the query. Pass it as a value.")
    return _Statement(queryset, compiler, sql, parameters, blanks)


def _execute(statement: _Statement, given: Sequence[object], database: BaseDatabaseWrapper) -> list[Any]:
    """Django runs the SQL and makes the rows, through a compiler that has its answer ready."""
    if statement.queryset.query.select_for_update and not database.in_atomic_block:
        raise TransactionManagementError("A row can only be locked inside a transaction.")
    parameters = list(statement.parameters)
    for position, value in statement.blanks.items():
        parameters[position] = given[value]
    compiler, queryset = copy(statement.compiler), statement.queryset.all()
    vars(compiler).update(connection=database, as_sql=lambda: (statement.sql, parameters))
    vars(queryset.query).update(get_compiler=lambda *_, **__: compiler)
    return list(queryset)


def _state_of(captured: object) -> object:
    """A row counts with all its own columns, so that a change of a study's settings is a change of the query."""
    if isinstance(captured, Model):
        return type(captured), repr([getattr(captured, field.attname) for field in captured._meta.concrete_fields])
    if isinstance(captured, list | tuple):
        return tuple(map(_state_of, captured))
    if isinstance(captured, str | int | float | None):
        return type(captured), captured
    raise TypeError(f"A kept query cannot depend on a {type(captured).__name__}.")


def _stand_in(value: object, numbers: Iterator[int]) -> object:
    if isinstance(value, list):
        return [_stand_in(each, numbers) for each in value]
    n = next(numbers)
    odd = {int: _ODD_NUMBER + n, str: f"stand-in {n}", UUID: UUID(int=n), datetime: _ODD_MOMENT + timedelta(seconds=n)}
    if type(value) not in odd:
        raise TypeError(f"A kept query cannot be given a {type(value).__name__}.")
    return odd[type(value)]


def _parameters(values: Sequence[object], database: BaseDatabaseWrapper) -> list[object]:
    """The values in one flat list, as the database's driver takes them."""
    flat: list[object] = []
    for value in values:
        if isinstance(value, list):
            flat += _parameters(value, database)
        elif isinstance(value, datetime):
            flat.append(database.ops.adapt_datetimefield_value(value))
        elif isinstance(value, UUID) and not database.features.has_native_uuid_field:
            flat.append(value.hex)
        else:
            flat.append(value)
    return flat


def _refuse_query(*_: object) -> NoReturn:
    raise TypeError("A kept query cannot depend on the answer to another. Ask that first.")
