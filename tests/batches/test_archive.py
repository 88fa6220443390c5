import io
import stat
import zipfile

import pytest

from casekin_indexing.batches.archive import Archive
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.plan import plan_batch
from tests.support.files import lesion, refused, zipped
from tests.support.scans import LESION, ct_series, encoded, segmentation


class Metered(io.BytesIO):
    taken = 0

    def read(self, size=-1):
        self.taken += len(data := super().read(size))
        return data


def plan(content):
    return plan_batch(Archive(io.BytesIO(content)), BatchOptions())


def entry(name, **attributes):
    info = zipfile.ZipInfo(name)
    for key, value in attributes.items():
        setattr(info, key, value)
    return info


def test_an_item_is_extracted_without_reading_the_directory(tmp_path):
    content = zipped({f"{number}.png": f"picture {number}" for number in range(2000)})
    [item] = [item for item in plan(content).items if item.name == "1234.png"]
    file = Metered(content)
    assert Archive(file).extract(item, tmp_path) == (b"picture 1234", None)
    assert file.taken < 100


def test_a_series_is_extracted_to_a_folder_that_can_be_read(tmp_path):
    files = {f"Quibble/{number}": encoded(each) for number, each in enumerate(ct_series())}
    files["seg"] = encoded(segmentation({"Tumour": LESION}))
    content = zipped(files | {"manifest.csv": "image,mask\nQuibble,seg"})
    sources = Archive(io.BytesIO(content)).extract(plan(content).items[0], tmp_path)
    assert lesion(*sources).voxels == LESION.sum()
    assert not list(tmp_path.rglob("*Quibble*"))


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (entry("../up.png"), "unsafe_path"),
        (entry("a\\..\\..\\up.png"), "unsafe_path"),
        (entry("/root.png"), "unsafe_path"),
        (entry("link.png", external_attr=(stat.S_IFLNK | 0o777) << 16), "unsafe_path"),
        (entry("tight.png", compress_type=zipfile.ZIP_BZIP2), "unsupported_archive"),
    ],
)
def test_an_entry_that_is_not_safe_to_read_is_refused(bad, code):
    content = zipped({"good.png": "x", bad: "good.png"})
    planned = plan(content)
    assert [item.name for item in planned.items] == ["good.png"]
    assert [omission.code for omission in planned.rejected] == [code]
    with refused(code):
        lesion(content)


def test_two_files_under_one_name_are_both_refused():
    planned = plan(zipped({"a/1.png": "x", "a\\1.png": "y"}))
    assert (planned.items, planned.rejected[0].code) == ([], "duplicate_path")


def test_a_name_in_utf8_without_the_flag_is_understood():
    content = zipped({"XX.png": "x"}).replace(b"XX", "é".encode())
    assert plan(content).items[0].name == "é.png"


def test_damage_costs_only_its_own_member(tmp_path):
    content = zipped({"a.png": "first", "b.png": "second"}, zipfile.ZIP_STORED)
    archive = Archive(io.BytesIO(content.replace(b"first", b"fixst")))
    first, second = plan_batch(archive, BatchOptions()).items
    with refused("corrupt_archive"):
        archive.extract(first, tmp_path)
    assert archive.extract(second, tmp_path)[0] == b"second"


def test_a_zip_cut_short_is_refused():
    with refused("corrupt_archive", "cut short"):
        plan(zipped({"a.png": "x"})[:-30])
