"""Ranking by dynamic time warping (Elsayed et al., section 7.2)."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from casekin_indexing.arrays import Floats, Integers, Mask, Rows
from casekin_indexing.retrieval.growing import GrowingArray
from casekin_indexing.retrieval.metric import Features, Forgotten, Metric, Reading, Space, Training
from casekin_indexing.retrieval.scanner import Scanner
from casekin_indexing.retrieval.warping import (
    LANES,
    MAX_LENGTH,
    Packed,
    lower_bounds,
    sketches,
    warped_distances,
)

# Bounds and distances are rounded differently, and a bound must never come out the greater.
_ROUNDING = 1e-4


class WarpingScanner(Scanner):
    """The exact nearest series. Cases are tried in the order of their lower bounds."""

    def __init__(self, band: float) -> None:
        self._band = band
        empty = Packed.of([])
        self._values = GrowingArray(empty.values)
        self._starts = GrowingArray(empty.starts)
        self._sketches = GrowingArray(sketches(empty, band))

    def add(self, vectors: Rows) -> None:
        added = Packed.of(vectors)
        self._starts.extend(added.starts[1:] + len(self._values.rows))
        self._values.extend(added.values)
        self._sketches.extend(sketches(added, self._band))

    def nearest(
        self, query: Floats, k: int, admitted: Mask, emphasis: float | None = None
    ) -> tuple[Integers, Floats]:
        probe, cases = Packed.of([query]), Packed(self._values.rows, self._starts.rows)
        sketch = sketches(probe, self._band)[0]
        bounds = lower_bounds(sketch, len(query), self._sketches.rows, np.diff(cases.starts))
        bounds -= _ROUNDING * (bounds + np.abs(query).max())
        waiting = np.flatnonzero(admitted)
        best, distances = waiting[:0], np.empty(0)
        limit, batch = np.inf, max(k, 2 * LANES)
        while k and len(waiting):
            waiting = waiting[np.argpartition(bounds[waiting], min(batch, len(waiting) - 1))]
            tried, waiting = waiting[:batch], waiting[batch:]
            best = np.append(best, tried)
            distances = np.append(
                distances, warped_distances(probe, cases, tried, self._band, limit)
            )
            order = np.lexsort((best, distances))[:k]
            best, distances = best[order], distances[order]
            limit = float(distances[-1])
            waiting = waiting[bounds[waiting] <= limit]
            batch *= 2
        return best, distances


@dataclass(frozen=True, kw_only=True)
class WarpingSpace(Space):
    """A case is one series: its descriptors end to end."""

    band: float

    def project(self, features: Features) -> Rows:
        return [
            _affordable(np.concatenate(parts, dtype=np.float32))
            for parts in zip(*features, strict=True)
        ]

    def read(self, features: Features, forget: Forgotten | None = None) -> Reading:
        """As for a stored case, slices' vectors are averaged, and a series is the first slice's."""
        merged = [
            rows.mean(axis=0, keepdims=True) if isinstance(rows, np.ndarray) else rows[:1]
            for rows in features
        ]
        return Reading(self.project(merged)[0])

    def scanner(self) -> WarpingScanner:
        # One small search compiles or loads the kernels, so that no user's search waits for that.
        trial, series = WarpingScanner(self.band), np.zeros(1, np.float32)
        trial.add([series])
        trial.nearest(series, 1, np.ones(1, bool))
        return WarpingScanner(self.band)

    def distances(self, queries: Rows, placed: Rows, emphasis: float | None = None) -> Floats:
        everyone = np.arange(len(placed))
        return warped_distances(Packed.of(queries), Packed.of(placed), everyone, self.band)


@dataclass(frozen=True, kw_only=True)
class TimeWarping(Metric):
    space: ClassVar[type[Space]] = WarpingSpace
    takes_series: ClassVar[bool] = True

    band: Annotated[float, Ge(0), Le(1)] = 0.1
    """How far a match may lie from the diagonal, as a share of the series' length."""

    def fit(self, training: Training) -> WarpingSpace:
        return WarpingSpace(band=float(self.band))


def _affordable(series: Floats) -> Floats:
    """Average a long vector down, as the cost grows with the square of the length."""
    if len(series) <= MAX_LENGTH:
        return series
    edges = np.arange(MAX_LENGTH + 1) * len(series) // MAX_LENGTH
    means: Floats = np.add.reduceat(series, edges[:-1]) / np.diff(edges).astype(np.float32)
    return means
