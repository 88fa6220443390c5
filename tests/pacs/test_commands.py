import json

import pytest
from typer.testing import CliRunner

from casekin_app.cli import app
from tests.pacs.source import matches
from tests.support import scans
from tests.support.server import ADMIN_KEY
from tests.support.studies import push, study


@pytest.fixture
def casekin(server):
    runner = CliRunner(env={"CASEKIN_URL": server.url, "CASEKIN_KEY": ADMIN_KEY})

    def run(*arguments, **options):
        result = runner.invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_the_inbox_is_listed_accepted_and_discarded(casekin, client, name):
    push(client, name, [*study(1).images, study(2).seg])
    assert "No outline has joined these images" in casekin("inbox", "list", "-c", name)
    assert "1 added." in casekin("inbox", "accept", "-c", name)
    [outline] = json.loads(casekin("inbox", "list", "-c", name, "--json"))
    casekin("inbox", "discard", "-c", name, outline["id"])
    assert (list(client.inbox(name)), client.collection(name).searchable) == ([], 1)


def test_a_source_is_added_with_a_token_looked_into_and_removed(casekin, pacs):
    pacs.answer = lambda path, query: matches({"0020000E": "1.3", "00080060": "SEG"})
    assert "It answers." in casekin("sources", "add", "cloud", pacs.url, "--token", input="t0ken")
    assert pacs.requests[0].headers["Authorization"] == "Bearer t0ken"
    assert casekin("sources", "series", "cloud", "1.2").split()[-2:] == ["SEG", "1.3"]
    assert "cloud" in casekin("sources", "list")
    casekin("sources", "remove", "cloud")
    assert "cloud" not in casekin("sources", "list")


def test_a_dry_run_of_a_disc_accounts_for_every_file(casekin, client, name, tmp_path):
    files = study(1).files("disc") | {"DICOMDIR": b"index", "autorun.inf": b"[autorun]"}
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    shown = casekin("ingest", tmp_path, "-c", name, "--dry-run")
    assert f"{scans.LESION.sum()} voxels, slice {scans.LARGEST_SLICE}" in shown
    assert "A DICOMDIR is a disc's index" in shown
    assert "1 would be added, 2 skipped." in shown
    assert client.collection(name).cases == 0
