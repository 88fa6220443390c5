"""A CT of 1,000 slices, made by copying one encoded slice."""

import zipfile

import numpy as np

from tests.support import scans

SLICES, SIDE = 1000, 512
PIXEL_BYTES = SLICES * SIDE * SIDE * 2
LESION = np.s_[470:530, 200:260, 180:270]

_NOISE = np.random.default_rng(0).integers(0, 200, (SLICES + SIDE, SIDE), np.uint16)
VOXELS = np.lib.stride_tricks.sliding_window_view(_NOISE, (SIDE, SIDE))[:SLICES, 0]
"""Every slice differs, so none is stored once for several."""


def write_series(path):
    marks = {"SOPInstanceUID": "2.25.9999", "ImagePositionPatient": [-20, -35, "0000.0"]}
    [template] = scans.ct_series(VOXELS[:1], **marks)
    header = scans.encoded(template)[: -VOXELS[0].nbytes]
    with zipfile.ZipFile(path, "w") as series:
        for number, plane in enumerate(VOXELS):
            placed = header.replace(b"0000.0", b"%06.1f" % scans.position(number)[2])
            placed = placed.replace(b".9999", b".1%03d" % number)
            series.writestr(f"ct/{number}", placed + (plane + 1024).tobytes())


def outline():
    mask = np.zeros(VOXELS.shape, bool)
    mask[LESION] = True
    return scans.encoded(scans.segmentation({"Tumour": mask}))
