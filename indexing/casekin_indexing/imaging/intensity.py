"""Stored values turned into grey ones that mean the same whichever format held them."""

import cv2
import numpy as np

from casekin_indexing.arrays import Array, Mask

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_BELOW_AIR_HU = -1500


def grey(pixels: Array) -> Array:
    """(row, column) from that or (row, column, channel). What is transparent counts as black."""
    if pixels.ndim == 2:
        return pixels.astype(np.uint8) * 255 if pixels.dtype == bool else pixels
    channels = pixels.shape[2]
    if channels < 3:
        values = pixels[..., 0]
    elif pixels.dtype in (np.uint8, np.uint16):
        values = cv2.cvtColor(np.ascontiguousarray(pixels[..., :3]), cv2.COLOR_RGB2GRAY)
    else:
        values = pixels[..., :3].astype(np.float32) @ _LUMA
    if channels in (2, 4) and (alpha := pixels[..., -1]).min() < alpha.max():
        return (values * (alpha / np.float32(alpha.max()))).astype(values.dtype)
    return values


def rescaled(stored: Array, slope: float = 1.0, intercept: float = 0.0) -> Array:
    """In at most 32 bits and the machine's byte order; in 16 where that loses nothing."""
    if stored.dtype.kind in "iu":
        if (slope, intercept) == (1, 0) and stored.itemsize <= 2:
            return stored.astype(stored.dtype.newbyteorder("="), copy=False)
        ends = [slope * int(value) + intercept for value in (stored.min(), stored.max())]
        if abs(slope) == 1 and intercept % 1 == 0 and max(map(abs, ends)) < 2**15:
            # Wrapping on the way does no harm, as the result is known to fit.
            return stored.astype(np.int16) * int(slope) + np.array(int(intercept)).astype(np.int16)
    with np.errstate(all="ignore"):
        values = (stored.astype(np.float64) * slope + intercept).astype(np.float32)
    return padded(values, np.isinf(values))


def padded(pixels: Array, padding: Mask) -> Array:
    if not padding.any():
        return pixels
    values = pixels.astype(np.float32)
    values[padding] = np.nan
    return values


def without_ct_padding(pixels: Array) -> Array:
    """Scanners fill what they did not reconstruct with values far below air's, often unmarked."""
    return padded(pixels, pixels < _BELOW_AIR_HU)


def is_hounsfield(pixels: Array, stated: bool | None) -> bool:
    """What the file states, or else whether there is air near -1000 and little just below it.

    NIfTI and NRRD do not name the modality, and a CT must be described alike in every format.
    """
    if stated is not None or pixels.dtype.kind == "u":
        return bool(stated)
    sample = pixels[::2, ::2]
    air = np.count_nonzero((sample > -1100) & (sample < -800))
    below = np.count_nonzero((sample > _BELOW_AIR_HU) & (sample <= -1100))
    return bool(air > 0.01 * sample.size and below < 0.1 * air)


def from_stored(
    stored: Array, slope: float = 1.0, intercept: float = 0.0, hounsfield: bool | None = None
) -> Array:
    """The grey values of a slice that is not DICOM, whose file seldom says whether it is a CT."""
    pixels = rescaled(grey(stored), slope, intercept)
    return without_ct_padding(pixels) if is_hounsfield(pixels, hounsfield) else pixels
