"""Time every call, command, reader and recipe on small and large made-up inputs.

python -m benchmarks.width
"""

from casekin_indexing.threads import cap_library_threads

cap_library_threads()

import gzip
import io
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import nibabel
import nrrd
import numpy as np
import pydicom
import tifffile

from benchmarks.pages import DOCS, markdown_table, rewrite_section
from benchmarks.timing import clock
from casekin_app import synthetic
from casekin_app.client import Client
from casekin_indexing.arrays import Array
from tests.support.collections import filled_collection
from tests.support.server import CASEKIN, Server, finished

SMALL, LARGE, VOLUME = (64, 64), (5000, 4000), (1000, 512, 512)
COLUMNS = ["64 px", "4k x 5k", "4k x 5k, all of it", "1,000 slices"]


def main() -> None:
    small, large = _slice(SMALL), _slice(LARGE)
    volume = _volume()
    inputs = [
        {"image": _png(small[0]), "mask": _png(small[1])},
        {"image": _png(large[0]), "mask": _png(large[1])},
        {"image": _png(large[0]), "mask": _png(np.full(LARGE, 255, np.uint8))},
        {"image": _nifti(volume[0]), "mask": gzip.compress(_nifti(volume[1]), 1)},
    ]
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder) / "data") as server,
        server.client() as client,
    ):
        name = filled_collection(client, patients=30, recipe="default")
        rows = [
            *_calls(client, name, inputs),
            *_readers(client, small, large, volume),
            *_commands(server, name, inputs, Path(folder)),
            *_recipes(client, name, inputs[:3]),
        ]
    rewrite_section(
        DOCS / "benchmarks.md", "width", markdown_table(["Milliseconds", *COLUMNS], rows)
    )


def _calls(client: Client, name: str, inputs: list[dict]) -> list[list[str]]:
    def add_and_delete(**files: bytes) -> None:
        finished(client, client.add_case(name, id="added", **files))
        client.delete_case(name, "added")

    def thumbnail(files: dict) -> Callable[[], object]:
        [case] = finished(client, client.add_case(name, **files)).result["cases"]
        return partial(client.download, client.case(name, case).links.thumbnail)

    def segment(files: dict, prompt: str) -> Callable[[], object]:
        [region] = client.inspect(**files).regions
        x0, y0, x1, y1 = region.box
        where = {"box": region.box, "point": ((x0 + x1) // 2, (y0 + y1) // 2)}[prompt]
        return partial(client.segment, files["image"], slice=region.slice, **{prompt: where})

    difference = partial(client.outline_difference, name, "synthetic-000-0")
    return [
        _row("inspect", [partial(client.inspect, **files) for files in inputs]),
        _row("segment, from a box", [segment(files, "box") for files in inputs]),
        _row("segment, from a point", [segment(files, "point") for files in inputs]),
        _row("classify", [partial(client.classify, name, **files) for files in inputs]),
        _row("search", [partial(client.search, name, **files) for files in inputs]),
        _row("outline difference", [partial(difference, **files) for files in inputs]),
        _row(
            "add until searchable, then delete",
            [partial(add_and_delete, **files) for files in inputs],
        ),
        _row("thumbnail", [thumbnail(files) for files in inputs]),
    ]


def _readers(client: Client, *pairs: tuple[Array, Array]) -> list[list[str]]:
    def row(what: str, write: Callable[[Array], bytes], *, volumes: bool) -> list[str]:
        calls = [
            partial(client.inspect, write(pixels), box=(8, 8, 40, 40), slice=0)
            if volumes or pixels.ndim == 2
            else None
            for pixels, _ in pairs
        ]
        return _row(f"inspect a box in {what}", [*calls[:2], None, calls[2]])

    return [
        row(
            "JPEG",
            lambda pixels: cv2.imencode(".jpg", (pixels >> 4).astype(np.uint8))[1].tobytes(),
            volumes=False,
        ),
        row("TIFF", _tiff, volumes=False),
        row("NIfTI", _nifti, volumes=True),
        row("NRRD", _nrrd, volumes=True),
        row("DICOM", _dicom, volumes=True),
    ]


def _commands(server: Server, name: str, inputs: list[dict], folder: Path) -> list[list[str]]:
    def search(number: int, files: dict) -> Callable[[], object]:
        image, mask = (folder / f"{kind}-{number}" for kind in ("image", "mask"))
        image.write_bytes(files["image"])
        mask.write_bytes(files["mask"])
        return lambda: server.run("search", image, "--mask", mask, "-c", name).check_returncode()

    return [
        _row(
            "`casekin --help`", [partial(subprocess.run, [CASEKIN, "--help"], capture_output=True)]
        ),
        _row("`casekin search`", [search(*each) for each in enumerate(inputs)]),
    ]


def _recipes(client: Client, name: str, inputs: list[dict]) -> list[list[str]]:
    """A volume is described from three slices, so it tells nothing new of a recipe."""
    rows = []
    for recipe in client.recipes().recipes:
        finished(client, client.train(name, recipe["name"]))
        rows.append(
            _row(
                f"search with `{recipe['name']}`",
                [partial(client.search, name, **f) for f in inputs],
            )
        )
    return rows


def _row(what: str, calls: list[Callable[[], object] | None]) -> list[str]:
    """The quicker of two calls."""
    cells = [f"{min(clock(call), clock(call)):,.0f}" if call else "" for call in calls]
    print(what, *cells, sep="\t", flush=True)
    return [what, *cells, *[""] * (len(COLUMNS) - len(cells))]


def _slice(shape: tuple[int, int]) -> tuple[Array, Array]:
    """A synthetic lesion at 12 bits, with noise so that it compresses as a real image does."""
    sample = synthetic.draw(100)
    image, mask = (
        cv2.resize(cv2.imdecode(np.frombuffer(file, np.uint8), 0), shape[::-1])
        for file in (sample.image, sample.mask)
    )
    noise = np.random.default_rng(0).integers(16, size=shape, dtype=np.uint16)
    return 16 * image.astype(np.uint16) + noise, np.uint8(255) * (mask > 127)


def _volume() -> tuple[Array, Array]:
    image, outline = _slice(VOLUME[1:])
    mask = np.zeros(VOLUME, np.uint8)
    mask[480:520] = outline
    return np.broadcast_to(image, VOLUME), mask


def _png(pixels: Array) -> bytes:
    return cv2.imencode(".png", pixels)[1].tobytes()


def _tiff(pixels: Array) -> bytes:
    tifffile.imwrite(file := io.BytesIO(), pixels)
    return file.getvalue()


def _nifti(pixels: Array) -> bytes:
    return nibabel.Nifti1Image(np.atleast_3d(pixels.T), np.diag([-1, -1, 1, 1])).to_bytes()


def _nrrd(pixels: Array) -> bytes:
    nrrd.write(file := io.BytesIO(), pixels, {"encoding": "raw"}, index_order="C")
    return file.getvalue()


def _dicom(pixels: Array) -> bytes:
    instance = pydicom.Dataset()
    instance.SOPClassUID = pydicom.uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    for keyword in ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"):
        setattr(instance, keyword, pydicom.uid.generate_uid())
    instance.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 16)
    instance.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


if __name__ == "__main__":
    main()
