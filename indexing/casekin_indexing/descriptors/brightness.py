"""Brightness on a scale that means the same from one image to the next."""

import numpy as np

from casekin_indexing.arrays import Floats
from casekin_indexing.imaging import nyul
from casekin_indexing.imaging.region import Region

# Calibrated values are spread most finely within this many units of zero: soft tissue, in CT.
_CALIBRATED_SPAN = 100
# Keeps the noise of dark pixels from being stretched by the logarithm.
_FLOOR = 0.2


def relative_brightness(values: Floats, region: Region) -> Floats:
    """The logarithm of some of a region's values over the median of its slice's foreground."""
    if region.calibrated:
        return np.arcsinh(values / _CALIBRATED_SPAN)
    sparse = region.pixels[::4, ::4]
    dark = float(np.quantile(sparse, 0.01, method="lower"))
    span = float(nyul.landmarks(sparse)[1]) - dark
    logarithms: Floats = np.log(_FLOOR + np.maximum(values - dark, 0) / (span if span > 0 else 1))
    return logarithms
