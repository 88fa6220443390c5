"""What a case looks like, whatever its label: overall, and in each aspect."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats
from casekin_indexing.retrieval.kernel.fusion import Fused, leading_axes
from casekin_indexing.retrieval.vector_scanner import VectorScanner

_DIMENSIONS = 64
_SKETCH_DIMENSIONS = 16
# An outline changes much from one slice of a lesion to the next, and the encoder's view least.
_SHARES = {"encoder": 2.0, "texture": 1.0, "shape": 0.1}
# Added to squared lengths, so that a case at the collection's mean is not given a direction.
_SOFTENING = 0.05


@dataclass(frozen=True)
class Appearance:
    axes: Floats

    def __call__(self, cases: Fused) -> Floats:
        """Vectors of nearly unit length."""
        vectors = cases.coordinates @ self.axes
        lengths: Floats = np.sqrt((vectors**2).sum(axis=1, keepdims=True) + _SOFTENING)
        return vectors / lengths


def fit_appearance(sample: Fused, aspects: Sequence[str]) -> Appearance:
    shares = np.array([_SHARES[aspect] for aspect in aspects])
    shares[np.bincount(sample.owners) == 1] = 1  # A lone measurement, such as size, is steady.
    scale = np.sqrt(shares / shares.sum(), dtype=np.float32)[sample.owners]
    return Appearance(scale[:, None] * leading_axes(sample.coordinates * scale, _DIMENSIONS))


@dataclass(frozen=True, kw_only=True)
class Sketches:
    """A few coordinates for each aspect, end to end, and those of a sample of the collection."""

    axes: Floats
    widths: dict[str, int]
    sample: Floats

    def __call__(self, cases: Fused) -> Floats:
        return cases.coordinates @ self.axes

    def closeness(self, query: Floats, sketches: Floats) -> dict[str, Floats]:
        percentages, start = {}, 0
        for aspect, width in self.widths.items():
            part, start = slice(start, start + width), start + width
            others, given = (
                VectorScanner.between(query[None, part], rows[:, part])[0]
                for rows in (self.sample, sketches)
            )
            nearer = np.searchsorted(np.sort(others), given)
            percentages[aspect] = 100 * (1 - nearer / len(others))
        return percentages


def fit_sketches(sample: Fused, aspects: Sequence[str]) -> Sketches:
    blocks = {}
    for aspect in dict.fromkeys(aspects):
        own = (np.array(aspects) == aspect)[sample.owners]
        axes = leading_axes(sample.coordinates[:, own], _SKETCH_DIMENSIONS)
        blocks[aspect] = np.zeros((len(own), axes.shape[1]), np.float32)
        blocks[aspect][own] = axes
    axes = np.concatenate(list(blocks.values()), axis=1)
    widths = {aspect: block.shape[1] for aspect, block in blocks.items()}
    return Sketches(axes=axes, widths=widths, sample=sample.coordinates @ axes)
