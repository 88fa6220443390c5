"""A frame's stored values as grey ones: rescaled, inverted once, and with padding as NaN."""

import numpy as np
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut

from casekin_indexing.arrays import Array, Mask
from casekin_indexing.imaging.dicom.frames import Frame
from casekin_indexing.imaging.dicom.instance import items, number, text, values
from casekin_indexing.imaging.intensity import grey, padded, rescaled, without_ct_padding

_SCALING = "PixelValueTransformationSequence"


def holds_hounsfield(frame: Frame) -> bool:
    """Not a scout, a screen capture or an iodine map, though their modality is CT too."""
    header = frame.instance.header
    return (
        text(header, "Modality") == "CT"
        and text(header, "PhotometricInterpretation") == "MONOCHROME2"
        and (number(header, "BitsAllocated") or 0) > 8
        and "LOCALIZER" not in values(header, "ImageType")
        and text(frame.holder(_SCALING, "RescaleType"), "RescaleType").upper() in ("", "HU", "US")
    )


def grey_values(frame: Frame, stored: Array) -> Array:
    header = frame.instance.header
    photometric = text(header, "PhotometricInterpretation")
    if photometric == "PALETTE COLOR":
        return grey(apply_color_lut(stored, header))
    if stored.ndim == 3:
        return rescaled(grey(stored))
    slope = frame.number(_SCALING, "RescaleSlope") or 1.0
    intercept = frame.number(_SCALING, "RescaleIntercept") or 0.0
    source, ends = stored, _stored_range(header, stored)
    if tables := items(header, "ModalityLUTSequence"):
        source, slope, intercept = apply_modality_lut(stored, header), 1.0, 0.0
        ends = 0, 2 ** tables[0].LUTDescriptor[2] - 1
    if photometric == "MONOCHROME1" or text(header, "PresentationLUTShape") == "INVERSE":
        # Mirrored in the range that the file could hold, which is the same for all its slices.
        slope, intercept = -slope, slope * sum(ends) + intercept
    pixels = rescaled(source, slope, intercept)
    if (padding := _padding(header, stored)) is not None:
        pixels = padded(pixels, padding)
    return without_ct_padding(pixels) if holds_hounsfield(frame) else pixels


def _stored_range(header: Dataset, stored: Array) -> tuple[int, int]:
    if stored.dtype.kind == "f":
        return 0, 0
    count = 2 ** int(header.BitsStored)
    return (-count // 2, count // 2 - 1) if stored.dtype.kind == "i" else (0, count - 1)


def _padding(header: Dataset, stored: Array) -> Mask | None:
    if (value := number(header, "PixelPaddingValue")) is None or stored.dtype.kind == "f":
        return None
    limit = number(header, "PixelPaddingRangeLimit")
    # Writers mix up US and SS here, so the bits are read as the pixels' own type.
    ends = np.array([value, value if limit is None else limit], int).astype(stored.dtype)
    padding: Mask = (stored >= ends.min()) & (stored <= ends.max())
    return padding
