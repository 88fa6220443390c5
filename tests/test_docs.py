"""The manual's commands and examples run, and it mentions everything that is public."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer

from casekin_app.api import create_app
from casekin_app.cli import app
from casekin_indexing.imaging.region import Region
from casekin_indexing.settings import Settings
from tests.support.server import CASEKIN, Server

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def examples(page, *languages):
    pattern = rf"^```({'|'.join(languages)})\n(.*?)^```"
    return re.findall(pattern, (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


def test_the_tutorial_and_the_api_page_run_as_written(tmp_path):
    with Server(tmp_path / "data", "--demo") as server:
        server.wait_for_output("/search")
        environment = server.environment | {
            "PATH": f"{Path(CASEKIN).parent}{os.pathsep}{os.environ['PATH']}",
            "CASEKIN_URL": server.url,
            "CASEKIN_KEY": server.environment["CASEKIN_ADMIN_KEY"],
        }
        for language, code in examples("tutorial.md", "sh", "python") + examples("api.md", "sh"):
            command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
            run = subprocess.run(
                command, cwd=tmp_path / "data/demo", env=environment, capture_output=True, text=True
            )
            assert run.returncode == 0, code + run.stdout + run.stderr
        with server.client() as client:
            found = client.collection("lesions")
    assert (found.model.recipe, found.cases) == ("region-bow", found.searchable)


def test_the_example_descriptor_works():
    [(_, code)] = examples("architecture.md", "python")
    exec(code, names := {"__name__": __name__})
    region = Region(pixels=np.float32([[0, 1, 9, 50]]), mask=np.array([[True, True, True, False]]))
    assert names["Histogram"](bins=2).describe(region, {}) == pytest.approx([2 / 3, 1 / 3])


def test_every_setting_command_and_call_is_mentioned():
    settings = [f"CASEKIN_{name.upper()}" for name in Settings.model_fields]
    commands = [f"casekin {name}" for name in typer.main.get_command(app).commands]
    paths = [
        path.removeprefix("/v1/collections/{name}")
        for path in create_app(Settings()).openapi()["paths"]
    ]
    assert [each for each in (*settings, *commands, *paths) if each not in MANUAL] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
