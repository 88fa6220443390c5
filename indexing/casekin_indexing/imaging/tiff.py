"""TIFF at native depth, whose pages are the slices of a volume."""

from math import prod
from typing import IO

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

from casekin_indexing import limits
from casekin_indexing.arrays import Array
from casekin_indexing.imaging.raster import Raster
from casekin_indexing.imaging.source import Format
from casekin_indexing.imaging.volume import choose_frame


def open_tiff(file: IO[bytes], frame: int | None) -> Raster:
    # OME metadata may name other files, and every page is in this one without it.
    tiff = TiffFile(file, name="image", is_ome=False, is_mmstack=False, is_ndtiff=False)
    limits.require_within(len(tiff.pages), limits.MAX_SLICES, "pages in a TIFF", "Split it.")
    first = tiff.pages.first
    limits.require_readable_shape(1, first.imagelength, first.imagewidth)
    for size in (first.size, prod(first.chunks)):
        what = "samples in a TIFF's page or tile"
        limits.require_within(size, 4 * limits.MAX_SLICE_PIXELS, what, "Save it grey or as RGB.")
    series = tiff.series[0]
    pages = list(series.pages)
    if len(pages) == 1:  # Pages that were written one at a time make a series each.
        pages = [page for page in tiff.pages if page.shape == first.shape]
    stacked = series.shape[: -len(first.shape)]
    count = stacked[-1] if len(stacked) > 1 else len(pages)
    frames = len(pages) // count
    start = count * choose_frame(frames, frame) if frames > 1 else 0
    shape = (count, first.imagelength, first.imagewidth)
    limits.require_readable_shape(*shape)

    def page(number: int) -> Array:
        found = pages[start + number]
        assert found is not None
        pixels = found.asarray(maxworkers=1)
        if "S" in first.axes:
            pixels = np.moveaxis(pixels, first.axes.index("S"), -1)
        if pixels.shape[:2] != shape[1:]:
            raise ValueError("a page of another shape")
        if first.photometric == PHOTOMETRIC.SEPARATED:
            return np.asarray(~pixels[..., :3] * (~pixels[..., 3:4] / 255), pixels.dtype)
        return pixels.astype(np.uint8) if pixels.dtype == bool and indexed else pixels

    indexed = first.photometric == PHOTOMETRIC.PALETTE and first.colormap is not None
    return Raster(
        kind=Format.TIFF,
        stored_shape=shape,
        page=page,
        orientation=first.tags.valueof("Orientation", 1),
        coloured="S" in first.axes,
        frames=frames,
        white_is_zero=first.photometric == PHOTOMETRIC.MINISWHITE,
        palette=(np.asarray(first.colormap).T >> 8).astype(np.uint8) if indexed else None,
        lossy=first.compression == COMPRESSION.JPEG,
    )
