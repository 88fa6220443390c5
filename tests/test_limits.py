"""Each limit, and the large inputs that are within them, under a cap on memory and CPU time."""

import gzip
import io
import multiprocessing
import pickle
import struct
import sys
import zipfile
import zlib
from concurrent.futures import ProcessPoolExecutor

import nibabel
import numpy as np
import pytest
from pydicom import uid

from casekin_indexing import limits
from casekin_indexing.batches.archive import Archive
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.plan import plan_batch
from casekin_indexing.imaging.read import read_lesions
from casekin_indexing.imaging.selection import Selection
from tests.support import floods, long_ct
from tests.support.capped import capped, warm_up
from tests.support.files import picture, refused, tiff, zipped
from tests.support.scans import (
    AFFINE,
    LESION,
    ct_series,
    encoded,
    image,
    segmentation,
    structure_set,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

TINY = np.ones((8, 8), np.uint8)
SLICE = encoded(ct_series()[2])


@pytest.fixture(scope="module")
def child():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), warm_up) as pool:
        yield lambda *arguments: pickle.loads(pool.submit(capped, *arguments).result())


def png_claiming(side):
    file = bytearray(picture(TINY))
    file[16:24] = struct.pack(">LL", side, side)
    file[29:33] = struct.pack(">L", zlib.crc32(file[12:29]))
    return bytes(file)


def nifti_header(*shape):
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    header.set_data_dtype(np.uint8)
    header.set_sform(np.diag([-1, -1, 1, 1]) @ AFFINE)
    return header.binaryblock + bytes(4)


def deflated_zeros(megabytes):
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    return (deflater.compress(bytes(2**20)) + deflater.flush(zlib.Z_FULL_FLUSH)) * megabytes


def deflated_dicom():
    instance = image(TINY)
    instance.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    file = encoded(instance)
    return file[: 144 + int.from_bytes(file[140:144], "little")] + deflated_zeros(4000)


def contours():
    outline = structure_set([(2, [(0.25, 0.25)] * 3)])
    outline.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    contour = outline.ROIContourSequence[0].ContourSequence[0]
    contour.add_new("ContourData", "OB", b"1\\" * 3 * (limits.MAX_CONTOUR_POINTS + 1))
    return encoded(outline)


def zip_claiming(size, name="a.png"):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(name, "x")
        archive.getinfo(name).file_size = size
    return out.getvalue()


def end_of_zip(entries, length):
    return struct.pack("<4s28xQQ8x", b"PK\x06\x06", entries, length)


def blocks(side):
    labels = np.zeros((side, side), np.uint8)
    labels[:8, :800] = np.arange(1, 101).repeat(8)
    return picture(labels, compress_level=1)


TOO_LARGE_TO_READ = {
    "png": ("pixels in a slice", lambda: [png_claiming(60_000)]),
    "png mask": ("pixels in a slice", lambda: [picture(TINY), png_claiming(60_000)]),
    "tiff": (
        "pixels in a slice",
        lambda: [tiff(TINY).replace(b"\1\0\0\0\x08\0\0", b"\1\0\0\0\0\0\1")],
    ),
    "dicom": ("pixels in a slice", lambda: [encoded(image(TINY, Rows=60_000, Columns=60_000))]),
    "stretched": (
        "once they are square",
        lambda: [encoded(image(TINY, PixelSpacing=[1e-5, 1000]))],
    ),
    "frames": ("slices", lambda: [encoded(image(TINY, NumberOfFrames=10**9))]),
    "nrrd": ("slices", lambda: [b"NRRD0004\ndimension: 3\nsizes: 1 1 99999999\n\n"]),
    "nifti": ("voxels", lambda: [gzip.compress(nifti_header(4000, 4000, 4000))]),
    "4-d nifti": ("bytes in a file", lambda: [nifti_header(512, 512, 512, 512)]),
    "series": ("files in a series", lambda: [zipped([b""] * 10_001, zipfile.ZIP_STORED)]),
    "zipped": ("expansion", lambda: [zip_claiming(3 * limits.GIB)]),
    "labels": (
        "regions",
        lambda: [picture(TINY), tiff(np.arange(400.0).reshape(20, 20).repeat(9, 0).repeat(9, 1))],
    ),
    "described": ("described slices", lambda: [blocks(2500)] * 2),
    "segmentation": (
        "frames in a seg",
        lambda: [SLICE, encoded(segmentation({"a": LESION}, NumberOfFrames=10**9))],
    ),
    "contours": ("contour points", lambda: [SLICE, contours()]),
}


@pytest.mark.parametrize(("words", "build"), TOO_LARGE_TO_READ.values(), ids=TOO_LARGE_TO_READ)
def test_a_file_past_a_limit_is_refused_cheaply(child, words, build):
    source, mask, *_ = *build(), None
    with refused("too_large", f"The limit is [0-9,]+ .*{words}"):
        child(100, 5, read_lesions, source, mask, Selection())


def test_a_deflated_file_is_unpacked_only_up_to_its_limit(child):
    with refused("too_large", "deflated DICOM"):
        child(700, 10, read_lesions, deflated_dicom(), None, Selection())


def test_a_huge_file_is_refused_unread(child, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with refused("too_large", "bytes in a file"):
        child(10, 1, read_lesions, tmp_path / "huge", None, Selection())


def manifest(text):
    return zipped({"manifest.csv": text, "ct/1": "", "a.png": ""})


TOO_LARGE_TO_PLAN = {
    "entries in a ZIP": lambda: end_of_zip(500_001, 0),
    "expansion": lambda: zip_claiming(2**40),
    "bytes in a manifest": lambda: zip_claiming(limits.GIB, "manifest.csv"),
    "bytes in a workbook": lambda: zipped({"manifest.xlsx": zip_claiming(limits.GIB)}),
    "rows": lambda: manifest("image\n" + "a.png\n" * 250_001),
    "lines": lambda: manifest("image" + "\n" * 2_000_000),
    "columns": lambda: manifest("image" + ",a" * 300),
    "cells": lambda: manifest("image\n" + ("a," * 100_000 + "\n") * 51),
    "characters": lambda: manifest("image\n" + "," * 2_000_000),
    "files named": lambda: zipped(
        {f"ct/{number}": "" for number in range(2000)} | {"manifest.csv": "image\n" + "ct\n" * 1001}
    ),
}


@pytest.mark.parametrize("words", TOO_LARGE_TO_PLAN)
def test_a_batch_past_a_limit_is_refused_cheaply(child, words):
    archive = Archive(io.BytesIO(TOO_LARGE_TO_PLAN[words]()))
    with refused("too_large", f"The limit is [0-9,]+ .*{words}"):
        child(200, 10, plan_batch, archive, BatchOptions())


def test_a_long_zip_directory_is_refused_unread(child, tmp_path):
    length = limits.MAX_DIRECTORY_BYTES + 1
    with (tmp_path / "long.zip").open("wb") as file:
        file.write(b"PK\x03\x04")
        file.seek(length)
        file.write(end_of_zip(1, length))
    with refused("too_large", "directory"):
        child(10, 1, read_lesions, tmp_path / "long.zip", None, Selection())


def test_a_mammogram_is_within_the_limits(child):
    pixels = np.tile(np.arange(4000, dtype=np.uint16), (5000, 1))
    mask = picture((pixels >= 3000) & (pixels < 3100), compress_level=1)
    [found] = child(250, 10, read_lesions, encoded(image(pixels, Modality="MG")), mask, Selection())
    assert (found.voxels, found.mean_intensity) == (500_000, 3049.5)


def test_a_five_gigabyte_batch_is_within_the_limits(tmp_path):
    with (tmp_path / "batch.zip").open("w+b") as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("first.png", "x")
            archive.start_dir = file.seek(5 * limits.GIB)  # A hole, which takes no room on disk.
            archive.writestr("last.png", "at the far end")
        batch = Archive(file)
        _, last = plan_batch(batch, BatchOptions()).items
        assert batch.extract(last, tmp_path)[0] == b"at the far end"


def test_a_thousand_slice_ct_needs_a_fraction_of_its_500_megabytes(child, tmp_path):
    series = tmp_path / "ct.zip"
    long_ct.write_series(series)
    [found] = child(200, 30, read_lesions, series, long_ct.outline(), Selection())
    [whole] = child(400, 30, read_lesions, series, None, Selection())
    series.unlink()
    assert [section.number for section in found.sections] == list(range(470, 530))
    assert found.mean_intensity == pytest.approx(long_ct.VOXELS[long_ct.LESION].mean())
    assert (whole.voxels, whole.warnings[0].code) == (long_ct.VOXELS.size, "slices_thinned")


@pytest.mark.parametrize(
    ("words", "flood"),
    [
        ("matches of a query", floods.endless_pages),
        ("bytes in a source's answer", floods.endless_answer),
        ("instances in a request", floods.endless_parts),
    ],
)
def test_a_peer_that_never_stops_sending_is_cut_off(child, tmp_path, words, flood):
    with refused("too_large", f"The limit is [0-9,]+ {words}"):
        child(200, 60, flood, tmp_path)
