"""Curvature scale space, MPEG-7's descriptor of an outline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from casekin_indexing.arrays import Floats, Mask
from casekin_indexing.descriptors.descriptor import Descriptor, Vocabulary
from casekin_indexing.imaging.outline import evenly_spaced, perimeter, trace
from casekin_indexing.imaging.region import Region

PEAKS = 10
_POINTS = 256
_SCALES = 96
_LEAST_SMOOTHING_PX = 2.0
# A straight edge wavers about zero curvature. To count as concave, an outline smoothed by σ must
# bend more than a step of a quarter of a pixel does, which is this over σ².
_STEP = 0.06


@dataclass(frozen=True, kw_only=True)
class CurvatureScaleSpace(Descriptor):
    """Circularity, eccentricity, then the heights and the places of the `PEAKS` highest peaks.

    The outline is smoothed more and more, and a peak is where two of its inflections meet and
    vanish. A height grows with the smoothing that this took. A place is a share of the perimeter,
    clockwise from the highest peak. Missing peaks are zeros. The values ignore position, size and
    rotation.
    """

    aspect = "shape"

    def describe(self, region: Region, vocabulary: Vocabulary) -> Floats:
        outline = trace(region.mask)
        points = evenly_spaced(outline, _POINTS)
        spectrum = np.fft.fft(points[:, 0] + 1j * points[:, 1])
        pixel = 1 / max(perimeter(outline), 1)
        scales = np.geomspace(1 / _POINTS, 0.25, _SCALES)
        scales = scales[scales >= min(_LEAST_SMOOTHING_PX * pixel, scales[-1])]
        frequencies = 2 * np.pi * np.fft.fftfreq(_POINTS, 1 / _POINTS)
        smoothed = spectrum * np.exp(-0.5 * np.outer(scales, frequencies) ** 2)
        velocity = np.fft.ifft(smoothed * 1j * frequencies)
        acceleration = np.fft.ifft(smoothed * -(frequencies**2))
        speed = np.abs(velocity)
        bend = (velocity.conj() * acceleration).imag  # The curvature, times the speed cubed.

        levels, places = _peaks(bend < -_STEP * (pixel / scales[:, None]) ** 2 * speed**3)
        peaks = np.zeros((2, PEAKS))
        # MPEG-7's height, from the number of passes of a (1, 2, 1) / 4 filter with this variance.
        peaks[0, : len(levels)] = 3.8 * (2 * scales[levels.astype(int)] ** 2) ** 0.6
        peaks[1, : len(levels)] = (places - places[:1]) % 1
        overall = _circularity(smoothed[0], frequencies, speed[0].mean()), _eccentricity(points)
        return np.concatenate([overall, *peaks], dtype=np.float32)

    def feature_names(self, vocabulary: Vocabulary) -> Sequence[str]:
        peaks = [f"{what} of dent {i + 1}" for what in ("height", "place") for i in range(PEAKS)]
        return ["circularity", "eccentricity", *peaks]


def _peaks(concave: Mask) -> tuple[Floats, Floats]:
    """The levels and places of the highest peaks, given (level, point) where the curve is concave.

    A stretch that bends one way is at its peak if the next level has no such stretch near it.
    """
    following = np.concatenate([concave[1:], np.zeros_like(concave[:1])])
    continues = np.any([np.roll(following, by, axis=1) == concave for by in range(-2, 3)], axis=0)
    begins = concave != np.roll(concave, 1, axis=1)
    found = []
    for level in np.flatnonzero(begins.any(axis=1))[::-1]:
        starts = np.flatnonzero(begins[level])
        # Twice round, for the stretch that passes the outline's first point.
        edges = np.append(starts, starts[0] + _POINTS)
        lasts = np.logical_or.reduceat(np.tile(continues[level], 2), edges)[:-1]
        found += [
            (level, (edges[i] + edges[i + 1]) / (2 * _POINTS)) for i in np.flatnonzero(~lasts)
        ]
        if len(found) >= PEAKS:
            break
    levels, places = np.reshape(found[:PEAKS], (-1, 2)).T
    return levels, places


def _circularity(spectrum: Floats, frequencies: Floats, length: float) -> float:
    """4π area / perimeter², from a curve's Fourier series: 1 for a circle and 0 for a line."""
    area = frequencies @ np.abs(spectrum / _POINTS) ** 2 / 2
    return float(4 * np.pi * area / length**2) if length > 1e-6 else 1.0


def _eccentricity(points: Floats) -> float:
    """The ratio of the outline's spreads along its principal axes, each at least a pixel's."""
    least, most = np.linalg.eigvalsh(np.cov(points.T)) + 1 / 12
    return float(np.sqrt(most / least))
