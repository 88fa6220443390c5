"""Turn Jun Cheng's brain tumour files (figshare 1512427) into lossless images and a manifest.

python -m benchmarks.figshare_to_manifest UNZIPPED OUT [--folds FILE]

UNZIPPED holds 1.mat, 2.mat and so on at any depth, and cvind.mat for the column `paper_fold`.
The retrieval paper's code (chengjun583/brainTumorRetrieval) has its split in cvind5fold.mat: give
that file as --folds to set scores beside that paper's.

`exam` is the published patient code. Codes that differ only in a last letter seem to be repeat
scans of one person, so they share a `patient`.
"""

import argparse
import csv
import re
from pathlib import Path

import h5py
import numpy as np
import tifffile
from PIL import Image
from scipy.io import loadmat

from casekin_indexing.arrays import Array

LABELS = {1: "meningioma", 2: "glioma", 3: "pituitary"}


def convert(source: Path, out: Path, folds_file: Path | None = None) -> Path:
    """Returns the manifest's path."""
    files = {int(path.stem): path for path in source.rglob("*.mat") if path.stem.isdecimal()}
    if not files:
        raise SystemExit(f"{source} holds no numbered .mat files. Unzip the download into it.")
    folds_file = folds_file or next(source.rglob("cvind.mat"), None)
    folds = dict(enumerate(_read_folds(folds_file), 1)) if folds_file else {}
    if folds_file and (beyond := files.keys() - folds.keys()):
        raise SystemExit(f"{folds_file} has {len(folds)} folds, and none for {min(beyond)}.mat.")
    for folder in ("images", "masks"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    rows = [_convert_slice(number, files[number], out) for number in sorted(files)]
    if folds:
        for number, row in zip(sorted(files), rows, strict=True):
            row["paper_fold"] = str(int(folds[number]))
    with (out / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    return out / "manifest.csv"


def _convert_slice(number: int, path: Path, out: Path) -> dict[str, str]:
    fields = (f"cjdata/{name}" for name in ("image", "tumorMask", "label", "PID"))
    pixels, mask, label, code = _read(path, *fields)
    image_name, mask_name = f"images/{number}.tif", f"masks/{number}.png"
    tifffile.imwrite(out / image_name, pixels, compression="zlib")  # PNG has no signed values.
    Image.fromarray(mask != 0).save(out / mask_name)
    exam = "".join(map(chr, code.ravel())).strip("\0 ")
    return {
        "id": str(number),
        "image": image_name,
        "mask": mask_name,
        "label": LABELS[int(label.item())],
        "patient": re.sub(r"(?<=\d)[A-Za-z]$", "", exam),
        "exam": exam,
    }


def _read_folds(path: Path) -> Array:
    folds: Array = _read(path, "cvind")[0] if h5py.is_hdf5(path) else loadmat(path)["cvind"]
    return folds.ravel()


def _read(path: Path, *names: str) -> list[Array]:
    """MATLAB stores columns first, so HDF5 shows each array transposed."""
    try:
        with h5py.File(path) as file:
            return [np.asarray(file[name]).T for name in names]
    except (OSError, KeyError) as error:
        message = f"{path} is not a MATLAB v7.3 file with {', '.join(names)}: {error}"
        raise SystemExit(message) from None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("unzipped", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--folds", type=Path, help="a .mat file with the variable cvind")
    arguments = parser.parse_args()
    print(convert(arguments.unzipped, arguments.out, arguments.folds))
