import json
import subprocess
import sys
import zipfile
from io import BytesIO

import pytest

from casekin_app import synthetic
from tests.support.collections import batch
from tests.support.server import QUICK_RECIPE


@pytest.fixture
def query(tmp_path):
    sample = synthetic.draw(100)
    (tmp_path / "query.png").write_bytes(sample.image)
    (tmp_path / "mask.png").write_bytes(sample.mask)
    return tmp_path / "query.png", "--mask", tmp_path / "mask.png", "--spacing-mm", "0.8"


def test_help_loads_no_heavy_library():
    script = "import sys, casekin_app.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"numpy", "pydantic", "httpx", "sqlalchemy", "fastapi"} & set(loaded.split())


def test_ingest_creates_the_collection_and_reports_each_failure(server, client, tmp_path):
    zipfile.ZipFile(BytesIO(batch(range(3)))).extractall(tmp_path)
    (tmp_path / "images/synthetic-002-1.png").unlink()
    (tmp_path / "recipe.json").write_text(json.dumps(QUICK_RECIPE))
    result = server.run(
        "ingest", tmp_path / "manifest.csv", "-c", "typed", "--recipe", tmp_path / "recipe.json"
    )
    assert result.returncode == 3, result.stderr
    assert "synthetic-002-1" in result.stdout
    assert "5 added, 1 failed.\ntyped has 5 searchable cases" in result.stdout
    assert "uploading" in result.stderr

    client.edit_case("typed", "synthetic-000-0", label="[red]as typed[/red] :smile:")
    assert "[red]as typed[/red] :smile:" in server.run("cases", "-c", "typed").stdout


def test_search_prints_what_the_api_answers(server, client, library, query):
    expected = client.search(library, image=query[0], mask=query[2], spacing_mm=0.8, k=3)
    as_json = json.loads(server.run("search", *query, "-c", library, "-k", "3", "--json").stdout)
    assert as_json == expected.model_dump(mode="json")
    table = server.run("search", *query, "-c", library, "-k", "3").stdout
    assert all(hit.id in table for hit in expected.hits)


def test_classify_inspect_and_segment_take_an_image(server, library, query, tmp_path):
    assert server.run("classify", *query, "-c", library).stdout.startswith(
        synthetic.draw(100).label
    )
    [region] = json.loads(server.run("inspect", *query, "--json").stdout)["regions"]
    box = ",".join(map(str, region["box"]))
    assert (
        server.run("segment", query[0], "--box", box, "--out", tmp_path / "out.png").returncode == 0
    )
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_an_error_is_one_line_with_its_cause(server, query):
    result = server.run("search", *query, "-c", "nowhere")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: There is no collection called 'nowhere'.")
    assert len(result.stderr.splitlines()) == 1
