"""Casekin as a user installs it, outside the checkout. It needs a package index, so CI names it."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.server import ADMIN_KEY, Server

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def uv(*arguments):
    subprocess.run([UV, "--quiet", *map(str, arguments)], check=True)


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    [built] = folder.glob("*.whl")
    return built


@pytest.mark.parametrize("source", [wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_the_installed_demo_answers_a_search(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", source(tmp_path))
    server = Server(tmp_path / "data", "--demo")
    server.program = (tmp_path / "venv/bin/casekin",)
    with server:
        server.wait_for_output("/search")
        demo = server.data_dir / "demo"
        with server.client() as client:
            result = client.search("demo", image=demo / "query.png", mask=demo / "query-mask.png")
        assert [hit.rank for hit in result.hits] == list(range(1, 11))
        assert result.hits[0].label == result.differential[0].label
        for path in ("/", "/docs", result.hits[0].links.thumbnail):
            reply = httpx.get(server.url + path, headers={"Authorization": f"Bearer {ADMIN_KEY}"})
            assert reply.status_code == 200
