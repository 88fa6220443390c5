"""NIfTI-1 and NIfTI-2 in one file, plain or gzipped."""

import gzip
from math import prod
from typing import IO, Any, cast

import numpy as np
from nibabel.nifti1 import Nifti1Header
from nibabel.nifti2 import Nifti2Header

from casekin_indexing import limits
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.geometry import Grid, is_spacing
from casekin_indexing.imaging.source import Format, decoding
from casekin_indexing.imaging.voxels import Voxels

_RAS_TO_LPS = np.array([-1, -1, 1])
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # By unit code: metres and microns.
_MAX_HEADER_BYTES = 64 * limits.MIB


def open_nifti(file: IO[bytes]) -> Voxels:
    with decoding(Format.NIFTI):
        compressed = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=file, mode="rb")) if compressed else file
        header = _header(stream.read(Nifti2Header.sizeof_hdr))
        sizes = [*map(int, header.get_data_shape()), 1, 1]
        shape = (sizes[2], sizes[1], sizes[0])
        limits.require_readable_shape(*shape)
        dtype = header.get_data_dtype()
        if dtype.kind == "c":
            message = "The NIfTI file holds complex numbers. Save their magnitude instead."
            raise CasekinError("unsupported_pixels", message)
        scale = _MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1.0)
        axes = header.get_best_affine()[:3].T * _RAS_TO_LPS * scale
        if (header["sform_code"] or header["qform_code"]) and axes[:3].any(axis=1).all():
            steps = axes[2::-1]
            grid = Grid.regular(shape, axes[3], steps)
        else:
            across, down, deep = (float(size) * scale for size in header["pixdim"][1:4])
            spacing = (down, across) if is_spacing(down, across) else None
            steps, grid = None, Grid.unplaced(shape, spacing, deep if is_spacing(deep) else None)
        offset = max(header.get_data_offset(), header.single_vox_offset)
        limits.require_within(offset, _MAX_HEADER_BYTES, "bytes in a header", "Export it again.")
        slope, intercept = header.get_slope_inter()
        return Voxels(
            kind=Format.NIFTI,
            grid=grid,
            steps=steps,
            stream=stream,
            offset=offset,
            dtype=np.dtype(np.uint8) if dtype.names else dtype,
            frames=prod(sizes[3:]),
            channels=len(dtype.names) if dtype.names else 1,
            coloured=bool(dtype.names),
            slope=slope or 1.0,
            intercept=intercept or 0.0,
        )


def _header(start: bytes) -> Any:
    kinds: tuple[Any, ...] = (Nifti1Header, Nifti2Header)
    for kind in kinds:
        if kind.may_contain_header(start):
            header = kind(start[: kind.sizeof_hdr], check=False)
            if header["magic"] != kind.single_magic:
                message = "This NIfTI header has its voxels in another file. Save one .nii file."
                raise CasekinError("detached_data", message)
            # The standard reads these as they are set here, but nibabel refuses them.
            header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1
            header["pixdim"][1:4] = np.abs(header["pixdim"][1:4])
            return header
    message = "The file is gzipped, but what it holds is not NIfTI. Unpack it, or send a ZIP."
    raise CasekinError("unknown_format", message)
