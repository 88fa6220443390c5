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

_SIDE = 72
_SPREAD = 0.12  # How far a mark carries through even tissue, as a share of the window's side.


def corrected(pixels: Array, mask: Mask, marks: Marks) -> Mask:
    """Spread each contradicted mark as far as the nearest edges, and leave the rest as it is."""
    missed = marks.inside[~_under(mask, marks.inside)]
    trespassed = marks.outside[_under(mask, marks.outside)]
    if not (len(missed) or len(trespassed)):
        return mask
    extent = np.vstack([corners(bounding_box(mask)), missed]) if mask.any() else missed
    window = Window.over(pixels, extent, 0.15 * np.ptp(extent, axis=0).max() + 2, _SIDE)
    inside, outside = window.under(marks.inside), window.under(marks.outside)
    inside, outside = thickened(inside) & ~outside, thickened(outside) & ~inside
    walked = window.paste(_walk(window.values, window.cover(mask), inside, outside))
    added = pieces_at(walked & ~mask, missed)
    removed = pieces_at(mask & ~walked, trespassed)
    return (mask | added) & ~removed


def pieces_at(mask: Mask, points: Integers) -> Mask:
    """The connected pieces of `mask` that hold any of these (x, y) points."""
    pieces = np.zeros(mask.shape, bool)
    if len(held := points[_under(mask, points)]):
        bounds = bounding_box(mask)
        count, labels = cv2.connectedComponents(np.ascontiguousarray(mask[bounds]).view(np.uint8))
        wanted = np.zeros(count, bool)
        wanted[_under(labels, held - corners(bounds)[0])] = True
        pieces[bounds] = wanted[labels]
    return pieces


def _walk(values: Floats, prior: Floats, inside: Mask, outside: Mask) -> Floats:
    """A random walker: the chance of ending on `inside`, or of tiring where `prior` holds."""
    links = affinities(values)
    tiring = 0.25 / (_SPREAD * max(values.shape)) ** 2
    marked = inside ^ outside
    pull = np.where(marked, 100, tiring).ravel()
    target = np.where(marked, inside, prior).ravel()
    system = sparse.diags_array(links.sum(axis=1) + pull) - links
    chance = spsolve(system.tocsc(), pull * target, permc_spec="MMD_AT_PLUS_A")
    return np.asarray(chance).reshape(values.shape)


def _under(picture: Array, points: Integers) -> Array:
    return np.asarray(picture[points[:, 1], points[:, 0]])
