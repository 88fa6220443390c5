"""Synthetic textured regions, ordinary and awkward."""

import numpy as np
from scipy.ndimage import gaussian_filter

from casekin_indexing.imaging.region import Region


def noise(shape=(96, 112), grain=1.5, seed=0):
    values = gaussian_filter(np.random.default_rng(seed).normal(size=shape), grain)
    return (100 + 30 * values / values.std()).astype(np.float32)


def ellipse(shape=(96, 112), centre=(46, 58), radii=(14, 19)):
    rows, columns = np.indices(shape)
    return np.hypot((rows - centre[0]) / radii[0], (columns - centre[1]) / radii[1]) <= 1


def textured(grain=1.5, seed=0):
    """A bright ellipse on a darker ground, both of smoothed noise."""
    mask = ellipse()
    return Region(pixels=noise(grain=grain, seed=seed) + np.float32(40) * mask, mask=mask)


def whole(pixels):
    return Region(pixels=np.asarray(pixels, np.float32), mask=np.ones(np.shape(pixels), bool))


def transformed(region, change):
    pixels, mask = (np.ascontiguousarray(change(array)) for array in (region.pixels, region.mask))
    return Region(pixels=pixels, mask=mask)


def awkward_regions():
    def marked(*parts):
        mask = np.zeros((96, 112), bool)
        for part in parts:
            mask[part] = True
        return Region(pixels=noise(), mask=mask)

    return {
        "one pixel": marked(np.s_[41, 41]),
        "row": marked(np.s_[41, 20:70]),
        "column": marked(np.s_[20:70, 41]),
        "pieces": marked(np.s_[11, 40], np.s_[40, 11], np.s_[61:64, 81:84]),
        "corner": marked(np.s_[:9, -9:]),
        "hole": Region(pixels=noise(), mask=ellipse() & ~ellipse(radii=(6, 6))),
        "whole image": whole(noise()),
        "one-pixel image": whole([[7]]),
        "tiny image": whole([[1, 5, 2], [8, 3, 4]]),
        "constant image": Region(pixels=np.full((96, 112), 0.1, np.float32), mask=ellipse()),
        "black image": whole(np.zeros((8, 8))),
        "huge values": Region(pixels=noise() * 1e20, mask=ellipse()),
        "tiny values": Region(pixels=noise() * 1e-20, mask=ellipse()),
        "calibrated": Region(pixels=noise() - 900, mask=ellipse(), calibrated=True),
    }
