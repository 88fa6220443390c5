"""A section brought onto a model's working grid, which is what descriptors see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from casekin_indexing.arrays import Array, Floats, Mask
from casekin_indexing.imaging.lesion import Section

# These two bound the cost of every descriptor, whatever the size of the image.
MAX_REGION_SIDE = 320
MAX_CONTEXT_SIDE = 768


@dataclass(frozen=True, kw_only=True)
class Region:
    """A slice of finite float32 values and a mask of the same shape that is never empty."""

    pixels: Floats
    mask: Mask
    calibrated: bool = False
    shrink: float = 1.0
    """Grid pixels across one of these pixels: above 1 if the region was shrunk to the budget."""
    values: Mapping[str, float] = field(default_factory=dict)
    """The case's numeric metadata."""

    @cached_property
    def bounds(self) -> tuple[slice, slice]:
        """The rows and columns of the mask's bounding box."""
        return bounding_box(self.mask)


def bounding_box(mask: Mask) -> tuple[slice, slice]:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(y, y + height), slice(x, x + width)


def on_grid(
    section: Section,
    *,
    zoom: float = 1.0,
    calibrated: bool = False,
    values: Mapping[str, float] | None = None,
) -> Region:
    """Resample by `zoom`, the section's spacing over the grid's, within the budget."""
    bounds = bounding_box(section.mask)
    longest = max(span.stop - span.start for span in bounds)
    scale = min(zoom, MAX_REGION_SIDE / longest)
    rows, columns = (
        centred(span, size, MAX_CONTEXT_SIDE / scale)
        for span, size in zip(bounds, section.mask.shape, strict=True)
    )
    pixels = without_padding(section.pixels[rows, columns])
    mask = np.ascontiguousarray(section.mask[rows, columns])
    height, width = (max(1, round(side * scale)) for side in mask.shape)
    if (height, width) != mask.shape:
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        pixels = cv2.resize(pixels, (width, height), interpolation=method)
        cover = cv2.resize(mask.astype(np.float32), (width, height), interpolation=method)
        mask = cover >= cover.max() / 2  # Relative, so that a speck survives shrinking.
    return Region(
        pixels=pixels, mask=mask, calibrated=calibrated, shrink=zoom / scale, values=values or {}
    )


def centred(span: slice, size: int, reach: float) -> slice:
    """At most `reach` pixels of an axis, centred on `span` as far as the image allows."""
    length = min(size, max(round(reach), span.stop - span.start))
    start = min(max(0, (span.start + span.stop - length) // 2), size - length)
    return slice(start, start + length)


def without_padding(pixels: Array) -> Array:
    values = pixels.astype(np.float32)
    if pixels.dtype.kind == "f" and not (real := np.isfinite(values)).all():
        values[~real] = values[real].min() if real.any() else 0
    return values
