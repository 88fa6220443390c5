import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from casekin_indexing.batches.archive import Archive
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.local import local_items
from casekin_indexing.batches.packing import pack
from casekin_indexing.batches.plan import plan_batch
from tests.support.files import refused

DEFAULTS = BatchOptions()


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def packed(path, options=DEFAULTS, progress=None):
    out = io.BytesIO()
    pack(path, out, options, progress)
    return out


def test_a_folder_packs_to_the_same_bytes_without_its_strays(tmp_path):
    write(tmp_path, "a/1.png", "a/1_mask.png", "a/2_mask.png", "b/2.png", "notes.txt", ".git/x.png")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    steps = []
    first = packed(tmp_path, progress=lambda *step: steps.append(step))
    os.utime(tmp_path / "a/1.png", (0, 10**9))
    assert first.getvalue() == packed(tmp_path).getvalue()
    planned = plan_batch(Archive(first), DEFAULTS)
    assert ([stray.item for stray in planned.skipped], steps[-1]) == (["notes.txt"], (38, 38))
    assert [(item.name, item.label) for item in planned.items] == [
        ("a/1.png", "a"),
        ("b/2.png", "b"),
    ]
    assert [omission.item for omission in planned.rejected] == ["a/2_mask.png"]


def test_a_file_that_cannot_be_opened_fails_and_is_not_lost_in_silence(tmp_path, monkeypatch):
    write(tmp_path, "1.png", "2.png")
    opener = Path.open

    def open_all_but_one(path, *arguments):
        if path.name == "2.png":
            raise PermissionError(13, "Permission denied")
        return opener(path, *arguments)

    monkeypatch.setattr(Path, "open", open_all_but_one)
    planned = plan_batch(Archive(packed(tmp_path)), DEFAULTS)
    assert [item.name for item in planned.items] == ["1.png"]
    assert [(each.item, "denied" in each.message) for each in planned.rejected] == [("2.png", True)]


def test_a_manifest_brings_only_its_files_from_wherever_they_are(tmp_path):
    write(tmp_path, "set/In/1.png", "set/unused.png", "up/2.png", "far/3.png", "ct/a", "ct/b")
    rows = ["in\\1.PNG", "../up/2.png", f"{tmp_path}/far/3.png", "../ct", "gone.png", "../gone.png"]
    (tmp_path / "set/cases.txt").write_text("\n".join(["File", *rows]))
    options = BatchOptions(columns={"image": "File"})
    out = packed(tmp_path / "set/cases.txt", options)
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


def test_packing_loads_no_heavy_library():
    script = "import sys, casekin_indexing.batches.packing; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
