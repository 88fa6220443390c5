"""The hits, the differential, what changes them, and comparing one with the query."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from casekin_app import synthetic
from tests.support import scans
from tests.support.collections import new_collection, send_batch, zipped
from tests.support.files import picture
from tests.support.server import finished

CASE = "synthetic-004-0"


def ids(result):
    return [hit.id for hit in result.hits]


@pytest.fixture
def results(tab, library):
    tab.searched(lambda: tab.open("search", library, case=CASE))
    return tab


def test_a_sample_gives_hits_with_pictures_and_a_differential_on_one_screen(tab, library):
    tab.open("search", library)
    sample = tab.page.get_by_label("Or try a synthetic sample").get_by_role("button").first
    expect(sample).to_contain_text("synthetic smooth")
    tab.assert_accessible()
    reply = tab.searched(sample.click)

    assert tab.hit_ids() == [hit["id"] for hit in reply["hits"]]
    first = reply["hits"][0]
    expect(tab.hits.first).to_contain_text(f"{first['id']} · age {first['metadata']['age']}")
    for hit in tab.hits.all():
        expect(hit.locator("img")).to_have_js_property("naturalWidth", 256)
        expect(hit).to_be_in_viewport(ratio=0.8)
    likeliest = reply["differential"][0]
    row = rf"synthetic smooth>?\d+%33%{likeliest['nearest']['id']}"
    expect(tab.page.locator(".differential tbody tr").first).to_have_text(re.compile(f".{row}"))
    share = tab.page.locator(".track").first.evaluate(
        "bar => bar.style.getPropertyValue('--share')"
    )
    assert float(share) == likeliest["probability"]
    tab.assert_accessible()


def test_the_slider_filters_and_opinions_ask_what_the_api_is_asked(results, client, library):
    def expect_hits(**options):
        assert results.hit_ids() == ids(client.search(library, case=CASE, **options))

    expect_hits()
    slider = results.page.get_by_label("Emphasis")
    assert float(slider.input_value()) == client.search(library, case=CASE).emphasis
    results.searched(slider.press, "Home")
    expect_hits(emphasis=0)

    results.button("Filters").click()
    results.searched(results.button(re.compile("synthetic smooth 30")).click)
    results.page.get_by_label("Test").select_option("at least")
    results.page.get_by_label("Value").fill("50")
    results.searched(results.button("Add filter").click)
    asked = {"emphasis": 0, "filter": {"label": "synthetic smooth", "age": {"gte": 50}}}
    expect_hits(**asked)

    disliked, liked = results.hit_ids()[0], results.hit_ids()[-1]
    results.searched(results.button(f"More like {liked}").press, "Enter")
    expect(results.button(f"More like {liked}")).to_be_focused()
    results.searched(results.button(f"Less like {disliked}").click)
    expect_hits(**asked, like=[liked], unlike=[disliked])
    results.assert_accessible()
    results.searched(results.button(f"Remove: Less like {disliked}").click)
    results.searched(results.page.get_by_label("Order").select_option, "Shape")
    expect_hits(**asked, like=[liked], sort_by="shape")

    results.page.get_by_label("Field").select_option("area_mm2")
    results.page.get_by_label("Value").fill("50000")
    results.searched(results.button("Add filter").click)
    results.shows("No case is left")


def test_warnings_stay_in_sight_while_the_hits_scroll(tab, library):
    tab.open("search", library)
    stored = synthetic.draw(4)
    files = {"x.png": stored.image, "x_mask.png": stored.mask}
    reply = tab.searched(tab.choose, "Choose files", files)
    assert "already_indexed" in [warning["code"] for warning in reply["warnings"]]
    tab.searched(tab.button("Show more").click)
    expect(tab.hits).to_have_count(30)
    tab.hits.last.scroll_into_view_if_needed()
    warning = tab.page.get_by_role("alert").filter(has_text="already in the collection")
    expect(warning).to_be_in_viewport(ratio=1)
    expect(warning).to_contain_text("“This patient too”")


def test_the_patient_in_a_dicom_header_is_left_out(tab, library):
    tab.open("search", library)
    pixels = np.asarray(scans.VOXELS[2] + 1024, np.uint16)
    tab.choose("Choose files", {"a.dcm": scans.encoded(scans.image(pixels, PatientID="made-up-4"))})
    tab.shows("Click the lesion")
    tab.searched(tab.drag, [(30, 15)], pixels.shape)
    while tab.button("Show more").count():
        tab.searched(tab.button("Show more").click)
    assert {case[:13] for case in tab.hit_ids()} == {
        f"synthetic-{n:03}" for n in range(45) if n != 4
    }


def test_a_query_and_a_hit_of_other_pixel_sizes_are_compared_at_one_scale(tab, library):
    tab.open("search", library)
    sample = synthetic.draw(100)
    tab.searched(tab.choose, "Choose files", {"x.png": sample.image, "x_mask.png": sample.mask})
    tab.page.get_by_label("Pixel size").fill("0.4")
    first, second = tab.searched(tab.page.keyboard.press, "Enter")["hits"][:2]
    opener = tab.hits.first.get_by_role("button").first
    opener.click()

    def expect_one_scale():
        bars = tab.dialog.locator(".scale-bar")
        expect(bars).to_have_text([re.compile(" mm")] * 2)
        expect(bars.first).to_have_text(bars.last.inner_text())
        ours, theirs = (bar.bounding_box()["width"] for bar in bars.all())
        assert ours == pytest.approx(theirs, abs=0.1)
        return ours / float(bars.first.inner_text().split()[0])

    before = expect_one_scale()
    expect(tab.dialog.get_by_role("row", name="Pixel")).to_have_text("Pixel0.4 mm0.8 mm")
    shape = re.compile(rf"Shape(>99|{round(first['closeness']['shape'])})%")
    expect(tab.dialog.get_by_role("row", name="Shape")).to_have_text(shape)
    tab.dialog.get_by_text("Where the outlines differ").click()
    expect(tab.dialog.get_by_role("img", name="The two outlines")).to_be_visible()
    tab.dialog.get_by_role("button", name="Zoom in").last.click()
    tab.assert_accessible()
    assert expect_one_scale() == pytest.approx(1.5 * before, rel=0.01)

    tab.page.keyboard.press("ArrowRight")
    expect(tab.dialog.get_by_role("heading", name=second["id"])).to_be_visible()
    tab.page.keyboard.press("Escape")
    expect(opener).to_be_focused()


def test_the_map_places_the_query_among_cases_of_its_label(results):
    results.visit("Map")
    results.shows("The crosshair is the query")
    results.page.locator(".map canvas").press("ArrowLeft")
    expect(results.page.locator(".preview")).to_contain_text("synthetic rim-enhancing")
    results.button(re.compile("synthetic spiculated 30")).click()
    results.assert_accessible()
    results.page.locator(".map canvas").press("ArrowLeft")
    expect(results.page.locator(".preview")).to_contain_text("synthetic spiculated")
    results.page.keyboard.press("Enter")
    expect(results.dialog.get_by_label("Label")).to_have_value("synthetic spiculated")


def test_a_collection_of_whole_images_is_searched_without_marking(tab, client):
    name = new_collection(client, "texture")
    images = {f"kind {n % 3}/{n}.png": synthetic.draw(n).image for n in range(6)}
    finished(client, send_batch(client, name, zipped(images)))
    tab.open("search", name)
    reply = tab.searched(tab.choose, "Choose files", {"q.png": picture(np.eye(64, dtype=np.uint8))})
    assert reply["query"]["area_px"] == 64 * 64
    expect(tab.hits).to_have_count(6)
    expect(tab.page.get_by_label("Emphasis")).to_be_hidden()


def test_a_search_that_fails_takes_down_the_old_hits_and_can_be_tried_again(results):
    results.page.route("**/search", lambda route: route.abort(), times=1)
    results.page.get_by_label("Emphasis").press("Home")
    results.shows("The server did not answer")
    expect(results.hits).to_have_count(0)
    assert results.complaints.pop() == "Failed to load resource: net::ERR_FAILED"
    results.searched(results.button("Try again").click)
    expect(results.hits).to_have_count(10)
