import io
import zipfile

import pytest

from benchmarks import accuracy
from tests.support.collections import batch
from tests.support.server import ADMIN_KEY

SETS = """
[[set]]
name = "kinds"
source = "lesions/manifest.csv"
recipes = ["zernike", "hough"]
checked = ["hough"]

[[set]]
name = "ages"
source = "lesions/manifest.csv"
recipes = ["zernike"]
options.label_rules = { young = { age = { lt = 50 } }, old = { age = { gte = 50 } } }
"""


START, END = (f"<!-- accuracy table: {mark} -->" for mark in ("start", "end"))


@pytest.fixture
def run(server, tmp_path, monkeypatch):
    monkeypatch.setenv("CASEKIN_URL", server.url)
    monkeypatch.setenv("CASEKIN_KEY", ADMIN_KEY)
    zipfile.ZipFile(io.BytesIO(batch(range(9)))).extractall(tmp_path / "lesions")

    def page_after(source, *options):
        places = [
            "--root",
            tmp_path,
            "--results",
            tmp_path / "kept",
            "--page",
            tmp_path / "page.md",
        ]
        accuracy.main([str(each) for each in (tmp_path / source, *places, *options)])
        return (tmp_path / "page.md").read_text()

    return page_after


def test_a_run_resumes_and_redoes_only_what_changed(run, client, tmp_path):
    def written():
        return {path.relative_to(kept).as_posix(): path.stat() for path in kept.glob("*/*.json")}

    kept, before = tmp_path / "kept", client.collections()
    (tmp_path / "sets.toml").write_text(SETS)
    (tmp_path / "page.md").write_text(f"Before.\n{START}\nstale\n{END}\nAfter.\n")
    page = run("sets.toml", "--recipe", "zernike")
    assert page.startswith("Before.\n") and page.endswith("After.\n")
    assert "stale" not in page and "hough" not in page and "### ages" in page

    first = written()
    (tmp_path / "sets.toml").write_text(SETS.replace("50", "60"))
    page, second = run("sets.toml"), written()
    assert second["kinds/zernike.json"].st_mtime_ns == first["kinds/zernike.json"].st_mtime_ns
    assert second["ages/zernike.json"].st_mtime_ns > first["ages/zernike.json"].st_mtime_ns
    found = accuracy.Kept.model_validate_json((kept / "kinds/hough.json").read_bytes())
    assert f"| `hough` | {100 * found.evaluation.recipes['hough'].map:.1f} |" in page
    assert "`hough`, labels shuffled" in page and "size alone" in page
    assert client.collections() == before


def test_a_manifest_takes_its_options_from_the_command_line(run):
    page = run("lesions/manifest.csv", "--recipe", "circles", "--option", "group_by=case")
    assert "### lesions\n\n18 cases of 3 labels, in 18 groups by `case`" in page


def test_recipes_that_share_a_descriptor_share_a_job():
    parts = {"a": "x", "b": "y", "both": "xy", "c": "z", "checked": "z"}
    documents = {name: {"descriptors": list(each)} for name, each in parts.items()}
    jobs = accuracy.batches(list(parts), documents, ["checked"])
    assert jobs == [["a", "b", "both"], ["c"], ["checked"]]
