import h5py
import numpy as np
import pytest
from scipy.io import savemat

from benchmarks.figshare_to_manifest import convert
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.local import local_items
from casekin_indexing.imaging.read import read_lesions

PIXELS = np.random.default_rng(0).integers(-5, 4000, (20, 30)).astype(np.int16)
MASK = np.zeros((20, 30), np.uint8)
MASK[2:5, 20:28] = 1


def save(path, **arrays):
    """As MATLAB v7.3 does: after a header of 512 bytes, with the axes reversed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            file[name.replace("__", "/")] = np.atleast_2d(values).T


@pytest.fixture
def download(tmp_path):
    for number, label, code in ((1, 1, "100360"), (2, 2, "MR0402480D"), (10, 3, "MR0402480E")):
        save(
            tmp_path / f"in/part {label}/{number}.mat",
            cjdata__image=PIXELS + number,
            cjdata__tumorMask=MASK,
            cjdata__label=float(label),
            cjdata__PID=np.array([ord(letter) for letter in code], np.uint16),
        )
    return tmp_path / "in"


def items(manifest):
    return [item for item, _, _ in local_items(manifest, BatchOptions())]


def test_casekin_reads_back_every_value_upright(download, tmp_path):
    save(download / "cvind.mat", cvind=np.arange(10.0)[:, None] % 5 + 1)
    manifest = convert(download, tmp_path / "out")
    assert [(i.id, i.label, i.patient, i.metadata["paper_fold"]) for i in items(manifest)] == [
        ("1", "meningioma", "100360", 1),
        ("2", "glioma", "MR0402480", 2),
        ("10", "pituitary", "MR0402480", 5),
    ]
    for item, image, mask in local_items(manifest, BatchOptions()):
        [section] = read_lesions(image, mask, item.selection)[0].sections
        assert (section.pixels == PIXELS + int(item.id)).all() and (section.mask == MASK).all()


def test_folds_may_come_from_an_older_kind_of_mat_file(download, tmp_path):
    savemat(tmp_path / "split.mat", {"cvind": np.full(10, 4)})
    manifest = convert(download, tmp_path / "out", tmp_path / "split.mat")
    assert [item.metadata["paper_fold"] for item in items(manifest)] == [4, 4, 4]


def test_a_wrong_download_is_named(download, tmp_path):
    with pytest.raises(SystemExit, match="no numbered"):
        convert(tmp_path / "elsewhere", tmp_path / "out")
    (download / "3.mat").write_text("cut short")
    with pytest.raises(SystemExit, match=r"3\.mat is not a MATLAB"):
        convert(download, tmp_path / "out")
    save(download / "cvind.mat", cvind=np.ones(3))
    with pytest.raises(SystemExit, match=r"none for 10\.mat"):
        convert(download, tmp_path / "out")
