"""The ellipse that fills a region's box, which changes little when the outline is careless."""

from dataclasses import replace

import numpy as np

from casekin_indexing.arrays import Mask
from casekin_indexing.imaging.region import Region


def ellipse(shape: tuple[int, ...], height: float, width: float) -> Mask:
    """A centred ellipse whose axes are these fractions of the sides. It is never empty."""
    down, across = (
        (2 * np.arange(count) + 1 - count) / max(share * count, 2)
        for count, share in zip(shape, (height, width), strict=True)
    )
    inside: Mask = down[:, None] ** 2 + across**2 <= 1
    return inside


def as_oval(region: Region) -> Region:
    mask = np.zeros_like(region.mask)
    mask[region.bounds] = ellipse(mask[region.bounds].shape, 1, 1)
    return replace(region, mask=mask)
