"""What the linear metrics share: a bounded sample, the scaling of features, and the space."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.retrieval.metric import Features, Space, Training

# A sample has at most this many values and cases.
_MAX_VALUES = 2**27
MAX_CASES = 50_000
# A solver keeps several float64 matrices of cases by the lesser of cases and features.
_MAX_SOLVED = 2**24
_READ_AT_ONCE = 256
# A feature that varies by less than this much of its size is constant but for rounding.
_ROUNDING = 1e-6


def joined(features: Features) -> Floats:
    """(case, feature): all descriptors end to end."""
    return np.concatenate([np.asarray(rows) for rows in features], axis=1, dtype=np.float32)


@dataclass(frozen=True, kw_only=True)
class LinearSpace(Space):
    """Centre, scale, then keep some features and rotate them."""

    mean: Floats
    scale: Floats
    kept: Integers | None = None
    axes: Floats | None = None
    chosen: dict[str, float] = field(default_factory=dict)

    def project(self, features: Features) -> Floats:
        rows = joined(features)
        rows -= self.mean
        rows *= self.scale
        if self.kept is not None:
            rows = rows[:, self.kept]
        return rows if self.axes is None else rows @ self.axes

    def coordinate_names(self, feature_names: Sequence[str]) -> Sequence[str] | None:
        if self.axes is not None:
            return None
        kept = range(len(self.mean)) if self.kept is None else self.kept
        return [
            feature_names[i]
            if self.scale[i] == 1 and not self.mean[i]
            else f"{feature_names[i]} (less {self.mean[i]:.4g}, over {1 / self.scale[i]:.4g})"
            for i in kept
        ]

    def summary(self) -> Mapping[str, object]:
        return self.chosen


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Training cases in memory. `rows` are their features less `mean`, times `scale`."""

    rows: Floats
    labels: Integers
    groups: Integers
    mean: Floats
    scale: Floats


def draw_sample(training: Training, candidates: Integers, *, standardise: bool) -> Sample:
    """As many of the candidate rows as a fit can hold, with rare labels kept whole.

    `standardise` gives every feature unit variance. Without it, several descriptors get the same
    total variance each, and a single one keeps its own units.
    """
    widths = [len(rows[0]) for rows in training.read(candidates[:1])]
    width = sum(widths)
    limit = min(MAX_CASES, _MAX_VALUES // width, max(_MAX_SOLVED // width, math.isqrt(_MAX_SOLVED)))
    picked = candidates[in_turns(training.labels[candidates], limit)]
    rows = np.empty((len(picked), width), np.float32)
    for start in range(0, len(picked), _READ_AT_ONCE):
        batch = slice(start, start + _READ_AT_ONCE)
        rows[batch] = joined(training.read(picked[batch]))
    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    rows -= mean
    variances = np.einsum("ij,ij->j", rows, rows) / len(rows)
    variances[variances < (_ROUNDING * mean) ** 2] = 0
    if standardise:
        scale = inverse_deviation(variances)
    elif len(widths) > 1:
        totals = np.add.reduceat(variances, np.cumsum([0, *widths[:-1]]))
        scale = np.repeat(inverse_deviation(totals), widths)
    else:
        scale = np.ones(width, np.float32)
    rows *= scale
    labels, groups = training.labels[picked], training.groups[picked]
    return Sample(rows=rows, labels=labels, groups=groups, mean=mean, scale=scale)


def inverse_deviation(variances: Floats) -> Floats:
    """The factors that make these variances 1. What does not vary is left as it is."""
    return 1 / np.sqrt(np.where(variances > 1e-20, variances, 1), dtype=np.float32)


def in_turns(labels: Integers, limit: int) -> Integers:
    """Sorted positions of at most `limit` cases, drawn at random from each label in turn."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    turn = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[np.argsort(turn, kind="stable")[:limit]])
