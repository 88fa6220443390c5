"""Masks with known geometry, and what shape descriptors make of them."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from casekin_indexing.imaging.region import Region
from casekin_indexing.retrieval.metric import UNLABELLED, Training

small_masks = arrays(
    bool, st.tuples(st.integers(1, 9), st.integers(1, 9)), fill=st.nothing()
).filter(np.any)


def region_of(mask, shrink=1.0):
    mask = np.ascontiguousarray(mask)
    return Region(pixels=mask.astype(np.float32), mask=mask, shrink=shrink)


def described(descriptor, mask, vocabulary=None):
    return descriptor.describe(region_of(mask), vocabulary or {})


def polar(radius):
    """The distance and the angle of each pixel from the middle of a square."""
    y, x = np.mgrid[-radius:radius, -radius:radius] + 0.5
    return np.hypot(x, y), np.arctan2(y, x)


def disk(radius):
    return polar(radius)[0] <= radius


def arch(inner, outer):
    """The upper half of a ring."""
    distance = polar(outer)[0][:outer]
    return (inner <= distance) & (distance <= outer)


def flower(petals, radius=60, depth=0.3, turn=0.0):
    distance, angle = polar(radius)
    return distance <= radius * (1 + depth * np.cos(petals * (angle - turn))) / (1 + depth)


def blob(radius=50, turn=0.0):
    """A smooth shape with dents and no symmetry."""
    distance, angle = polar(radius)
    angle = angle - turn
    reach = 0.62 + 0.2 * np.cos(2 * angle) + 0.12 * np.sin(3 * angle + 1) + 0.05 * np.cos(5 * angle)
    return distance <= radius * reach


def enlarged(mask, factor):
    return mask.repeat(factor, axis=0).repeat(factor, axis=1)


def moved(mask):
    return np.pad(mask, ((7, 2), (13, 30)))


def training_of(*features):
    cases = len(features[0])
    return Training(
        read=lambda rows: [[part[i] for i in rows] for part in features],
        labels=np.full(cases, UNLABELLED),
        groups=np.arange(cases),
        aspects=["shape"] * len(features),
    )


AWKWARD = {
    "one pixel": np.ones((1, 1), bool),
    "two pixels": np.ones((2, 1), bool),
    "a line": np.pad(np.ones((1, 320), bool), 2),
    "a diagonal": np.eye(30, dtype=bool),
    "pieces": np.hstack([disk(9), np.zeros((18, 40), bool), ~disk(9)]),
    "a hole": ~disk(12),
    "the whole image": np.ones((320, 320), bool),
    "noise": np.random.default_rng(0).random((90, 120)) < 0.5,
}
