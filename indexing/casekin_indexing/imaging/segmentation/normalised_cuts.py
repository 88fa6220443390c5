"""Normalised cuts (Shi and Malik, 2000), from a coarse grid to a fine one."""

import cv2
import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

from casekin_indexing.arrays import Array, Floats, Mask
from casekin_indexing.imaging.segmentation.lattice import affinities
from casekin_indexing.imaging.segmentation.marks import Marks
from casekin_indexing.imaging.segmentation.seeds import Seeds, thickened

_SIDES = (48, 96, 192)
_EIGENVECTORS = 6
_DENSE_UP_TO = 100


def normalised_cuts(pixels: Array, marks: Marks) -> Mask:
    """Cut the coarsest grid whole; on each finer one, only a band along the last cut is open."""
    region = None
    for side in _SIDES:
        seeds = Seeds.place(pixels, marks, side)
        inside, outside = seeds.inside, seeds.outside
        if region is not None:
            guess = cv2.resize(region.astype(np.float32), inside.shape[::-1]) > 0.5
            inside = inside | (~thickened(~guess, 3) & ~outside)
            outside = outside | (~thickened(guess, 3) & ~inside)
        links = affinities(seeds.window.values)
        region = cut(links, inside.ravel(), outside.ravel()).reshape(inside.shape)
    assert region is not None
    return seeds.window.paste(region)


def cut(links: sparse.csr_array, inside: Mask, outside: Mask) -> Mask:
    """The side that holds `inside` of a cut with low cut(A, B) / vol(A) + cut(A, B) / vol(B).

    Each kind of seed is merged into one node. The leading solutions of (D - W) u = λ D u are mixed
    by how well they part those two, as in biased normalised cuts (Maji, Vishnoi and Malik, 2011).
    """
    free = ~(inside | outside)
    if not (free.any() and outside.any()):
        return ~outside
    node = np.where(free, free.cumsum() + 1, outside)  # 0 is the inside and 1 the outside.
    merge = sparse.csr_array((np.ones(len(node)), (np.arange(len(node)), node)))
    merged = merge.T @ links @ merge
    values, vectors = _spectrum(merged)
    leaning = vectors @ ((vectors[1] - vectors[0]) / values)
    leaning[:2] = -np.inf, np.inf
    return np.asarray(_best_prefix(merged, leaning)[node])


def _spectrum(links: sparse.csr_array) -> tuple[Floats, Floats]:
    """The smallest generalised eigenvalues after the zero, and their vectors."""
    scale = sparse.diags_array(links.sum(axis=1) ** -0.5)
    count = links.shape[0]
    laplacian = sparse.eye_array(count) - scale @ links @ scale
    if count <= _DENSE_UP_TO:
        values, vectors = linalg.eigh(laplacian.toarray())
    else:
        start = np.random.default_rng(0).random(count)
        values, vectors = eigsh(
            laplacian.tocsc(), _EIGENVECTORS + 1, sigma=-1e-9, v0=start, tol=1e-6
        )
    kept = np.argsort(values)[1 : _EIGENVECTORS + 1]
    return np.maximum(values[kept], 1e-15), scale @ vectors[:, kept]


def _best_prefix(links: sparse.csr_array, leaning: Floats) -> Mask:
    """Of all thresholds on `leaning`, the one with the least normalised cut."""
    order = np.argsort(leaning, kind="stable")
    ordered = links[order][:, order]
    # As a node crosses over, its links to later nodes are cut and those to earlier ones are healed.
    change = sparse.triu(ordered, 1).sum(axis=1) - sparse.tril(ordered, -1).sum(axis=1)
    cuts, volumes = change.cumsum()[:-1], ordered.sum(axis=1).cumsum()
    costs = cuts / volumes[:-1] + cuts / (volumes[-1] - volumes[:-1])
    return np.asarray(order.argsort() <= costs.argmin())
