"""Synthetic lesions: drawn from formulas, and from no patient. For the demo and for tests."""

import csv
import io
import zipfile
from dataclasses import dataclass
from typing import BinaryIO

import cv2
import numpy as np

from casekin_indexing.arrays import Array, Floats

SIDE = 256
SPACING_MM = 0.8
KINDS = ("smooth", "rim-enhancing", "spiculated")


@dataclass(frozen=True)
class Sample:
    label: str
    image: bytes
    mask: bytes


def draw(patient: int, view: int = 0) -> Sample:
    """One slice through a made-up patient's lesion. Their other slices resemble it."""
    kind = KINDS[patient % len(KINDS)]
    theirs, this = np.random.default_rng([patient]), np.random.default_rng([patient, view + 1])
    y, x = np.mgrid[:SIDE, :SIDE] - SIDE / 2
    organ = np.hypot(x / theirs.uniform(92, 104), y / theirs.uniform(108, 120))
    folds = np.abs(_noise(theirs, 5) + 0.3 * _noise(this, 5))
    pixels = np.where(organ < 1, 0.3 + 0.09 * np.tanh(2 * folds), 0.02)
    pixels += 0.5 * np.exp(-(((organ - 1) / 0.03) ** 2))

    centre = theirs.uniform(-42, 42, 2) + this.normal(0, 1.5, 2)
    angle = np.arctan2(y - centre[1], x - centre[0])
    edge = 1 + sum(
        theirs.uniform(0.02, 0.22 / n) * np.cos(n * angle + theirs.uniform(0, 7)) for n in (2, 3, 4)
    )
    if kind == "spiculated":
        edge *= 0.9 + theirs.uniform(0.2, 0.5) * np.cos(theirs.integers(7, 13) * angle / 2) ** 6
    radius = theirs.uniform(14, 30) * this.uniform(0.85, 1.05)
    depth = np.hypot(x - centre[0], y - centre[1]) / (radius * edge)
    tissue = {
        "smooth": 0.74 + 0.02 * _noise(this, 4),
        "rim-enhancing": 0.24
        + 0.55 * np.exp(-(((depth - 0.85) / 0.2) ** 2))
        + 0.04 * _noise(this, 2),
        "spiculated": 0.62 + 0.07 * _noise(this, 1.3),
    }[kind]
    mask = depth < 1
    pixels = cv2.GaussianBlur(np.where(mask, tissue, pixels), (0, 0), 0.9)
    pixels = theirs.uniform(0.8, 1.1) * (pixels + this.normal(0, 0.015, pixels.shape))
    return Sample(f"synthetic {kind}", _png(255 * pixels.clip(0, 1)), _png(255 * mask))


def write_batch(file: BinaryIO, patients: range, views: int) -> None:
    """A ZIP with a manifest."""
    manifest = io.StringIO()
    rows = csv.writer(manifest)
    rows.writerow(["id", "image", "mask", "label", "patient", "spacing_mm", "age"])
    with zipfile.ZipFile(file, "w") as archive:
        for patient in patients:
            for view in range(views):
                sample, name = draw(patient, view), f"synthetic-{patient:03}-{view}"
                image, mask = f"images/{name}.png", f"masks/{name}.png"
                archive.writestr(image, sample.image)
                archive.writestr(mask, sample.mask)
                age = 25 + 37 * patient % 60
                rows.writerow(
                    [name, image, mask, sample.label, f"made-up-{patient}", SPACING_MM, age]
                )
        archive.writestr("manifest.csv", manifest.getvalue())


def _noise(random: np.random.Generator, grain: float) -> Floats:
    smooth: Array = cv2.GaussianBlur(
        random.standard_normal((SIDE, SIDE), np.float32), (0, 0), grain
    )
    scaled: Floats = smooth / smooth.std()
    return scaled


def _png(values: Array) -> bytes:
    return cv2.imencode(".png", values.astype(np.uint8))[1].tobytes()
