"""Ways to keep only the features that tell labels apart. Each gives their sorted positions."""

import numpy as np
from scipy.special import fdtrc

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.retrieval.tree import affordable, grow

_SIGNIFICANCE = 0.05
_REDUNDANT_CORRELATION = 0.95
_MAX_CANDIDATES = 1024


def by_tree(rows: Floats, labels: Integers) -> Integers:
    """The features that a decision tree tests."""
    picked = affordable(labels, rows.shape[1])
    tested: Integers = grow(rows[picked], labels[picked]).tree_.feature
    return np.unique(tested[tested >= 0])


def by_variance_ratio(rows: Floats, labels: Integers) -> Integers:
    """The features whose means differ between labels by an F test, less any that echo a better."""
    codes, counts = np.unique(labels, return_counts=True)
    if len(codes) == len(rows):
        return np.empty(0, np.intp)
    centred = rows - rows.mean(axis=0)
    total = np.einsum("ij,ij->j", centred, centred).astype(np.float64)
    between = counts @ np.array([centred[labels == code].mean(axis=0) for code in codes]) ** 2
    explained = np.minimum(between / np.maximum(total, 1e-30), 1 - 1e-9)
    freedom = len(codes) - 1, len(rows) - len(codes)
    chance = fdtrc(*freedom, explained / (1 - explained) * freedom[1] / freedom[0])
    ranked = np.argsort(-explained, kind="stable")[:_MAX_CANDIDATES]
    ranked = ranked[chance[ranked] < _SIGNIFICANCE]
    units = centred[:, ranked] / np.sqrt(total[ranked])
    echoes = np.abs(units.T @ units) > _REDUNDANT_CORRELATION
    kept: list[int] = []
    for candidate in range(len(ranked)):
        if not echoes[candidate, kept].any():
            kept.append(candidate)
    return np.sort(ranked[kept])
