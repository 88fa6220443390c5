"""Casekin and a peer on the same inputs: checked against each other, then timed in turn."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np
from rich.console import Console
from rich.table import Table
from threadpoolctl import threadpool_limits

from casekin_indexing.arrays import Floats

Input = TypeVar("Input")
ROUNDS = 3


@dataclass(frozen=True, kw_only=True)
class Row:
    """Times are for one input. `race` gives CPU milliseconds, in its fastest round."""

    what: str
    peer: str
    ours_ms: float
    peer_ms: float
    difference: float | None = None
    """The largest distance between the two outputs for one input, over the length of ours."""

    @property
    def ratio(self) -> float:
        return self.peer_ms / self.ours_ms


def race(
    what: str,
    peer: str,
    inputs: Sequence[Input],
    ours: Callable[[Input], Floats],
    theirs: Callable[[Input], Floats],
    *,
    tolerance: float,
    comparable: Callable[[Floats], Floats] = np.asarray,
) -> Row:
    """Both run on one thread. The check of their outputs also warms them up.

    `comparable` takes out of an output whatever may rightly differ, such as how a tie was broken.
    """
    cv2.setNumThreads(0)
    with threadpool_limits(1):
        outputs = ((comparable(ours(each)), comparable(theirs(each))) for each in inputs)
        difference = float(np.max([_difference(*pair) for pair in outputs]))
        if not difference <= tolerance:
            raise ValueError(
                f"{what}: Casekin and {peer} differ by {difference:.2g}, more than {tolerance:g}. "
                "They are not doing the same work, so their times cannot be compared."
            )
        rounds = [[_milliseconds(run, inputs) for run in (ours, theirs)] for _ in range(ROUNDS)]
    ours_ms, peer_ms = np.min(rounds, axis=0).tolist()
    return Row(what=what, peer=peer, ours_ms=ours_ms, peer_ms=peer_ms, difference=difference)


def show(rows: Sequence[Row]) -> None:
    table = Table("What", "Peer")
    for heading in "Casekin, ms", "Peer, ms", "Ratio", "Outputs differ by":
        table.add_column(heading, justify="right")
    for row in rows:
        times = f"{row.ours_ms:.2f}", f"{row.peer_ms:.2f}", f"{row.ratio:.1f}x"
        difference = "" if row.difference is None else f"{row.difference:.1e}"
        table.add_row(row.what, row.peer, *times, difference)
    Console().print(table)


def clock(call: Callable[..., object], *arguments: object) -> float:
    """How long one call takes, in milliseconds."""
    start = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - start) * 1000


def _difference(ours: Floats, theirs: Floats) -> float:
    return float(np.linalg.norm(ours - theirs) / (np.linalg.norm(ours) or 1))


def _milliseconds(run: Callable[[Input], Floats], inputs: Sequence[Input]) -> float:
    start = time.process_time()
    for each in inputs:
        run(each)
    return (time.process_time() - start) * 1000 / len(inputs)
