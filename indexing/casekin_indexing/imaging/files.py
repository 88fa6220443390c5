"""Opening a file with the reader that its content calls for.

The readers of DICOM and of volumes are imported when first needed, as most queries are pictures.
"""

from contextlib import ExitStack

from casekin_indexing.imaging.drawing import Drawing
from casekin_indexing.imaging.raster import open_raster
from casekin_indexing.imaging.selection import Selection
from casekin_indexing.imaging.source import Format, Source, identify, open_source
from casekin_indexing.imaging.volume import Scan, choose_frame
from casekin_indexing.imaging.voxels import Voxels

_DICOM = (Format.DICOM, Format.ZIP)
_VOLUMES = (Format.NIFTI, Format.NRRD)


def open_scan(
    files: ExitStack, image: Source, frame: int | None, mask: Source | None = None
) -> Scan:
    """A DICOM `mask` picks the volume that it was drawn on, from a series that holds several."""
    kind = identify(image, "image")
    if kind in _DICOM:
        from casekin_indexing.imaging.dicom.series import open_series

        outline = mask if mask is not None and identify(mask, "mask") in _DICOM else None
        return open_series(files, image, frame, outline)
    if kind in _VOLUMES:
        return _open_voxels(files, image, kind).scan(frame)
    if kind is not Format.TIFF:
        choose_frame(1, frame)
    return open_raster(files.enter_context(open_source(image)), kind, frame).scan()


def open_drawing(files: ExitStack, mask: Source, selection: Selection, scan: Scan) -> Drawing:
    kind = identify(mask, "mask")
    if kind in _DICOM:
        from casekin_indexing.imaging.dicom.masks import open_dicom_mask

        return open_dicom_mask(files, mask, scan)
    if kind in _VOLUMES:
        return _open_voxels(files, mask, kind).drawing(selection.frame)
    return open_raster(files.enter_context(open_source(mask)), kind, selection.frame).drawing()


def _open_voxels(files: ExitStack, source: Source, kind: Format) -> Voxels:
    file = files.enter_context(open_source(source))
    if kind is Format.NIFTI:
        from casekin_indexing.imaging.nifti import open_nifti

        return open_nifti(file)
    from casekin_indexing.imaging.nrrd import open_nrrd

    return open_nrrd(file)
