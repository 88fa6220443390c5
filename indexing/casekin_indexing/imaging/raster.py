"""PNG, JPEG, BMP and TIFF at native depth, as images and as masks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import IO

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from casekin_indexing import limits
from casekin_indexing.arrays import Array
from casekin_indexing.imaging.drawing import Drawing
from casekin_indexing.imaging.geometry import Grid, Shape
from casekin_indexing.imaging.intensity import from_unlabelled
from casekin_indexing.imaging.mask_values import layer_of, layer_of_colours, patches_of
from casekin_indexing.imaging.source import Format, decoding
from casekin_indexing.imaging.volume import Scan, choose_frame

SHOWN_KEY = "casekin-shown"
"""A PNG text key that marks a mask as lying over the picture that Casekin shows."""

_PILLOW = {Format.PNG: PngImageFile, Format.JPEG: JpegImageFile, Format.BMP: BmpImageFile}
_PNG_DEPTH_AT = 24
# For each EXIF orientation: whether to transpose, and the axes to flip afterwards.
_ORIENTATIONS = {
    2: (False, (1,)),
    3: (False, (0, 1)),
    4: (False, (0,)),
    5: (True, ()),
    6: (True, (1,)),
    7: (True, (0, 1)),
    8: (True, (0,)),
}


@dataclass(frozen=True, kw_only=True)
class Raster:
    kind: Format
    stored_shape: Shape
    page: Callable[[int], Array]
    """(row, column) of greys or indices, or (row, column, channel)."""
    orientation: int
    coloured: bool
    frames: int = 1
    palette: Array | None = None
    lossy: bool = False
    shown: bool = False

    @property
    def grid(self) -> Grid:
        pages, rows, columns = self.stored_shape
        turned = _ORIENTATIONS.get(self.orientation, (False,))[0]
        return Grid.unplaced((pages, columns, rows) if turned else self.stored_shape)

    def planes(self, numbers: Sequence[int]) -> Iterator[Array]:
        transposed, flips = _ORIENTATIONS.get(self.orientation, (False, ()))
        for number in numbers:
            with decoding(self.kind):
                plane = self.page(number)
            yield np.flip(plane.swapaxes(0, 1) if transposed else plane, flips)

    def scan(self) -> Scan:
        def read(numbers: Sequence[int]) -> Iterator[Array]:
            for plane in self.planes(numbers):
                yield from_unlabelled(self._through_palette(plane))

        return Scan(grid=self.grid, read=read)

    def drawing(self) -> Drawing:
        planes = self.planes(range(self.stored_shape[0]))
        if self.palette is not None:
            first = next(self.planes([0]))
            if not self._holds_indices(first):
                return self._drawing(map(self._through_palette, planes), coloured=True)
        return self._drawing(planes, self.coloured)

    def _drawing(self, planes: Iterator[Array], coloured: bool) -> Drawing:
        if coloured:
            layer = layer_of_colours(planes, lossy=self.lossy)
        else:
            layer = layer_of(patches_of(planes), lossy=self.lossy)
        return Drawing(grid=self.grid, layers=[layer], shown=self.shown)

    def _through_palette(self, plane: Array) -> Array:
        return plane if self.palette is None else self.palette.take(plane, axis=0, mode="clip")

    def _holds_indices(self, plane: Array) -> bool:
        """Not where an optimiser chose the palette, which puts the background at any index."""
        used = self._through_palette(np.flatnonzero(np.bincount(plane.ravel())))
        if len(used) > 16 and (used[:, :3] == used[:, :1]).all():
            return False
        border = np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])
        background = np.bincount(border).argmax()
        colour = self._through_palette(np.array(background)).tolist()
        blank = colour[3:] == [0] or colour[:3] in ([0] * 3, [255] * 3)
        return bool(background == 0 or not blank)


def open_raster(file: IO[bytes], kind: Format, frame: int | None) -> Raster:
    with decoding(kind):
        return _open_tiff(file, frame) if kind is Format.TIFF else _open_picture(file, kind)


def _open_picture(file: IO[bytes], kind: Format) -> Raster:
    deep = kind is Format.PNG and file.read(_PNG_DEPTH_AT + 1)[-1] == 16
    file.seek(0)
    picture = _PILLOW[kind](file)
    limits.require_readable_shape(1, picture.height, picture.width)
    orientation = picture.getexif().get(Base.Orientation, 1)
    palette = None
    if deep and len(picture.getbands()) > 1:
        from imagecodecs import png_decode  # Pillow keeps 8 bits of each colour.

        file.seek(0)
        pixels = png_decode(file.read())
    elif picture.mode == "P":
        pixels = np.asarray(picture)
        picture.apply_transparency()
        palette = np.array(picture.getpalette("RGBA"), np.uint8).reshape(-1, 4)
    else:
        plain = {"CMYK": "RGB", "YCbCr": "RGB", "1": "L"}.get(picture.mode)
        pixels = np.asarray(picture.convert(plain) if plain else picture)
    return Raster(
        kind=kind,
        stored_shape=(1, picture.height, picture.width),
        page=lambda _: pixels,
        orientation=orientation,
        coloured=pixels.ndim == 3,
        palette=palette,
        lossy=kind is Format.JPEG,
        shown=SHOWN_KEY in picture.info,
    )


def _open_tiff(file: IO[bytes], frame: int | None) -> Raster:
    from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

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
            return (~pixels[..., :3] * (~pixels[..., 3:4] / 255)).astype(pixels.dtype)
        if first.photometric == PHOTOMETRIC.MINISWHITE:
            return ~pixels if pixels.dtype.kind in "bu" else -pixels
        return pixels.astype(np.uint8) if pixels.dtype == bool and indexed else pixels

    indexed = first.photometric == PHOTOMETRIC.PALETTE and first.colormap is not None
    return Raster(
        kind=Format.TIFF,
        stored_shape=shape,
        page=page,
        orientation=first.tags.valueof(Base.Orientation, 1),
        coloured="S" in first.axes,
        frames=frames,
        palette=(np.asarray(first.colormap).T >> 8).astype(np.uint8) if indexed else None,
        lossy=first.compression == COMPRESSION.JPEG,
    )
