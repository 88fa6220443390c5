"""One descriptor's values for every case, kept in a file because they may not fit in memory."""

import threading
from typing import BinaryIO

import numpy as np

from casekin_indexing.arrays import Floats, Integers


class Shelf:
    """Threads may put rows in any order, and the rows may differ in length."""

    def __init__(self, file: BinaryIO, cases: int, precision: str) -> None:
        self._file, self._precision = file, precision
        self._starts, self._sizes = np.full(cases, -1), np.zeros(cases, np.int64)
        self._end = 0
        self._lock = threading.Lock()

    def __contains__(self, position: int) -> bool:
        return bool(self._starts[position] >= 0)

    def put(self, position: int, values: Floats) -> None:
        with self._lock:
            self._starts[position], self._sizes[position] = (
                self._file.seek(self._end),
                values.nbytes,
            )
            self._end += self._file.write(values.tobytes())

    def take(self, positions: Integers) -> list[Floats]:
        rows = []
        with self._lock:
            for position in positions:
                self._file.seek(self._starts[position])
                rows.append(np.frombuffer(self._file.read(self._sizes[position]), self._precision))
        return rows
