"""Dice of each segmenter against a manifest's masks, from seeded prompts.

python -m benchmarks.segmentation MANIFEST [--where fold=4,5] [--segmenter default]
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
from rich.console import Console
from rich.table import Table
from threadpoolctl import threadpool_limits

from benchmarks.prompts import Condition, click, loose_box, manifest_lesions, stroke
from casekin_indexing.arrays import Array, Mask
from casekin_indexing.imaging.segmentation.prompted import outline
from casekin_indexing.imaging.selection import Prompt, Segmenter

DISK_RADIUS = 1 / 16  # Of the image's side.


def dice(first: Mask, second: Mask) -> float:
    both = np.count_nonzero(first & second)
    return float(2 * both / (np.count_nonzero(first) + np.count_nonzero(second)))


def measure(
    manifest: Path, where: Condition | None, segmenters: Sequence[Segmenter]
) -> dict[tuple[str, str], Array]:
    """For each prompt and method, a row of (Dice, CPU milliseconds) for each case."""
    results = defaultdict(list)
    for _, lesion, rng in manifest_lesions(manifest, where):
        section = lesion.described_sections[0]
        truth = section.mask
        box, point, strokes = loose_box(truth, rng), click(truth, rng), (stroke(truth, rng),)
        centre = np.argwhere(truth).mean(axis=0)[::-1]
        radius = np.full(2, DISK_RADIUS * np.sqrt(truth.size))
        first, last = np.reshape(box, (2, 2))
        for key, middle, radii in (
            (("loose box", "ellipse in the box"), (first + last - 1) / 2, (last - first) / 2),
            (("click", "disk at the true centre"), centre, radius),
            (("click", "disk at the click"), np.array(point), radius),
        ):
            results[key].append((dice(_ellipse(middle, radii, truth.shape), truth), 0.0))
        for name, prompt in {
            "loose box": Prompt(box=box),
            "click": Prompt(point=point),
            "stroke": Prompt(strokes=strokes),
            "loose box and stroke": Prompt(box=box, strokes=strokes),
        }.items():
            for segmenter in segmenters:
                start = time.process_time()
                found = outline(section.pixels, replace(prompt, segmenter=segmenter))
                elapsed = 1000 * (time.process_time() - start)
                results[name, segmenter].append((dice(found, truth), elapsed))
    return {key: np.array(results[key]) for key in sorted(results, key=lambda key: key[0])}


def show(results: dict[tuple[str, str], Array]) -> None:
    table = Table("Prompt", "Method")
    for heading in "Cases", "Median Dice", "Mean", "Under 0.5", "Median ms":
        table.add_column(heading, justify="right")
    for key, rows in results.items():
        scores, times = rows.T
        figures = f"{np.median(scores):.3f}", f"{scores.mean():.3f}", f"{(scores < 0.5).mean():.0%}"
        table.add_row(*key, str(len(rows)), *figures, f"{np.median(times):.0f}")
    Console().print(table)


def _ellipse(centre: Array, radii: Array, shape: tuple[int, ...]) -> Mask:
    y, x = np.ogrid[: shape[0], : shape[1]]
    return np.asarray(((x - centre[0]) / radii[0]) ** 2 + ((y - centre[1]) / radii[1]) ** 2 <= 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--where", type=Condition.parse, metavar="COLUMN=VALUES")
    parser.add_argument("--segmenter", action="append", choices=get_args(Segmenter))
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    with threadpool_limits(1):
        chosen = arguments.segmenter or get_args(Segmenter)
        show(measure(arguments.manifest, arguments.where, chosen))
