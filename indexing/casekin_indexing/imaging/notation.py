"""A selection written as text, as it is in a manifest's cells and a form's fields."""

import math
import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from typing import cast, get_args

from pydantic import ConfigDict, TypeAdapter, ValidationError

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.selection import Point, Prompt, Segmenter, Selection

FIELDS = ("spacing_mm", "slice", "frame", "region", "box", "polygon", "point", "segmenter")

_STROKES = ("strokes", "background_strokes")
_EXPECTED = {
    **dict.fromkeys(_STROKES, "lists of points, as [[[x,y],[x,y]],[[x,y]]]"),
    "spacing_mm": "one size above 0, or two (rows, columns) such as 0.5 x 0.7",
    "slice": "a whole number from 0",
    "frame": "a whole number from 0",
    "box": "x0,y0,x1,y1",
    "polygon": "three or more points, as x,y x,y x,y",
    "point": "x,y",
    "segmenter": f"one of {', '.join(get_args(Segmenter))}",
}


def parse_selection(fields: Mapping[str, str]) -> Selection:
    """Blank and absent fields alike are not set."""
    given = {name: text for name in (*FIELDS, *_STROKES) if (text := fields.get(name, "").strip())}
    return Selection(
        prompt=_prompt(given),
        spacing_mm=parse_spacing(given["spacing_mm"]) if "spacing_mm" in given else None,
        slice=_index("slice", given),
        frame=_index("frame", given),
        regions=(given["region"],) if "region" in given else (),
    )


def parse_spacing(text: str) -> tuple[float, float]:
    """Without a full stop, a comma is a decimal one: `0,5` is half a millimetre."""
    text = unicodedata.normalize("NFKC", text)
    plain = re.sub(r"mm|[x×\\]", " ", text.lower())
    sizes = _numbers("spacing_mm", plain if "." in text else re.sub(r",(?=\d)", ".", plain), text)
    if len(sizes) not in (1, 2) or min(sizes) <= 0:
        raise _invalid("spacing_mm", text)
    return sizes[0], sizes[-1]


def _prompt(given: Mapping[str, str]) -> Prompt | None:
    box, polygon, point = (_points(name, given) for name in ("box", "polygon", "point"))
    segmenter = given.get("segmenter", "").lower() or None
    if segmenter not in (None, *get_args(Segmenter)):
        raise _invalid("segmenter", given["segmenter"])
    strokes, background_strokes = (_strokes(name, given) for name in _STROKES)
    if not (box or polygon or point or strokes or background_strokes):
        return None
    return Prompt(
        box=(*box[0], *box[1]) if box else None,
        polygon=polygon,
        point=point[0] if point else None,
        strokes=strokes,
        background_strokes=background_strokes,
        segmenter=cast(Segmenter | None, segmenter),
    )


def _points(name: str, given: Mapping[str, str]) -> tuple[Point, ...]:
    if name not in given:
        return ()
    numbers = _numbers(name, given[name], given[name])
    count = {"box": 4, "point": 2}.get(name, max(6, len(numbers) // 2 * 2))
    if len(numbers) != count:
        raise _invalid(name, given[name])
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))


def _strokes(name: str, given: Mapping[str, str]) -> tuple[tuple[Point, ...], ...]:
    if name not in given:
        return ()
    try:
        return _stroke_parser().validate_json(given[name])
    except ValidationError:
        raise _invalid(name, given[name]) from None


@cache
def _stroke_parser() -> TypeAdapter[tuple[tuple[Point, ...], ...]]:
    return TypeAdapter(tuple[tuple[Point, ...], ...], config=ConfigDict(allow_inf_nan=False))


def _index(name: str, given: Mapping[str, str]) -> int | None:
    if name not in given:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})(?:[.,]0+)?", given[name])):
        raise _invalid(name, given[name])
    return int(match[1])


def _numbers(name: str, text: str, written: str) -> list[float]:
    try:
        numbers = [float(word) for word in re.findall(r"[^\s,;()\[\]]+", text)]
    except ValueError:
        raise _invalid(name, written) from None
    if not all(map(math.isfinite, numbers)):
        raise _invalid(name, written)
    return numbers


def _invalid(name: str, text: str) -> CasekinError:
    message = f"Expected `{name}` to be {_EXPECTED[name]}, not {text[:60]!r}."
    return CasekinError(f"invalid_{name.removesuffix('_mm')}", message)
