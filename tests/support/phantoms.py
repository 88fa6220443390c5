"""Noisy slices with a known region."""

import numpy as np


def ellipse(x, y, across, down, shape=(160, 200)):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return ((columns - x) / across) ** 2 + ((rows - y) / down) ** 2 <= 1


def picture_of(mask, contrast=60.0, noise=5.0):
    return 100 + contrast * mask + np.random.default_rng(0).normal(0, noise, mask.shape)


def overlap(first, second):
    """Dice's coefficient."""
    return 2 * (first & second).sum() / (first.sum() + second.sum())
