"""A picture of which stretches of two outlines make them differ under time warping."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from casekin_indexing.arrays import Array, Floats, Mask
from casekin_indexing.descriptors.spokes import bearing, spoke_ends, spoke_series
from casekin_indexing.imaging.lesion import Section
from casekin_indexing.imaging.outline import rings
from casekin_indexing.imaging.region import MAX_REGION_SIDE, bounding_box, on_grid
from casekin_indexing.retrieval.dtw import TimeWarping
from casekin_indexing.retrieval.warping import warping_path

_PANEL, _MARGIN, _LEGEND = 480, 40, 72
_BACKGROUND, _TEXT = (16, 19, 24), (200, 206, 214)
# From alike to unlike it grows brighter as well as warmer, so it reads without colour vision.
_RAMP = np.array([(84, 108, 140), (232, 96, 56), (255, 226, 110)])
# The scale reaches at least this share of a mean spoke, or near twins would look far apart.
_LEAST_SCALE = 0.25


@dataclass(frozen=True)
class _Shape:
    box: Mask
    gaps: Floats
    """For each spoke, how much its length differs from those that it was matched with."""


def outline_difference(first: Mask, second: Mask) -> bytes:
    """A PNG of two non-empty masks of one pixel size, left and right, at one scale."""
    longest = max(span.stop - span.start for m in (first, second) for span in bounding_box(m))
    zoom = min(1, MAX_REGION_SIDE / longest)
    regions = [on_grid(Section(0, m.view(np.uint8), m), zoom=zoom) for m in (first, second)]
    boxes = [region.mask[region.bounds] for region in regions]
    a, b = (spoke_series(box) / zoom for box in boxes)
    path = warping_path(a, b, TimeWarping().band)
    costs = np.abs(a[path[:, 0]] - b[path[:, 1]])
    shapes = [
        _Shape(box, np.bincount(spokes, costs) / np.bincount(spokes))
        for box, spokes in zip(boxes, path.T, strict=True)
    ]
    scale = max(*(shape.gaps.max() for shape in shapes), _LEAST_SCALE * np.append(a, b).mean())
    magnify = (_PANEL - 2 * _MARGIN) / max(max(box.shape) for box in boxes)
    height = round(magnify * max(len(box) for box in boxes)) + 2 * _MARGIN

    picture = Image.new("RGB", (2 * _PANEL, height + _LEGEND), _BACKGROUND)
    for place, shape in enumerate(shapes):
        picture.paste(Image.fromarray(_panel(shape, scale, magnify, height)), (place * _PANEL, 0))
    _add_legend(picture, scale)
    encoded = io.BytesIO()
    picture.save(encoded, "PNG", compress_level=1)
    return encoded.getvalue()


def _panel(shape: _Shape, scale: float, magnify: float, height: int) -> Array:
    """The outline, and more faintly the inside, in the colour of the spoke through each point."""
    rows, columns = shape.box.shape
    hub = np.array([_PANEL / 2, height - _MARGIN])
    hub_in_box = np.array([columns / 2, rows]) - 0.5
    # OpenCV takes fractions of a pixel as whole sixteenths.
    outlines = [
        np.rint(16 * (hub + magnify * (ring - hub_in_box))).astype(np.int32)
        for ring in rings(shape.box)
    ]
    opacity = np.zeros((height, _PANEL), np.uint8)
    cv2.fillPoly(opacity, outlines, (70,), cv2.LINE_AA, shift=4)
    cv2.polylines(opacity, outlines, True, (255,), 3, cv2.LINE_AA, shift=4)
    y, x = np.nonzero(opacity)
    spokes = bearing(*spoke_ends(rows, columns))
    # Warping may match a whole stretch with one spoke, which would be too thin to see.
    widened = cv2.dilate(shape.gaps[:, None], np.ones((2 * (len(spokes) // 100) + 1, 1))).ravel()
    gaps = np.interp(bearing(x - hub[0], np.maximum(hub[1] - y, 0)), spokes, widened)
    panel = np.full((height, _PANEL, 3), _BACKGROUND, np.uint8)
    panel[y, x] = _BACKGROUND + (_colours(gaps / scale) - _BACKGROUND) * opacity[y, x, None] / 255
    return cv2.circle(panel, hub.astype(int).tolist(), 4, _TEXT, cv2.FILLED, cv2.LINE_AA)


def _colours(shares: Floats) -> Floats:
    stops = np.linspace(0, 1, len(_RAMP))
    return np.column_stack([np.interp(shares, stops, channel) for channel in _RAMP.T])


def _add_legend(picture: Image.Image, scale: float) -> None:
    half, top = 150, picture.height - _LEGEND
    ramp = np.tile(_colours(np.linspace(0, 1, 2 * half)).astype(np.uint8), (12, 1, 1))
    picture.paste(Image.fromarray(ramp), (_PANEL - half, top + 4))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(16)
    draw.text((_PANEL - half - 12, top + 10), "alike", _TEXT, font, "rm")
    draw.text((_PANEL + half + 12, top + 10), f"differs by {scale:.1f} px", _TEXT, font, "lm")
    caption = "Thickness along each spoke from the dot, after the best alignment"
    draw.text((_PANEL, top + 42), caption, _TEXT, font, "mm")
