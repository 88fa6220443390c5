"""Opening files with the readers that their content calls for.

Most readers are imported when first needed, as a query in PNG or JPEG should not wait for them.
"""

from contextlib import ExitStack
from functools import cached_property
from typing import IO, TYPE_CHECKING

from casekin_indexing.imaging.drawing import Drawing
from casekin_indexing.imaging.raster import Raster, open_picture
from casekin_indexing.imaging.source import Format, Source, decoding, identify, open_source
from casekin_indexing.imaging.volume import Scan, choose_frame
from casekin_indexing.imaging.voxels import Voxels

if TYPE_CHECKING:
    from casekin_indexing.imaging.dicom.instance import Instance


class Input:
    """An image or a mask, whose files stay open as long as `files` does."""

    def __init__(self, files: ExitStack, source: Source, role: str) -> None:
        self._files, self._source = files, source
        self._kind = identify(source, role)

    def scan(self, frame: int | None, mask: "Input | None" = None) -> Scan:
        """A DICOM `mask` picks the volume that it was drawn on from a series of several."""
        if self._instances:
            from casekin_indexing.imaging.dicom.series import open_series

            return open_series(self._instances, frame, mask._instances if mask else ())
        if voxels := self._voxels():
            return voxels.scan(frame)
        raster = self._raster(frame)
        choose_frame(raster.frames, frame)
        return raster.scan()

    def drawing(self, frame: int | None, scan: Scan) -> Drawing:
        if self._instances:
            from casekin_indexing.imaging.dicom.masks import read_dicom_mask

            return read_dicom_mask(self._instances, scan)
        if voxels := self._voxels():
            return voxels.drawing(frame)
        return self._raster(frame).drawing()

    @cached_property
    def _instances(self) -> "list[Instance]":
        if self._kind not in (Format.DICOM, Format.ZIP):
            return []
        from casekin_indexing.imaging.dicom.series import read_instances

        return read_instances(self._files, self._source)

    def _voxels(self) -> Voxels | None:
        if self._kind is Format.NIFTI:
            from casekin_indexing.imaging.nifti import open_nifti

            return open_nifti(self._open())
        if self._kind is Format.NRRD:
            from casekin_indexing.imaging.nrrd import open_nrrd

            return open_nrrd(self._open())
        return None

    def _raster(self, frame: int | None) -> Raster:
        if self._kind is not Format.TIFF:
            with decoding(self._kind):
                return open_picture(self._open(), self._kind)
        from casekin_indexing.imaging.tiff import open_tiff

        with decoding(self._kind):
            return open_tiff(self._open(), frame)

    def _open(self) -> IO[bytes]:
        return self._files.enter_context(open_source(self._source))
