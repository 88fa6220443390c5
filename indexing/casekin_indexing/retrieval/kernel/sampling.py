"""The bounded samples that keep a fit linear in the number of cases."""

import numpy as np

from casekin_indexing.arrays import Integers
from casekin_indexing.retrieval.linear import in_turns


def varied_sample(labels: Integers, groups: Integers, limit: int) -> Integers:
    """Sorted positions: a quarter from each label in turn, the rest from each patient in turn."""
    by_label = in_turns(labels, limit // 4)
    rest = np.delete(np.arange(len(labels)), by_label)
    return np.union1d(by_label, rest[in_turns(groups[rest], limit - len(by_label))])


def whole_patients(groups: Integers, limit: int) -> Integers:
    """Sorted positions of every row of some patients, none of whom may crowd out the others."""
    patients, sizes = np.unique(groups, return_counts=True)
    order = np.random.default_rng(0).permutation(np.flatnonzero(sizes <= limit // 8))
    return np.flatnonzero(np.isin(groups, patients[order[np.cumsum(sizes[order]) <= limit]]))
