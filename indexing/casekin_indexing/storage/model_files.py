"""Fitted things as `.npz` files with a JSON manifest. Nothing in them is pickled or names code."""

import dataclasses
import io
import json
import types
from collections.abc import Mapping
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

from casekin_indexing.arrays import Array
from casekin_indexing.storage.blobs import Blobs, collection_prefix, digest

T = TypeVar("T")
_ARRAY = "$array"


def fitted_prefix(collection_id: int) -> str:
    return f"{collection_prefix(collection_id)}/fitted"


def save(blobs: Blobs, collection_id: int, value: object) -> str:
    """Store a model or a vocabulary, and return its key."""
    data = dump(value)
    key = f"{fitted_prefix(collection_id)}/{digest(data)}.npz"
    blobs.put({key: data})
    return key


def dump(value: object) -> bytes:
    arrays: dict[str, Any] = {}
    manifest = json.dumps(_flatten(value, arrays)).encode()
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, manifest=np.frombuffer(manifest, np.uint8), **arrays)
    return file.getvalue()


def load(data: bytes) -> Any:
    """What was dumped, with dicts for its dataclasses and lists for its tuples."""
    with np.load(io.BytesIO(data), allow_pickle=False) as file:
        return json.loads(
            file["manifest"].tobytes(),
            object_hook=lambda node: file[node[_ARRAY]] if _ARRAY in node else node,
        )


def rebuild(kind: type[T], plain: Any) -> T:
    """Turn what `load` gave into the dataclass `kind`, going by its annotations."""
    return cast(T, _rebuild(kind, plain))


def _flatten(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {_ARRAY: name}
    if isinstance(value, np.generic):
        return value.item()
    if dataclasses.is_dataclass(value):
        value = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    if isinstance(value, Mapping):
        return {name: _flatten(item, arrays) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [_flatten(item, arrays) for item in value]
    return value


def _rebuild(kind: Any, plain: Any) -> Any:
    if not isinstance(plain, dict | list):
        return plain
    parts = get_args(kind)
    if get_origin(kind) in (Union, types.UnionType):
        return _rebuild(next(part for part in parts if part is not type(None)), plain)
    if isinstance(plain, list):
        if get_origin(kind) is not tuple or parts[-1] is Ellipsis:
            parts = (parts[0] if parts else Any,) * len(plain)
        return tuple(_rebuild(part, item) for part, item in zip(parts, plain, strict=True))
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _rebuild(hints[name], item) for name, item in plain.items()})
    return {name: _rebuild(parts[1] if parts else Any, item) for name, item in plain.items()}
