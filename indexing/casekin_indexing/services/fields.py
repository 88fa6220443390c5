"""What a case's id, label and metadata may be."""

import json
import math
import re
from collections.abc import Mapping

from casekin_indexing.errors import CasekinError
from casekin_indexing.storage.filters import Value

MAX_NAME_LENGTH = 200
MAX_VALUE_LENGTH = 4000
MAX_METADATA_FIELDS = 256

_NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_NOT_STORABLE = re.compile(r"[\x00\ud800-\udfff]")


def checked_name(text: str | None, what: str) -> str | None:
    """An id, a label or a field's name, without spaces around it. None if it is blank."""
    name = (text or "").strip()
    if len(name) > MAX_NAME_LENGTH:
        raise _invalid(f"The {what} has {len(name):,} characters; the limit is {MAX_NAME_LENGTH}.")
    if _NOT_IN_A_NAME.search(name):
        raise _invalid(f"The {what} {json.dumps(name)} holds a control character. Remove it.")
    return name or None


def checked_id(text: str | None) -> str | None:
    name = checked_name(text, "id")
    if name in (".", ".."):
        raise _invalid(f"{name!r} cannot be an id, because no URL can name it.")
    return name


def checked_label(text: str | None) -> str | None:
    return checked_name(" ".join((text or "").split()), "label")


def checked_metadata(metadata: Mapping[str, object]) -> dict[str, Value]:
    """Without the fields whose value is null."""
    if len(metadata) > MAX_METADATA_FIELDS:
        raise _invalid(f"A case may have {MAX_METADATA_FIELDS} fields, not {len(metadata):,}.")
    checked: dict[str, Value] = {}
    for written, value in metadata.items():
        name = checked_name(written, "field name")
        if name is None or name.casefold() in ("id", "label", "patient"):
            raise _invalid(f"{written!r} cannot be the name of a metadata field.")
        if isinstance(value, str) and (
            len(value) > MAX_VALUE_LENGTH or _NOT_STORABLE.search(value)
        ):
            raise _invalid(f"{name!r} must be text of at most {MAX_VALUE_LENGTH:,} characters.")
        if isinstance(value, int | float) and not (abs(value) < 1e300 and math.isfinite(value)):
            raise _invalid(f"{name!r} must be a finite number.")
        if isinstance(value, str | int | float):
            checked[name] = value
        elif value is not None:
            raise _invalid(f"{name!r} must be text, a number, true or false.")
    return checked


def _invalid(message: str) -> CasekinError:
    return CasekinError("invalid_field", message)
