"""Descriptions kept in a file, because those of every fold may not fit in memory."""

import threading
from collections.abc import Hashable, Iterable
from pathlib import Path

import numpy as np

from casekin_indexing.arrays import Floats, Integers


class Shelf:
    """For each key, a row for each case. Threads may put rows in any order and of any length."""

    def __init__(self, path: Path, keys: Iterable[Hashable], cases: int) -> None:
        self._path = path
        self._places = {key: np.full((cases, 2), -1) for key in keys}
        self._appending = threading.Lock()

    def has(self, key: Hashable, position: int) -> bool:
        return bool(self._places[key][position, 0] >= 0)

    def put(self, key: Hashable, position: int, values: Floats) -> None:
        with self._appending, self._path.open("ab") as file:
            self._places[key][position] = file.tell(), file.write(values.tobytes())

    def take(self, key: Hashable, positions: Integers, precision: str) -> list[Floats]:
        rows = []
        with self._path.open("rb") as file:
            for start, size in self._places[key][positions].tolist():
                file.seek(start)
                rows.append(np.frombuffer(file.read(size), precision))
        return rows
