"""From a PACS viewer to the page, and from a hit back to the viewer."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.support import scans
from tests.support.collections import new_collection, send_batch, zipped
from tests.support.server import Server, finished
from tests.support.studies import DICOM_PARTS, as_parts, study

VIEWER = "https://viewer.example/?study={study_uid}"
SHAPE = scans.VOXELS.shape[1:]


class Pacs(BaseHTTPRequestHandler):
    def do_GET(self):
        series = self.server.series.get(self.path.rpartition("/")[2])
        self.send_response(200 if series else 404)
        self.send_header("Content-Type", DICOM_PARTS)
        self.end_headers()
        self.wfile.write(as_parts(series or []))

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A server that knows a viewer's address."""
    with Server(tmp_path_factory.mktemp("site") / "data", viewer_url=VIEWER) as running:
        yield running


@pytest.fixture(scope="module")
def studies():
    """The collection has the first two. The third is new."""
    return [study(number) for number in range(3)]


@pytest.fixture(scope="module")
def name(site, studies):
    """A collection, beside a source called `archive` that has every study."""
    with site.client() as client, ThreadingHTTPServer(("127.0.0.1", 0), Pacs) as pacs:
        pacs.series = {each.uids["series_uid"]: each.images for each in studies}
        pacs.series |= {each.seg.SeriesInstanceUID: [each.seg] for each in studies}
        threading.Thread(target=pacs.serve_forever, args=(0.05,), daemon=True).start()
        client.add_source("archive", f"http://127.0.0.1:{pacs.server_port}")
        name = new_collection(client, "zernike")
        files = studies[0].files("a") | studies[1].files("b")
        finished(client, send_batch(client, name, zipped(files)))
        yield name
        pacs.shutdown()


@pytest.fixture
def tab(tab, site):
    with site.client() as client:
        tab.start_afresh(client.create_key("viewer", ["search", "identifiers"]).key)
    return tab


def test_a_viewers_link_lands_on_its_series_ready_to_outline(tab, name, studies):
    tab.open("search", name, source="archive", **studies[2].uids)
    tab.shows("Slice 4 of 7")
    expect(tab.canvas).to_be_focused()
    assert studies[2].uids["study_uid"] not in tab.page.url
    tab.assert_accessible()

    tab.page.keyboard.press("d")
    corners = [(24.5, 9.5), (33.5, 9.5), (33.5, 21.5), (24.5, 21.5)]
    query = tab.searched(tab.drag, corners, SHAPE)["query"]
    assert query["mean_intensity"] == pytest.approx(studies[2].voxels[3, 10:22, 25:34].mean())
    expect(tab.hits).to_have_count(2)

    tab.open("search", name, source="archive", study_uid="1.2", series_uid="1.3")
    expect(tab.page.get_by_role("alert")).to_contain_text("archive")
    tab.expect_refusal(404)
    expect(tab.canvas).to_have_count(0)


def test_a_link_with_an_outline_searches_at_once_and_its_hit_leads_to_the_viewer(
    tab, name, studies
):
    ours, theirs, _ = studies
    link = {"source": "archive", "mask_series_uid": ours.seg.SeriesInstanceUID, **ours.uids}
    tab.searched(lambda: tab.open("search", name, **link))
    expect(tab.hits).to_have_count(1)  # The query's own patient is left out.
    tab.hits.get_by_role("button").first.click()
    viewer = tab.dialog.get_by_role("link", name="Open in the PACS viewer")
    expect(viewer).to_have_attribute("href", VIEWER.format_map(theirs.uids))
    expect(viewer).to_be_in_viewport(ratio=1)
