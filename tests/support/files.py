"""Small files of each format, written by the libraries that people write them with."""

import gzip
import io
import zipfile
from contextlib import contextmanager

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from PIL import Image

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.read import read_lesions, read_volume
from casekin_indexing.imaging.selection import Selection


def lesions(image, mask=None, **selection):
    return read_lesions(image, mask, Selection(**selection))


def lesion(image, mask=None, **selection):
    [only] = lesions(image, mask, **selection)
    return only


def shown(image, **selection):
    return read_volume(image, Selection(**selection)).pixels


@contextmanager
def refused(code, words=None):
    with pytest.raises(CasekinError, match=words) as caught:
        yield caught
    assert caught.value.code == code


def picture(pixels, kind="png", **options):
    out = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(out, kind, **options)
    return out.getvalue()


def tiff(pixels, **options):
    out = io.BytesIO()
    tifffile.imwrite(out, pixels, **options)
    return out.getvalue()


def nifti(voxels, affine, *, order=(0, 1, 2), flips=(), compress=False):
    """`voxels` is (slice, row, column), and `affine` takes (column, row, slice) to LPS."""
    data, affine = _reordered(voxels, affine, order, flips)
    plain = nibabel.Nifti1Image(data, np.diag([-1, -1, 1, 1]) @ affine).to_bytes()
    return gzip.compress(plain, 1) if compress else plain


def nrrd_file(voxels, affine, *, order=(0, 1, 2), flips=(), space="LPS", **header):
    data, affine = _reordered(voxels, affine, order, flips)
    if space == "RAS":
        affine = np.diag([-1, -1, 1, 1]) @ affine
    directions = affine[:3, :3].T
    if data.ndim == 4:
        data, directions = np.moveaxis(data, 3, 0), np.vstack([np.full(3, np.nan), directions])
    out = io.BytesIO()
    geometry = {"space": space, "space directions": directions, "space origin": affine[:3, 3]}
    nrrd.write(out, data, geometry | header)
    return out.getvalue()


def _reordered(voxels, affine, order, flips):
    data, affine = voxels.T, affine.copy()
    data = data.astype(np.uint8) if data.dtype == bool else data
    for axis in flips:
        affine[:, 3] += affine[:, axis] * (data.shape[axis] - 1)
        affine[:, axis] *= -1
    data = np.flip(data, flips).transpose(*order, *range(3, data.ndim))
    return data, affine[:, [*order, 3]]


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    """From a mapping of names or `ZipInfo`s to contents, or from a list of contents."""
    if not isinstance(files, dict):
        files = {f"series/IM{number}": content for number, content in enumerate(files)}
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", compression, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()
