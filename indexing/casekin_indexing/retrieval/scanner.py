"""Nearest neighbours among rows that are only ever appended."""

from collections.abc import Callable
from typing import Protocol

import faiss
import numpy as np

from casekin_indexing.arrays import Floats, Integers, Mask, Rows


class Scanner(Protocol):
    """Searches may overlap each other, but the caller keeps them apart from `add`."""

    def add(self, vectors: Rows) -> None: ...

    def nearest(
        self, query: Floats, k: int, admitted: Mask, emphasis: float | None = None
    ) -> tuple[Integers, Floats]:
        """The positions and distances of up to `k` admitted rows, nearest first."""
        ...


Parts = tuple[slice, ...]


class VectorScanner:
    """A weighted sum of squared Euclidean distances in parts of a vector, on one FAISS index.

    Each part's squared norm is stored as one more coordinate. An inner product then gives the
    distance for any weights, so every query may choose its own. Coordinates outside the parts are
    not indexed.
    """

    def __init__(
        self,
        parts: Parts = (slice(None),),
        weights: Callable[[float | None], tuple[float, ...]] = lambda emphasis: (1.0,),
    ) -> None:
        self._parts = parts
        self._weights = weights
        self._index: faiss.IndexFlatIP | None = None

    @staticmethod
    def between(queries: Rows, cases: Rows) -> Floats:
        """(query, case): squared Euclidean distances."""
        a, b = np.asarray(queries, np.float64), np.asarray(cases, np.float64)
        squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
        distances: Floats = np.maximum(squares, 0)
        return distances

    def add(self, vectors: Rows) -> None:
        if not len(vectors):
            return
        matrix = np.asarray(vectors, np.float32)
        pieces = [matrix[:, part] for part in self._parts]
        rows = np.column_stack([*pieces, *((piece * piece).sum(axis=1) for piece in pieces)])
        if self._index is None:
            self._index = faiss.IndexFlatIP(rows.shape[1])
        self._index.add(rows)

    def nearest(
        self, query: Floats, k: int, admitted: Mask, emphasis: float | None = None
    ) -> tuple[Integers, Floats]:
        k = min(k, int(np.count_nonzero(admitted)))
        if self._index is None or k == 0:
            return np.empty(0, np.int64), np.empty(0)
        weights = np.asarray(self._weights(emphasis))
        pieces = [query[part] for part in self._parts]
        target = np.concatenate(pieces)
        scale = np.repeat(weights, [len(piece) for piece in pieces])
        probe = np.concatenate([2 * scale * target, -weights]).astype(np.float32)
        bits = np.packbits(admitted, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        _, found = self._index.search(probe[None], k, params=faiss.SearchParameters(sel=selector))
        positions = found[0][found[0] >= 0]
        # The inner product cancels digits, so the distances that people see are worked out anew.
        rows = self._index.reconstruct_batch(positions)[:, : len(target)].astype(np.float64)
        distances = ((rows - target) ** 2 * scale).sum(axis=1)
        order = np.argsort(distances, kind="stable")
        return positions[order], distances[order]
