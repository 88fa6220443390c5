"""How good a ranking is: average precision, precision at K and the precision-recall curve.

Where distances tie, a score is its mean over every order of the tied cases, so the order that
cases are stored in makes no difference. McSherry and Najork, "Computing information retrieval
performance measures efficiently in the presence of tied scores", ECIR 2008.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats, Integers, Mask

CUTOFFS = (1, 5, 10, 20)
RECALLS = tuple(step / 20 for step in range(1, 21))
_NEAREST_KEPT = 100
_PAIRS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Scores:
    """A row for each query. A query with no relevant case has NaN scores."""

    average_precision: Floats
    precision_at: Floats
    """A column for each of `CUTOFFS`. A shorter ranking counts as far as it goes."""
    curve: Floats
    """The precision where each of `RECALLS` is first reached, without interpolation."""
    nearest: Sequence[Integers]
    """The head of each ranking."""

    @staticmethod
    def joined(blocks: Sequence["Scores"]) -> "Scores":
        return Scores(
            np.concatenate([block.average_precision for block in blocks]),
            np.concatenate([block.precision_at for block in blocks]),
            np.concatenate([block.curve for block in blocks]),
            [head for block in blocks for head in block.nearest],
        )


def score_rankings(distances: Floats, asked: Integers, offered: Integers) -> Scores:
    """Score (query, case) distances. `asked` and `offered` are the queries' and cases' labels."""
    step = max(1, _PAIRS_AT_ONCE // len(offered))
    blocks = [slice(start, start + step) for start in range(0, len(asked), step)]
    return Scores.joined([_score(distances[rows], asked[rows], offered) for rows in blocks])


def _score(distances: Floats, asked: Integers, offered: Integers) -> Scores:
    order = np.argsort(distances, axis=1)
    hits = offered[order] == asked[:, None]
    chance, found_if_hit = _expectations(np.take_along_axis(distances, order, axis=1), hits)
    found, relevant = chance.cumsum(axis=1), hits.sum(axis=1)
    ranks = np.arange(1, len(offered) + 1)
    precision = found / ranks
    precision[relevant == 0] = np.nan
    wanted = np.ceil(np.outer(relevant, RECALLS) - 1e-9) - 1e-6
    reached = np.array([np.searchsorted(*pair) for pair in zip(found, wanted, strict=True)])
    return Scores(
        (chance * found_if_hit) @ (1 / ranks) / np.where(relevant, relevant, np.nan),
        precision[:, np.minimum(CUTOFFS, len(offered)) - 1],
        np.take_along_axis(precision, reached.clip(max=len(offered) - 1), axis=1),
        list(order[:, :_NEAREST_KEPT].astype(np.int32)),
    )


def _expectations(ranked: Floats, hits: Mask) -> tuple[Floats, Floats]:
    """For each rank: the chance of a hit there, and the hits to expect by then if it is one."""
    opens_tie = np.ones(ranked.shape, bool)
    opens_tie[:, 1:] = ranked[:, 1:] != ranked[:, :-1]
    starts = np.flatnonzero(opens_tie)
    sizes = np.diff(starts, append=ranked.size)
    within = np.add.reduceat(hits.ravel(), starts, dtype=np.int64)
    before = (hits.cumsum(axis=1) - hits).ravel()[starts]
    others = (within - 1) / np.maximum(sizes - 1, 1)
    tie = opens_tie.cumsum().reshape(ranked.shape) - 1
    ahead = np.arange(ranked.size).reshape(ranked.shape) - starts[tie]
    return (within / sizes)[tie], before[tie] + 1 + ahead * others[tie]
