"""Zernike moments against mahotas, and time warping against dtaidistance."""

from collections.abc import Callable, Sequence

import numpy as np
from dtaidistance import dtw
from dtaidistance.subsequence.dtw import subsequence_search
from mahotas.features import zernike_moments

from benchmarks.timing import Row, race
from casekin_indexing.arrays import Floats
from casekin_indexing.descriptors.spokes import resampled
from casekin_indexing.descriptors.zernike import Zernike
from casekin_indexing.imaging.region import Region
from casekin_indexing.retrieval.dtw import TimeWarping, WarpingSpace

K = 10
LENGTH = 200
ABSOLUTE = "euclidean"  # dtaidistance's name for matching at the cost |a - b|.


def zernike(regions: Sequence[Region]) -> Row:
    descriptor = Zernike(order=20)

    def peer(region: Region) -> Floats:
        box = region.mask[region.bounds]
        radius, centre = max(box.shape) / np.sqrt(2), (np.array(box.shape) - 1) / 2
        area = np.count_nonzero(box) / radius**2  # It divides by this.
        return np.asarray(zernike_moments(box, radius, descriptor.order, cm=centre) * area)

    return race(
        "Zernike, order 20",
        "mahotas",
        regions,
        lambda region: descriptor.describe(region, {}),
        peer,
        tolerance=0.1,  # It takes a pixel for a point, which is rough on a small region.
    )


def time_warping(queries: Sequence[Floats], cases: Sequence[Floats]) -> list[Row]:
    """The distances of the `K` nearest spoke series.

    The two bands are the same only for series of one length. So the series are compared resampled
    to one length with a band, and as they are without one.
    """
    band = TimeWarping().band
    window = round(band * LENGTH) + 1
    even_queries, even_cases = (
        np.array([resampled(series, LENGTH) for series in part]) for part in (queries, cases)
    )
    uneven_cases = [case.astype(np.float64) for case in cases]

    def scan(series: Sequence[Floats] | Floats, window: int | None) -> Floats:
        """From the first of the series to the others."""
        first_row = (0, 1), (1, len(series))
        costs = dtw.distance_matrix_fast(
            series, first_row, compact=True, parallel=False, window=window, inner_dist=ABSOLUTE
        )
        return np.asarray(costs)

    even = np.vstack([np.empty(LENGTH), even_cases])
    lengths = np.array([len(case) for case in cases])

    def banded_scan(query: Floats) -> Floats:
        even[0] = query
        return np.sort(scan(even, window))[:K] / (2 * LENGTH)

    def pruned_search(query: Floats) -> Floats:
        options = {"window": window, "inner_dist": ABSOLUTE}
        matches = subsequence_search(query, even_cases, options, use_c=True).kbest_matches(K)
        return np.array([match.distance for match in matches]) / (2 * LENGTH)

    def free_scan(query: Floats) -> Floats:
        costs = scan([query.astype(np.float64), *uneven_cases], None)
        return np.asarray(np.sort(costs / (len(query) + lengths))[:K])

    top = f"DTW top {K} of {len(cases):,}"
    banded = f"{top}, {LENGTH} spokes each, band {band}"
    search = _search(list(even_cases), band)
    free, free_search = f"{top}, true lengths, no band", _search(cases, 1.0)
    probes = list(even_queries)
    return [
        race(banded, "dtaidistance, C scan", probes, search, banded_scan, tolerance=1e-5),
        race(banded, "dtaidistance, LB_Keogh", probes, search, pruned_search, tolerance=1e-5),
        race(free, "dtaidistance, C scan", queries, free_search, free_scan, tolerance=1e-5),
    ]


def _search(cases: Sequence[Floats], band: float) -> Callable[[Floats], Floats]:
    scanner, everyone = WarpingSpace(band=band).scanner(), np.ones(len(cases), bool)
    scanner.add(cases)
    return lambda query: scanner.nearest(query, K, everyone)[1]
