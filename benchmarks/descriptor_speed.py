"""How much faster the descriptors and time warping are than their peers.

python -m benchmarks.descriptor_speed MANIFEST
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import shape_peers, texture_peers
from benchmarks.timing import Row, show
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.local import local_items
from casekin_indexing.descriptors.spokes import Spokes
from casekin_indexing.imaging.read import read_lesions
from casekin_indexing.imaging.region import on_grid

SERIES = 2000
QUERIES = 10
DESCRIBED = 100


def measure(manifest: Path) -> list[Row]:
    """Time the first cases of a manifest, folder or ZIP, each on its own file's pixels."""
    lesions = (
        lesion
        for item, image, mask in local_items(manifest, BatchOptions())
        for lesion in read_lesions(image, mask, item.selection)
    )
    random = np.random.default_rng(0)
    series, regions = [], []
    for seen, lesion in enumerate(islice(lesions, SERIES + QUERIES)):
        region = on_grid(lesion.described_sections[0], calibrated=lesion.calibrated)
        series.append(Spokes(length=None).describe(region, {}))
        # Neighbouring rows tend to be alike, so a reservoir keeps an even sample of the images.
        if seen < DESCRIBED:
            regions.append(region)
        elif (place := random.integers(seen + 1)) < DESCRIBED:
            regions[place] = region
    if len(series) <= QUERIES:
        raise SystemExit(f"{manifest} has {len(series)} cases. Give one with more than {QUERIES}.")
    shuffled = [series[i] for i in random.permutation(len(series))]
    rows = [
        texture_peers.bag_of_words(regions),
        texture_peers.fisher_encoding(regions),
        texture_peers.fisher(regions),
        shape_peers.zernike(regions),
        *shape_peers.time_warping(shuffled[:QUERIES], shuffled[QUERIES:]),
    ]
    show(rows)
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    measure(parser.parse_args().manifest)
