"""A mask brought into line with the marks that it contradicts."""

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from casekin_indexing.arrays import Array, Floats, Integers, Mask
from casekin_indexing.imaging.region import bounding_box
from casekin_indexing.imaging.segmentation.lattice import affinities
from casekin_indexing.imaging.segmentation.marks import Marks, corners
from casekin_indexing.imaging.segmentation.seeds import thickened
from casekin_indexing.imaging.segmentation.window import Window

_SIDE = 96
_REACH = 1.5


def corrected(pixels: Array, mask: Mask, marks: Marks) -> Mask:
    """Spread each contradicted mark to the edges near it, and leave the rest as it is."""
    missed = marks.inside[~_under(mask, marks.inside)]
    trespassed = marks.outside[_under(mask, marks.outside)]
    if not (len(missed) or len(trespassed)) or not mask.any():
        return mask
    extent = np.vstack([corners(bounding_box(mask)), missed])
    window = Window.over(pixels, extent, 0.2 * np.ptp(extent, axis=0).max() + 2, _SIDE)
    inside, outside = window.under(marks.inside), window.under(marks.outside)
    inside, outside = thickened(inside) & ~outside, thickened(outside) & ~inside
    before = window.cover(mask) > 0.5
    free = _in_doubt(before, window.under(np.vstack([missed, trespassed]))) & ~(inside ^ outside)
    labels = np.where(inside ^ outside, inside, before)
    after = window.paste(_walk(window.values, labels, free))
    return (mask | pieces_at(after & ~mask, missed)) & ~pieces_at(mask & ~after, trespassed)


def pieces_at(mask: Mask, points: Integers) -> Mask:
    """The connected pieces of `mask` that hold any of these (x, y) points."""
    pieces = np.zeros(mask.shape, bool)
    if len(held := points[_under(mask, points)]):
        bounds = bounding_box(mask)
        count, labels = cv2.connectedComponents(np.ascontiguousarray(mask[bounds]).view(np.uint8))
        wanted = np.zeros(count, bool)
        wanted[_under(labels, held - corners(bounds)[0])] = True
        pieces[bounds] = wanted[np.asarray(labels, np.int32)]
    return pieces


def _in_doubt(mask: Mask, wrong: Mask) -> Mask:
    """The further a mark is on the wrong side of the outline, the larger the mistake."""
    depth = sum(
        cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 5) for side in (mask, ~mask)
    )
    radii = _REACH * np.minimum(depth, _SIDE)[wrong] + 1
    doubt = np.zeros(mask.shape, np.uint8)
    for (row, column), radius in zip(np.argwhere(wrong).tolist(), radii.tolist(), strict=True):
        cv2.circle(doubt, (column, row), round(radius), color=1, thickness=cv2.FILLED)
    return doubt.view(bool)


def _walk(values: Floats, labels: Mask, free: Mask) -> Floats:
    """For each free pixel, the chance that a walk which avoids edges ends on a true label."""
    links = affinities(values)
    # A faint pull to its own label settles a pixel even where everything is free.
    pull = np.where(free, 1e-6, 1e3).ravel()
    system = sparse.diags_array(links.sum(axis=1) + pull) - links
    chance = spsolve(system.tocsc(), pull * labels.ravel(), permc_spec="MMD_AT_PLUS_A")
    return np.asarray(chance).reshape(values.shape)


def _under(picture: Array, points: Integers) -> Array:
    return np.asarray(picture[points[:, 1], points[:, 0]])
