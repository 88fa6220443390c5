"""Slices and masks as 8-bit pictures for people to look at."""

import io
from typing import Literal

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.imaging.raster import SHOWN_KEY
from casekin_indexing.imaging.region import bounding_box, centred

_OUTLINE_RGB = (255, 200, 0)
_SAMPLED_SIDE = 256
_CROP_MARGIN = 16


def robust_window(pixels: Array) -> tuple[float, float]:
    """The values to show as black and white, unmoved by padding or by a few extreme pixels."""
    if pixels.dtype == np.uint8 and pixels.max() >= 128:
        return 0.0, 255.0  # It was windowed when it was exported.
    stride = max(1, max(pixels.shape) // _SAMPLED_SIDE)
    for values in (pixels[::stride, ::stride], pixels):
        if (real := values[np.isfinite(values)]).size:
            low, high = np.percentile(real, (0.5, 99.5) if values is not pixels else (0, 100))
            if low < high:
                return float(low), float(high)
    level = float(real[0]) if real.size else 0.0
    return level, level + 1


def render(
    pixels: Array,
    *,
    mask: Mask | None = None,
    outline: bool = True,
    window: tuple[float, float] | None = None,
    crop: bool = False,
    max_side: int | None = None,
    encoding: Literal["png", "jpeg"] = "png",
) -> bytes:
    """A slice, with the mask's outline just outside the region so that it hides none of it.

    `window` is the values for black and white. `crop` keeps a square about the region and enlarges
    it to `max_side`; a whole slice is only ever shrunk.
    """
    low, high = window or robust_window(pixels)
    if crop and mask is not None:
        box = _square_about(mask)
        pixels, mask = pixels[box], mask[box]
    levels = (pixels.astype(np.float32) - low) * (255 / ((high - low) or 1))
    picture: Array = np.nan_to_num(levels, copy=False).clip(0, 255).round().astype(np.uint8)
    scale = max_side / max(picture.shape) if max_side else 1
    if scale < 1 or (crop and scale > 1):
        size = [max(1, round(side * scale)) for side in picture.shape[::-1]]
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        picture = cv2.resize(picture, size, interpolation=method)
        if mask is not None:
            cover = cv2.resize(mask.astype(np.float32), size, interpolation=method)
            mask = cover >= cover.max() / 2
    if outline and mask is not None and not mask.all():
        width = 2 * max(1, max(mask.shape) // 600) + 1
        grown = cv2.dilate(mask.astype(np.uint8), np.ones((width, width), np.uint8))
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
        picture[(grown > 0) & ~mask] = _OUTLINE_RGB
    out = io.BytesIO()
    Image.fromarray(picture).save(out, encoding, quality=90, subsampling=0, compress_level=1)
    return out.getvalue()


def mask_png(mask: Mask) -> bytes:
    """White on black. Sent back as a mask, it lands where it was shown."""
    text = PngInfo()
    text.add_text(SHOWN_KEY, "1")
    out = io.BytesIO()
    Image.fromarray(mask.astype(np.uint8) * 255).save(out, "png", pnginfo=text)
    return out.getvalue()


def _square_about(mask: Mask) -> tuple[slice, ...]:
    spans = bounding_box(np.ascontiguousarray(mask))
    side = 3 * max(span.stop - span.start for span in spans) // 2 + 2 * _CROP_MARGIN
    return tuple(centred(span, size, side) for span, size in zip(spans, mask.shape, strict=True))
