"""The default segmenter without a box: outlines of every size are proposed, scored and averaged."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from casekin_indexing.arrays import Array, Floats, Integers, Mask
from casekin_indexing.imaging.segmentation.candidates import level_contours, star_contours, starts
from casekin_indexing.imaging.segmentation.contours import (
    BENEFIT_OF_DOUBT,
    Contours,
    Edges,
    consensus,
    contenders,
)
from casekin_indexing.imaging.segmentation.window import Window

# Radii as shares of the image's side, which follows the anatomy whatever the size of a pixel.
_USUAL_RADIUS = 0.065
_LARGEST_SCALE = 0.28
_SCALE_STEP = 1.5
_MAX_SCALES = 12
_RADIUS = 16  # At each scale, the picture is resampled to give the region sought this radius.
_MAX_PIECES = 4


@dataclass(frozen=True)
class _Proposal:
    mask: Mask
    score: float


def from_marks(pixels: Array, inside: Integers, outside: Integers) -> Mask:
    """One region around all of `inside`, or one around each stroke if those fit better."""
    whole = _propose(pixels, inside, outside)
    groups = _connected_groups(inside)
    if not 1 < len(groups) <= _MAX_PIECES:
        return whole.mask
    union = np.zeros(pixels.shape, bool)
    for group in groups:
        piece = _propose(pixels, group, outside)
        if piece.score <= whole.score or (union & piece.mask).any():
            return whole.mask
        union |= piece.mask
    return union


def _propose(pixels: Array, inside: Integers, outside: Integers) -> _Proposal:
    side = math.sqrt(pixels.size)
    spread = float(np.ptp(inside, axis=0).max()) / 2
    smallest = max(3.0, spread / 2.5)
    scales = max(side * _LARGEST_SCALE, spread, 3.0) / _SCALE_STEP ** np.arange(_MAX_SCALES)
    found = [_candidates(pixels, inside, outside, scale) for scale in scales[scales >= smallest]]
    points, scores = (np.concatenate(part) for part in zip(*found, strict=True))

    sizes = np.log(np.sqrt(Contours(points).areas / np.pi + 1) / (side * _USUAL_RADIUS))
    # The head or the breast has a fine outline too. What gives it away is a good one well within.
    within = np.where(sizes < sizes[:, None] - 0.5, scores, -np.inf).max(axis=1)
    scores = scores - 0.8 * np.clip(within - scores + 3, 0, 6)
    scores -= 8 * np.log1p(sizes**2) + np.maximum(sizes, 0) ** 2

    best, weights = contenders(scores)
    window = Window.over(pixels, points[best].reshape(-1, 2), margin=2, side=96)
    votes = consensus(window.from_image(points[best]), weights, window.values.shape)
    return _Proposal(window.paste(votes + BENEFIT_OF_DOUBT), float(scores.max()))


def _candidates(
    pixels: Array, inside: Integers, outside: Integers, scale: float
) -> tuple[Floats, Floats]:
    """Contours of the slice with a radius of about `scale`, and their scores."""
    middle = (inside.min(axis=0) + inside.max(axis=0)) / 2
    window = Window.around(pixels, middle, 3 * scale, 6 * _RADIUS)
    edges = Edges.of(window.values)
    marked = window.from_image(inside)
    radii = np.geomspace(0.44 * _RADIUS, 1.75 * _RADIUS, 24)
    centres, polarities = starts(window.from_image(middle), _RADIUS / 2)
    stars = star_contours(edges, centres, radii, polarities)
    # A click is seldom central: look again from beyond the middle of what it first saw.
    stars = star_contours(edges, 1.5 * stars.mean(axis=1) - 0.5 * centres, radii, polarities)
    levels = level_contours(edges, np.pi * radii[0] ** 2, around=marked[len(marked) // 2])
    contours = Contours(np.concatenate([stars, levels]))
    scores = contours.evidence(edges) - contours.dissent(marked, window.from_image(outside))
    scores[len(stars) :] -= 1  # A line of equal intensity meets any gradient squarely.
    return window.to_image(contours.points), scores


def _connected_groups(points: Integers) -> list[Integers]:
    first = points.min(axis=0)
    x, y = (points - first).T
    canvas = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
    canvas[y, x] = 1
    count, labels = cv2.connectedComponents(canvas)
    return [points[labels[y, x] == label] for label in range(1, min(count, _MAX_PIECES + 2))]
