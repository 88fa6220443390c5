"""A long CT goes through the server in less than twice its own size."""

import re
import shutil
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.collections import new_collection
from tests.support.long_ct import LESION, PIXEL_BYTES, VOXELS, outline, write_series
from tests.support.server import Server, finished

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")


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
    with zipfile.ZipFile(archive, "a") as batch:
        batch.writestr("outline.dcm", outline())
    most_threads_by_default = 8
    with Server(tmp_path / "data", threads=most_threads_by_default) as server:
        with server.client() as client:
            name, at_rest = new_collection(client, recipe), memory(server, "VmRSS")
            finished(client, client.ingest(name, archive))
            [case] = client.cases(name)
        beyond_rest = memory(server, "VmHWM") - at_rest
    shutil.rmtree(tmp_path)
    record_property("mebibytes_at_rest", at_rest >> 20)
    record_property("mebibytes_beyond_rest", beyond_rest >> 20)
    assert case.region.mean_intensity == pytest.approx(VOXELS[LESION].mean())
    assert beyond_rest < 2 * PIXEL_BYTES
