"""Held-out parts of the training cases, on which a fit chooses its own settings."""

from collections.abc import Iterator

import numpy as np

from casekin_indexing.arrays import Integers
from casekin_indexing.retrieval.splits import stratified_folds


def inner_folds(
    labels: Integers, groups: Integers, count: int
) -> Iterator[tuple[Integers, Integers]]:
    """Rows to learn from and rows to score, with no group in both.

    A fold is left out unless it can learn two labels and score one of them, so there may be none.
    """
    folds = stratified_folds(labels, groups, count)
    for fold in range(count):
        learnt = np.flatnonzero(folds != fold)
        known = np.unique(labels[learnt])
        scored = np.flatnonzero((folds == fold) & np.isin(labels, known))
        if len(known) > 1 and len(scored):
            yield learnt, scored
