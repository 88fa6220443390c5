"""The margin of a region, unrolled into a strip of intensity profiles across its outline."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from casekin_indexing.arrays import Floats, Integers
from casekin_indexing.imaging.outline import trace
from casekin_indexing.imaging.region import Region

# The deviation, in points of the outline, of the Gaussian whose derivative gives the tangents.
_SMOOTHING = 8.0
_MAX_PROFILES = 2048


@dataclass(frozen=True)
class Margin:
    strip: Floats
    """(point of the outline, depth): each row runs along a normal, from inside to outside."""
    quadrants: Integers
    """Where each point lies from the region's centre: 0 and 1 above, 2 and 3 below, left first."""


def unroll_margin(region: Region, reach: int) -> Margin:
    """Sample `reach` pixels on each side of the outline of the region's largest piece."""
    outline = trace(region.mask)
    tangents = gaussian_filter1d(outline, _SMOOTHING, axis=0, order=1, mode="wrap")
    kept = slice(None, None, -(-len(outline) // _MAX_PROFILES))
    columns, rows = outline[kept].T
    # The outline runs clockwise, so a quarter turn to the left points outwards.
    angles = np.arctan2(-tangents[kept, 0], tangents[kept, 1])
    depths = np.arange(-reach, reach + 1)
    strip = cv2.remap(
        region.pixels,
        (columns[:, None] + np.cos(angles)[:, None] * depths).astype(np.float32),
        (rows[:, None] + np.sin(angles)[:, None] * depths).astype(np.float32),
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    quadrants = 2 * (rows > rows.mean()) + (columns > columns.mean())
    return Margin(np.asarray(strip, np.float32), quadrants)
