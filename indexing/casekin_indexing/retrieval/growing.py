"""An array that rows are appended to."""

import numpy as np

from casekin_indexing.arrays import Array


class GrowingArray:
    """It keeps spare room, so that adding one case does not copy all the others."""

    def __init__(self, first: Array) -> None:
        self._room = first
        self.rows = first

    def extend(self, rows: Array) -> None:
        used, needed = len(self.rows), len(self.rows) + len(rows)
        if needed > len(self._room):
            self._room = np.empty((needed * 3 // 2, *self.rows.shape[1:]), self.rows.dtype)
            self._room[:used] = self.rows
        self._room[used:needed] = rows
        self.rows = self._room[:needed]
