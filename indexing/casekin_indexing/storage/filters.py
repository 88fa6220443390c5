"""Filters on labels and metadata, such as `{"label": "glioma", "age": {"gte": 40}}`, as SQL."""

import hashlib
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import sqlalchemy as sa

from casekin_indexing.errors import CasekinError
from casekin_indexing.storage.tables import cases, facts

Value: TypeAlias = str | float | int | bool
Condition: TypeAlias = sa.ColumnElement[bool]

_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_OPERATORS = ("eq", "ne", "in", "not_in", *_ORDERINGS)
_SIZES = ("area_mm2", "volume_ml")
_MAX_FIELDS = 32
_MAX_CHOICES = 500
_INDEXED_LENGTH = 400  # PostgreSQL refuses an index entry of more than about 2,700 bytes.


def fact_rows(
    collection_id: int, case_id: int, metadata: Mapping[str, Value]
) -> list[dict[str, Any]]:
    owner = {"collection_id": collection_id, "case_id": case_id}
    return [
        {**owner, "name": name, "text": as_text(value), "number": _number(value)}
        for name, value in metadata.items()
    ]


def as_text(value: Value) -> str:
    """The form in which values are compared: 4, 4.0 and "4" are equal, and so are "M" and "m"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).strip().casefold()
    if len(text) > _INDEXED_LENGTH:
        return text[:_INDEXED_LENGTH] + hashlib.sha256(text.encode()).hexdigest()
    return text


def metadata_fields(connection: sa.Connection, collection_id: int) -> list[str]:
    """Stepping from name to name reads one index entry for each, however many cases there are."""
    names: list[str] = []
    first = sa.select(sa.func.min(facts.c.name)).where(facts.c.collection_id == collection_id)
    while name := connection.scalar(first.where(facts.c.name > (names[-1] if names else ""))):
        names.append(name)
    return names


def filter_condition(
    connection: sa.Connection,
    collection_id: int,
    wanted: Mapping[str, Any],
    label_key: Callable[[str], str],
) -> Condition:
    """A condition on `cases` that holds where every field passes all of its tests."""
    if len(wanted) > _MAX_FIELDS:
        raise _invalid(f"it names more than {_MAX_FIELDS} fields")
    stored = metadata_fields(connection, collection_id)
    sizes = [name for name in _SIZES if name not in stored]  # A manifest's own column prevails.
    fields = ["id", "label", *stored, *sizes]
    conditions: list[Condition] = []
    for name, tests in wanted.items():
        if name not in fields:
            message = f"No case has a field {name!r}. The fields are: {', '.join(fields)}."
            raise CasekinError("unknown_field", message, choices=tuple(fields))
        if not isinstance(tests, dict):
            tests = {"in" if isinstance(tests, list) else "eq": tests}
        for test, operand in tests.items():
            if test not in _OPERATORS:
                raise _invalid(f"{test!r} is not one of {', '.join(_OPERATORS)}")
            if name in sizes:
                conditions.append(_sized(name, test, operand))
            elif test in _ORDERINGS:
                conditions.append(_ordered(collection_id, name, test, operand))
            else:
                choices = operand if isinstance(operand, list) else [operand]
                among = _among(collection_id, name, choices, label_key)
                conditions.append(among if test in ("eq", "in") else ~among)
    return sa.and_(sa.true(), *conditions)


def _among(
    collection_id: int, name: str, choices: list[Any], label_key: Callable[[str], str]
) -> Condition:
    """Null among the choices stands for cases without the field."""
    if len(choices) > _MAX_CHOICES:
        raise _invalid(f"{name!r} has more than {_MAX_CHOICES} choices")
    values = [_scalar(name, choice) for choice in choices if choice is not None]
    present: Condition
    matches: Condition
    if name == "id":
        return cases.c.name.in_([str(value) for value in values])
    if name == "label":
        present = cases.c.label_key.is_not(None)
        matches = present & cases.c.label_key.in_([label_key(str(value)) for value in values])
    else:
        present = _having(collection_id, name, sa.true())
        matches = _having(collection_id, name, facts.c.text.in_([as_text(v) for v in values]))
    return matches | ~present if None in choices else matches


def _ordered(collection_id: int, name: str, test: str, operand: Any) -> Condition:
    if name in ("id", "label"):
        raise _invalid(f"{name!r} has no order, so {test!r} does not apply to it")
    number = _number(_scalar(name, operand))
    # Text is compared as text, which orders ISO dates.
    column, bound = (facts.c.text, as_text(operand)) if number is None else (facts.c.number, number)
    return _having(collection_id, name, _ORDERINGS[test](column, bound))


def _sized(name: str, test: str, operand: Any) -> Condition:
    """A region without a size in millimetres passes no test."""
    if test not in _ORDERINGS or (bound := _number(_scalar(name, operand))) is None:
        raise _invalid(f"{name!r} is compared with a number, by {', '.join(_ORDERINGS)}")
    passes: Condition = _ORDERINGS[test](cases.c.region[name].as_float(), bound)
    return passes


def _having(collection_id: int, name: str, condition: Condition) -> Condition:
    owners = sa.select(facts.c.case_id).where(facts.c.collection_id == collection_id)
    return cases.c.id.in_(owners.where(facts.c.name == name, condition))


def _scalar(name: str, value: Any) -> Value:
    if isinstance(value, float | int) or (isinstance(value, str) and value.isprintable()):
        return value
    raise _invalid(f"{name!r} must be compared with plain text or a number, not {value!r}")


def _number(value: Value) -> float | None:
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _invalid(reason: str) -> CasekinError:
    return CasekinError("invalid_filter", f"The filter cannot be used: {reason}.")
