"""How a caller says which part of an image is meant."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Point: TypeAlias = tuple[float, float]
"""(x, y): the column and the row, from 0, in the picture that Casekin shows."""

Segmenter: TypeAlias = Literal["default", "fuzzy-connectedness", "normalised-cuts"]


@dataclass(frozen=True, kw_only=True)
class Prompt:
    """A region drawn on one slice.

    A polygon, or a box with no `segmenter`, is the region itself. A point or strokes, and a box
    with a `segmenter`, tell a segmenter where to look.
    """

    box: tuple[float, float, float, float] | None = None
    """x0, y0, x1, y1; it includes x0 and y0 and excludes x1 and y1."""
    polygon: tuple[Point, ...] = ()
    point: Point | None = None
    strokes: tuple[tuple[Point, ...], ...] = ()
    background_strokes: tuple[tuple[Point, ...], ...] = ()
    segmenter: Segmenter | None = None


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What may go with an image, wherever one is sent."""

    prompt: Prompt | None = None
    spacing_mm: tuple[float, float] | None = None
    """Between rows and between columns. It overrides the file's."""
    slice: int | None = None
    frame: int | None = None
    """The volume to take from 4-D data, or from a series that holds several."""
    regions: tuple[str, ...] = ()
    """Label values or segment names; none means all that the mask holds."""
