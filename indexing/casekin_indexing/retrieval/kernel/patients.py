"""Leaving one patient out of a ridge regression, without fitting it again."""

import numpy as np

from casekin_indexing.arrays import Floats, Integers


def rows_by_patient(groups: Integers) -> list[Integers]:
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def held_out_residuals(influence: Floats, residuals: Floats) -> Floats:
    """One patient's residuals under the fit to all others: `inv(I - S) (Y - Ŷ)`.

    `influence` is S, the patient's own block of the hat matrix.
    """
    return np.linalg.solve(np.eye(len(influence)) - influence, residuals)
