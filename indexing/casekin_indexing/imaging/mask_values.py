"""What a mask's values stand for: labels, one region with a soft edge, or no outline at all."""

from collections.abc import Iterable, Mapping

import cv2
import numpy as np

from casekin_indexing import limits
from casekin_indexing.arrays import Array, Floats
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.drawing import Layer, Patch, Segment, marked_where

_FEW_VALUES = 16
_FULL_SCALES = (255, 65535)
_SOLID = 0.25
_WIDEST_EDGE = np.ones((21, 21), np.uint8)
_WHITE = 0xFFFFFF
_DRAWN = 1 << 24  # Keeps black apart from the background.


def not_a_mask() -> CasekinError:
    message = (
        "The mask looks like a picture, not an outline on a background of 0. "
        "If the image and the mask are swapped, exchange them."
    )
    return CasekinError("not_a_mask", message)


def patches_of(planes: Iterable[Array]) -> dict[int, Patch]:
    found = (Patch.around(_compact(plane)) for plane in planes)
    return {number: patch for number, patch in enumerate(found) if patch}


def layer_of(patches: Mapping[int, Patch], *, lossy: bool = False) -> Layer:
    """The regions in grey values. A soft edge, such as a lossy file's, is cut at half range."""
    if not patches:
        return Layer({}, {})
    sample = max((patch.values for patch in patches.values()), key=lambda box: box.sum(dtype=float))
    if lossy or not _holds_labels(sample):
        if len(np.unique(sample)) > _FEW_VALUES and not _has_soft_edge(sample):
            raise not_a_mask()
        peak = max(patch.values.max() for patch in patches.values())
        cut = marked_where(patches, lambda values: values >= peak / 2)
        return Layer(cut, {1: Segment(f"{peak:g}")})
    values: set[float] = set()
    for patch in patches.values():
        values.update(_distinct(patch.values).tolist())
        require_few_regions(len(values))
    return Layer(patches, {value: Segment(_name_of(value)) for value in sorted(values)})


def layer_of_colours(planes: Iterable[Array], *, lossy: bool = False) -> Layer:
    """The regions in (row, column, channel) planes: one for each colour that is not background."""
    patches, coloured = {}, False
    for number, plane in enumerate(planes):
        values, packed = _colour_values(plane, lossy)
        coloured |= packed
        if patch := Patch.around(values):
            patches[number] = patch
    if not coloured:
        return layer_of(patches, lossy=lossy)
    codes = {code for patch in patches.values() for code in _distinct(patch.values).tolist()}
    return Layer(patches, {code: Segment(f"#{code & _WHITE:06x}") for code in sorted(codes)})


def require_few_regions(count: int) -> None:
    advice = "Keep only the regions that are cases."
    limits.require_within(count, limits.MAX_REGIONS, "regions in a mask", advice)


def _compact(plane: Array) -> Array:
    """Labels are often saved as 64-bit floats, with NaN for nothing."""
    if plane.itemsize == 1:
        return plane
    if plane.dtype.kind == "f":
        plane = np.where(np.isfinite(plane), plane, 0)
    small = plane.clip(0, 255).astype(np.uint8)
    return small if np.array_equal(small, plane) else plane


def _name_of(value: float) -> str:
    return str(int(value)) if value % 1 == 0 else f"{value:g}"


def _distinct(values: Array) -> Array:
    marked = values[values != 0]
    return marked[:1] if (marked == marked[:1]).all() else np.unique(marked)


def _solidity(values: Array) -> tuple[Array, Floats]:
    """The non-zero values, and the share of each one's pixels that match two neighbours."""
    framed = np.pad(values, ((0, 1), (0, 1)))
    marked = values != 0
    solid = ((values == framed[1:, :-1]) & (values == framed[:-1, 1:]))[marked]
    distinct, which, counts = np.unique(values[marked], return_inverse=True, return_counts=True)
    return distinct, np.bincount(which, solid) / counts


def _holds_labels(sample: Array) -> bool:
    """Labels fill patches, while each value of an edge or a picture is scattered."""
    if len(_distinct(sample)) == 1:
        return True
    values, solidity = _solidity(sample)
    if len(values) > _FEW_VALUES:
        return bool(np.median(solidity) >= 2 * _SOLID)
    counted = not (values % 1).any() and values[-1] not in _FULL_SCALES
    return bool(counted or solidity[:-1].max() >= _SOLID)


def _has_soft_edge(sample: Array) -> bool:
    """Whether there is a plateau, and the values short of it lie on a slope down to nothing."""
    if sample.max() <= 0 or sample.min() < -0.25 * sample.max():
        return False
    level = np.pad(sample.astype(np.float32) / np.float32(sample.max()), 1)
    if np.count_nonzero(level > 0.9) < 0.3 * np.count_nonzero(level > 0.5):
        return False
    steep = cv2.morphologyEx(level, cv2.MORPH_GRADIENT, _WIDEST_EDGE) > 0.5
    between = steep[(level > 0.1) & (level < 0.8)]
    return bool(between.sum() >= 0.9 * between.size)


def _colour_values(plane: Array, lossy: bool) -> tuple[Array, bool]:
    """Grey levels, or else packed colours, and whether it is the latter."""
    colours = plane[..., : 3 if plane.shape[2] >= 3 else 1]
    drawn = None
    if plane.shape[2] in (2, 4) and (alpha := plane[..., -1]).min() < alpha.max():
        drawn = alpha >= alpha.max() / 2
    if drawn is None and (colours == colours[..., :1]).all():
        return colours[..., 0], False
    if lossy or plane.dtype != np.uint8 or (drawn is None and _fades_to_black(colours)):
        return colours.max(axis=2) if drawn is None else drawn, False
    red, green, blue = (colours[..., i % colours.shape[2]].astype(np.int32) for i in range(3))
    codes = red << 16 | green << 8 | blue
    if drawn is not None:
        # On transparency black is a colour like any other, unless it fills the frame.
        codes = np.where(drawn, codes if drawn[[0, -1]].mean() > 0.5 else codes | _DRAWN, 0)
    elif codes.all() and (codes == _WHITE).mean() > 0.5:
        return _without_blends(np.where(codes == _WHITE, 0, codes | _DRAWN), _WHITE), True
    return _without_blends(codes, None if drawn is not None else 0), True


def _fades_to_black(colours: Array) -> bool:
    """Whether there are many shades, all of one colour."""
    marked = colours[colours.any(axis=2)].astype(np.float32)
    levels = marked.max(axis=1)
    if len(np.unique(levels)) <= _FEW_VALUES:
        return False
    hue = marked[levels.argmax()] / levels.max()
    return bool(np.abs(marked - levels[:, None] * hue).max() <= 2)


def _without_blends(codes: Array, background: int | None) -> Array:
    """Give each pixel of an anti-aliased edge the nearest colour that was drawn with."""
    if len(_distinct(codes)) <= 1:
        return codes
    distinct, solidity = _solidity(codes)
    pens = distinct[solidity >= min(_SOLID, solidity.max())]
    if len(pens) > limits.MAX_REGIONS or len(distinct) > 4096:
        raise not_a_mask()
    marked = codes != 0
    if len(distinct) > _FEW_VALUES and np.isin(codes[marked], pens).mean() < 0.4:
        raise not_a_mask()
    choices = pens if background is None else np.append(pens, background)
    shifts = np.array([16, 8, 0])
    gaps = (distinct[:, None, None] >> shifts & 255) - (choices[:, None] >> shifts & 255)
    nearest = np.append(pens, 0)[np.square(gaps).sum(axis=2).argmin(axis=1)]
    snapped = np.zeros_like(codes)
    snapped[marked] = nearest[np.searchsorted(distinct, codes[marked])]
    return snapped
