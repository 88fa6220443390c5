"""A long CT goes through the server in less than twice its own size."""

import re
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from tests.support import scans
from tests.support.collections import new_collection
from tests.support.server import Server, finished

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")

SLICES, SIDE = 1000, 512
PIXEL_BYTES = SLICES * SIDE * SIDE * 2
OUTLINED = slice(470, 530)


def write_series(path):
    """Copies of one encoded slice, each with its own position, UID and noise."""
    noise = np.random.default_rng(0).integers(1024, 1224, (SIDE + SLICES, SIDE), np.uint16)
    marks = {"SOPInstanceUID": "2.25.9999", "ImagePositionPatient": [-20, -35, "0000.0"]}
    [template] = scans.ct_series(np.zeros((1, SIDE, SIDE), np.int16), **marks)
    header = scans.encoded(template)[: -2 * SIDE * SIDE]
    with zipfile.ZipFile(path, "w") as series:
        for number in range(SLICES):
            placed = header.replace(b"0000.0", b"%06.1f" % scans.position(number)[2])
            placed = placed.replace(b".9999", b".1%03d" % number)
            series.writestr(f"ct/{number}", placed + noise[number:][:SIDE].tobytes())


def outline():
    mask = np.zeros((SLICES, SIDE, SIDE), bool)
    mask[OUTLINED, 200:260, 180:270] = True
    return scans.encoded(scans.segmentation({"Tumour": mask}))


def memory(server, field):
    """Summed over the server and its decoders, so that pages they share count once for each."""
    first, total = psutil.Process(server.process.pid), 0
    for process in (first, *first.children(recursive=True)):
        with suppress(FileNotFoundError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            total += 1024 * int(re.search(rf"{field}:\s*(\d+) kB", status)[1])
    return total


def test_a_thousand_slice_ct_peaks_below_twice_its_pixels(tmp_path, recipe, record_property):
    """Each process's own peak is added up, though they need not have come at one moment."""
    archive = tmp_path / "ct.zip"
    write_series(archive)
    with Server(tmp_path / "data", threads=2) as server, server.client() as client:
        whole, outlined = new_collection(client, recipe), new_collection(client, recipe)
        at_rest = memory(server, "VmRSS")
        finished(client, client.add_case(whole, archive))
        with zipfile.ZipFile(archive, "a") as batch:
            batch.writestr("outline.dcm", outline())
        finished(client, client.ingest(outlined, archive))
        beyond_rest = memory(server, "VmHWM") - at_rest
        voxels = [case.region.voxels for name in (whole, outlined) for case in client.cases(name)]
    archive.unlink()
    record_property("mebibytes_at_rest", at_rest >> 20)
    record_property("mebibytes_beyond_rest", beyond_rest >> 20)
    assert voxels == [SLICES * SIDE * SIDE, 60 * 60 * 90]
    assert beyond_rest < 2 * PIXEL_BYTES
