"""Shown slices as an NRRD file, which reads back to the same values, spacing and units."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from casekin_indexing.arrays import Array


def nrrd_parts(
    planes: Sequence[Array], spacing_mm: float | None, calibrated: bool, notes: Mapping[str, str]
) -> Iterator[bytes]:
    """The header, then each plane, so that the file is never held whole. A note is one line."""
    dtype = np.result_type(*{plane.dtype for plane in planes})
    if dtype.kind == "f" or dtype.itemsize > 2:
        dtype = np.dtype(np.float32)
    rows, columns = planes[0].shape
    lines = [
        "NRRD0005",
        f"type: {'float' if dtype.kind == 'f' else dtype.name}",
        "dimension: 3",
        f"sizes: {columns} {rows} {len(planes)}",
        f"spacings: {spacing_mm or 'nan'} {spacing_mm or 'nan'} nan",
        f"sample units: {'HU' if calibrated else 'arbitrary'}",
        "endian: little",
        "encoding: raw",
        *(f"{key}:={value}" for key, value in notes.items()),
    ]
    yield "\n".join([*lines, "", ""]).encode("ascii")
    for plane in planes:
        yield plane.astype(dtype.newbyteorder("<"), copy=False).tobytes()
