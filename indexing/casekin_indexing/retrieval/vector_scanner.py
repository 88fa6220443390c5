"""The FAISS index: exact while it is small, and divided into cells when it is large."""

from collections.abc import Callable

import faiss
import numpy as np

from casekin_indexing.arrays import Floats, Integers, Mask, Rows
from casekin_indexing.retrieval.growing import GrowingArray
from casekin_indexing.retrieval.scanner import Scanner

EXACT_ROWS = 100_000
"""Up to here there is one cell, so every row is compared with the query."""
COMPARED_ROWS = 50_000
"""Beyond it, the nearest cells are opened until they hold this many admitted rows."""

_ROWS_PER_CELL = 1000
_TRAINING_ROWS_PER_CELL = 40
_MOVED_AT_ONCE = 50_000


class VectorScanner(Scanner):
    """A weighted sum of squared Euclidean distances in parts of a vector.

    Each part's squared norm is stored as one more coordinate. An inner product then gives the
    distance for any weights, so every query may choose its own. Coordinates outside the parts are
    not indexed.
    """

    def __init__(
        self,
        parts: tuple[slice, ...] = (slice(None),),
        weights: Callable[[float | None], tuple[float, ...]] = lambda emphasis: (1.0,),
    ) -> None:
        self._parts = parts
        self._weights = weights
        self._cells: _Cells | None = None

    @staticmethod
    def between(queries: Rows, cases: Rows) -> Floats:
        """(query, case): squared Euclidean distances."""
        a, b = np.asarray(queries, np.float64), np.asarray(cases, np.float64)
        squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
        distances: Floats = np.maximum(squares, 0)
        return distances

    def add(self, vectors: Rows) -> None:
        if len(vectors):
            matrix = np.asarray(vectors, np.float32)
            rows = _with_norms([matrix[:, part] for part in self._parts])
            self._cells = self._cells or _Cells(rows[:1])
            self._cells.add(rows)

    def arrange(self) -> None:
        if self._cells is None or (size := self._cells.size) <= EXACT_ROWS:
            return
        count = size // _ROWS_PER_CELL
        drawn = np.random.default_rng(0).choice(
            size, count * _TRAINING_ROWS_PER_CELL, replace=False
        )
        sample = self._cells.rows(drawn)
        means = faiss.Kmeans(sample.shape[1], count, niter=8, seed=0)
        means.train(sample)
        # With the mean of its rows' norms, a centre's score is its rows' mean score for any query.
        divided = _Cells(means.centroids)
        for start in range(0, size, _MOVED_AT_ONCE):
            divided.add(self._cells.rows(np.arange(start, min(size, start + _MOVED_AT_ONCE))))
        self._cells = divided

    def nearest(
        self, query: Floats, k: int, admitted: Mask, emphasis: float | None = None
    ) -> tuple[Integers, Floats]:
        k = min(k, int(np.count_nonzero(admitted)))
        if self._cells is None or k == 0:
            return np.empty(0, np.int64), np.empty(0)
        weights = np.asarray(self._weights(emphasis))
        pieces = [query[part] for part in self._parts]
        target = np.concatenate(pieces)
        scale = np.repeat(weights, [len(piece) for piece in pieces])
        probe = np.concatenate([2 * scale * target, -weights]).astype(np.float32)
        positions = self._cells.best(probe, k, admitted)
        # The inner product cancels digits, so the distances that people see are worked out anew.
        rows = self._cells.rows(positions)[:, : len(target)].astype(np.float64)
        distances = ((rows - target) ** 2 * scale).sum(axis=1)
        order = np.argsort(distances, kind="stable")
        return positions[order], distances[order]


class _Cells:
    """An inverted file whose cells are chosen here, since that depends on weights and filters."""

    def __init__(self, centres: Floats) -> None:
        self._centres = centres.copy()
        count, width = centres.shape
        self._index = faiss.IndexIVFFlat(
            faiss.IndexFlatIP(width), width, count, faiss.METRIC_INNER_PRODUCT
        )
        self._index.is_trained = True
        self._index.make_direct_map()
        self._cell_of = GrowingArray(np.empty(0, np.int32))
        self._sizes = np.zeros(count, np.int64)

    @property
    def size(self) -> int:
        return len(self._cell_of.rows)

    def add(self, rows: Floats) -> None:
        cells = np.ascontiguousarray(faiss.knn(rows, self._centres, 1)[1][:, 0])
        self._index.add_core(len(rows), faiss.swig_ptr(rows), None, faiss.swig_ptr(cells))
        self._cell_of.extend(cells)
        self._sizes += np.bincount(cells, minlength=len(self._sizes))

    def rows(self, positions: Integers) -> Floats:
        rows: Floats = self._index.reconstruct_batch(positions)
        return rows

    def best(self, probe: Floats, k: int, admitted: Mask) -> Integers:
        """The positions of the `k` admitted rows of highest inner product in the opened cells."""
        cells = self._to_open(probe, max(COMPARED_ROWS, 4 * k), admitted)
        bits = np.packbits(admitted, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        scores, found, unused = (
            np.empty(k, np.float32),
            np.empty(k, np.int64),
            np.zeros(len(cells), np.float32),
        )
        # The wrapper of this call takes no parameters, and those carry the filter.
        self._index.search_preassigned_c(
            1,
            faiss.swig_ptr(probe),
            k,
            *map(faiss.swig_ptr, (cells, unused, scores, found)),
            False,
            faiss.SearchParametersIVF(sel=selector, nprobe=len(cells)),
        )
        positions: Integers = found[found >= 0]
        return positions

    def _to_open(self, probe: Floats, wanted: int, admitted: Mask) -> Integers:
        """Counting only admitted rows makes the search under a narrow filter exact."""
        if len(self._sizes) == 1:
            return np.zeros(1, np.int64)
        most = 2 * np.count_nonzero(admitted) > len(admitted)
        fewer = self._cell_of.rows[np.flatnonzero(~admitted if most else admitted)]
        counts = np.bincount(fewer, minlength=len(self._sizes))
        held = self._sizes - counts if most else counts
        order = np.argsort(-(self._centres @ probe))
        order = order[held[order] > 0]
        return np.ascontiguousarray(order[: np.searchsorted(held[order].cumsum(), wanted) + 1])


def _with_norms(pieces: list[Floats]) -> Floats:
    return np.column_stack([*pieces, *((piece * piece).sum(axis=1) for piece in pieces)])
