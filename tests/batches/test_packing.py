import io
import os
import subprocess
import sys
import zipfile

from casekin_indexing.batches.archive import Archive
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.local import local_items
from casekin_indexing.batches.packing import pack
from casekin_indexing.batches.plan import plan_batch
from tests.support.files import lesion, refused

DEFAULTS = BatchOptions()


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def packed(path, options=DEFAULTS, progress=None):
    out = io.BytesIO()
    return out, [stray.item for stray in pack(path, out, options, progress)]


def test_a_folder_packs_to_the_same_bytes_without_its_strays(tmp_path):
    write(tmp_path, "a/1.png", "a/1_mask.png", "a/2_mask.png", "b/2.png", "notes.txt", ".git/x.png")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    steps = []
    first, strays = packed(tmp_path, progress=lambda *step: steps.append(step))
    os.utime(tmp_path / "a/1.png", (0, 10**9))
    assert first.getvalue() == packed(tmp_path)[0].getvalue()
    assert (strays, steps[-1]) == (["notes.txt"], (38, 38))
    planned = plan_batch(Archive(first), DEFAULTS)
    assert [(item.name, item.label) for item in planned.items] == [
        ("a/1.png", "a"),
        ("b/2.png", "b"),
    ]
    assert [omission.item for omission in planned.rejected] == ["a/2_mask.png"]


def test_a_manifest_brings_only_its_files_from_wherever_they_are(tmp_path):
    write(tmp_path, "set/In/1.png", "set/unused.png", "up/2.png", "far/3.png", "ct/a", "ct/b")
    rows = ["in\\1.PNG", "../up/2.png", f"{tmp_path}/far/3.png", "../ct", "gone.png", "../gone.png"]
    (tmp_path / "set/cases.txt").write_text("\n".join(["File", *rows]))
    options = BatchOptions(columns={"image": "File"})
    out, _ = packed(tmp_path / "set/cases.txt", options)
    archive = Archive(out)
    planned = plan_batch(archive, options)
    *pictures, series = (archive.extract(item, tmp_path)[0] for item in planned.items)
    assert pictures == [b"set/In/1.png", b"up/2.png", b"far/3.png"]
    assert sorted(path.read_text() for path in series.iterdir()) == ["ct/a", "ct/b"]
    assert [omission.code for omission in planned.rejected] == ["missing_file"] * 2
    assert (planned.skipped, len(zipfile.ZipFile(out).namelist())) == ([], 7)


def test_local_items_come_with_their_paths(tmp_path):
    write(tmp_path, "1.png", "1_mask.png")
    [(_, image, mask)] = local_items(tmp_path, DEFAULTS)
    assert (image, mask) == (tmp_path / "1.png", tmp_path / "1_mask.png")
    with refused("missing_file"):
        packed(tmp_path / "elsewhere")


def test_a_published_workbook_ingests_with_a_mapping(real_data):
    columns = {
        "image": "Image_filename",
        "mask": "Mask_tumor_filename",
        "label": "Classification",
        "patient": "CaseID",
        "spacing_cm": "Pixel_size",
    }
    workbook = real_data / "breast-ultrasound/images/clinical-data.xlsx"
    found = list(local_items(workbook, BatchOptions(columns=columns)))
    labels = [item.label for item, _, mask in found if mask]
    assert (len(found), labels.count("benign"), labels.count("malignant")) == (256, 154, 98)
    item, image, mask = found[0]
    assert (item.patient, item.selection.spacing_mm) == ("1", (0.078125, 0.078125))
    assert lesion(image, mask).voxels == 19512


def test_packing_loads_no_heavy_library():
    script = "import sys, casekin_indexing.batches.packing; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
