"""The default segmenter with a box, which says where the region is and nearly how large."""

import cv2
import numpy as np

from casekin_indexing.arrays import Array, Floats, Integers, Mask
from casekin_indexing.imaging.segmentation.candidates import (
    level_contours,
    rays,
    star_contours,
    starts,
)
from casekin_indexing.imaging.segmentation.contours import (
    BENEFIT_OF_DOUBT,
    Contours,
    Edges,
    consensus,
    contenders,
    sample,
)
from casekin_indexing.imaging.segmentation.window import Window

_HALF_SIDE = 28  # The box is resampled to a square with this half-side.
_CONTEXT = 1.4
_USUAL_FILL = 0.88  # People draw boxes a little loose.
_BINS = 24


def from_box(pixels: Array, corners: Integers, inside: Integers, outside: Integers) -> Mask:
    """The region that nearly fills the box whose first and last pixels are `corners`."""
    middle, half = corners.mean(axis=0), (corners[1] - corners[0] + 1) / 2
    window = Window.around(pixels, middle, _CONTEXT * half, 2 * _CONTEXT * _HALF_SIDE)
    edges = Edges.of(window.values)
    centre = window.from_image(middle)

    def in_box_units(points: Array) -> Floats:
        return np.asarray((points - centre) / _HALF_SIDE)

    grid = np.indices(window.values.shape)[::-1].transpose(1, 2, 0)
    reach = np.linalg.norm(in_box_units(grid), axis=-1)
    prior = 1 / (1 + np.exp((reach - _USUAL_FILL) / 0.08))
    likeness = _likeness(edges.values, prior, (1 - prior) * (reach < _CONTEXT))

    # A contour gains by enclosing values like the region's, and pays for leaving the usual ellipse.
    centres, polarities = starts(centre, _HALF_SIDE / 4)
    radii = np.geomspace(0.3 * _HALF_SIDE, 1.4 * _HALF_SIDE, 36)
    places = rays(centres, radii)
    passed = sample(likeness, places.reshape(-1, len(radii), 2)).reshape(places.shape[:-1])
    enclosed = np.cumsum(passed * (radii / _HALF_SIDE) ** 2, axis=-1)
    x, y = np.moveaxis(abs(in_box_units(places)), -1, 0)
    strain = 2 * (np.hypot(x, y) - _USUAL_FILL) ** 2 + 10 * (np.maximum(x, y) - 0.9).clip(0) ** 2
    stars = star_contours(edges, centres, radii, polarities, 0.15 * enclosed - strain)

    contours = Contours(np.concatenate([stars, level_contours(edges, _HALF_SIDE**2 / 4)]))
    extremes = in_box_units(contours.points)
    sides = np.hstack([extremes.max(axis=1), -extremes.min(axis=1)])
    # The region comes close to every side of its box, and passes none by much.
    misfit = (np.maximum(0.78 - sides, 0) + np.maximum(sides - 1.06, 0)).sum(axis=1)
    scores = contours.evidence(edges) - 15 * misfit
    scores -= contours.dissent(window.from_image(inside), window.from_image(outside))
    best, weights = contenders(scores)
    votes = consensus(contours.points[best], weights, window.values.shape)
    return window.paste(0.8 * cv2.GaussianBlur(votes, (0, 0), 1.5) + 0.2 * prior + BENEFIT_OF_DOUBT)


def _likeness(values: Floats, region: Floats, surround: Floats) -> Floats:
    """From -1 where a pixel's value is typical of the surround to 1 where it is of the region."""
    low, high = np.percentile(values, [2, 98])
    bins = ((values - low) / (high - low + 1e-6) * _BINS).clip(0, _BINS - 1).astype(np.intp)
    inner, outer = (
        np.convolve(np.bincount(bins.ravel(), weight.ravel(), _BINS), [1, 4, 6, 4, 1], "same")
        / (16 * weight.sum())
        + 1e-3
        for weight in (region, surround)
    )
    return np.asarray(((inner - outer) / (inner + outer))[bins], np.float32)
