"""Pictures without geometry, as images and as masks, and the readers of PNG, JPEG and BMP."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile
from PIL.ExifTags import Base
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from casekin_indexing import limits
from casekin_indexing.arrays import Array
from casekin_indexing.imaging.drawing import Drawing
from casekin_indexing.imaging.geometry import Grid, Shape
from casekin_indexing.imaging.intensity import from_stored
from casekin_indexing.imaging.mask_values import layer_of, layer_of_colours, patches_of
from casekin_indexing.imaging.source import Format, decoding
from casekin_indexing.imaging.volume import Scan

SHOWN_KEY = "casekin-shown"
"""A PNG text key that marks a mask as lying over the picture that Casekin shows."""

_PILLOW: dict[Format, Callable[[IO[bytes]], ImageFile]] = {
    Format.PNG: PngImageFile,
    Format.JPEG: JpegImageFile,
    Format.BMP: BmpImageFile,
}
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
    white_is_zero: bool = False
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
                yield from_stored(
                    self._through_palette(_negative(plane) if self.white_is_zero else plane)
                )

        return Scan(grid=self.grid, read=read)

    def drawing(self) -> Drawing:
        planes = self.planes(range(self.stored_shape[0]))
        if self.palette is not None and not self._holds_indices(next(self.planes([0]))):
            return self._drawing(map(self._through_palette, planes), coloured=True)
        # Some writers of these store the region as set bits, and others as clear ones.
        if self.white_is_zero and _border(next(self.planes([0]))).astype(bool).mean() > 0.5:
            planes = map(_negative, planes)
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
        background = np.bincount(_border(plane)).argmax()
        colour = self._through_palette(np.array(background)).tolist()
        blank = colour[3:] == [0] or colour[:3] in ([0] * 3, [255] * 3)
        return bool(background == 0 or not blank)


def _border(plane: Array) -> Array:
    return np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])


def _negative(plane: Array) -> Array:
    return ~plane if plane.dtype.kind in "bu" else -plane


def open_picture(file: IO[bytes], kind: Format) -> Raster:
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
