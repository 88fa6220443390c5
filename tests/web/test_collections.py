"""Making, filling, browsing, editing and evaluating a collection."""

import csv
import json
import os
import re

from playwright.sync_api import expect

from casekin_app import synthetic
from tests.support.collections import batch, filled_collection, new_collection

MARKUP = "<img src=x onerror=alert(1)>"


def downloaded(tab, button):
    with tab.page.expect_download() as download:
        tab.button(button).click()
    return download.value.path()


def half_done(route):
    """The job as it is on its way, since so small a one may be over before the page asks."""
    return route.fetch().json() | {"state": "running", "stage": "reading", "done": 4, "total": 8}


def write_folder(folder, rows):
    """Each row has an image's name and a label. Only the first two images exist."""
    (folder / "größe").mkdir(parents=True)
    for number, (name, _) in enumerate(rows[:2]):
        (folder / name).write_bytes(synthetic.draw(number).image)
        (folder / f"größe/{number}.png").write_bytes(synthetic.draw(number).mask)
    with (folder / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["id", "image", "mask", "Diagnosis", MARKUP])
        for number, (name, label) in enumerate(rows):
            table.writerow([name, name, f"größe/{number % 2}.png", label, MARKUP])
    return folder


def test_a_new_collection_is_filled_from_a_dropped_zip(tab, client, tmp_path):
    tab.page.goto("/#/collections")
    tab.page.get_by_label("Name").fill("from-the-page")
    tab.page.get_by_label("Recipe").select_option("zernike")
    tab.assert_accessible()
    tab.button("Create").click()
    tab.shows("Drop a ZIP or a folder to add to from-the-page")
    tab.visit("Search")
    tab.shows("“from-the-page” has no cases yet")
    tab.page.get_by_role("main").get_by_role("link", name="Add cases").click()

    (tmp_path / "cases.zip").write_bytes(batch(range(4)))
    tab.page.route("**/v1/jobs/*", lambda route: route.fulfill(json=half_done(route)))
    tab.drop("Drop a ZIP or a folder", tmp_path / "cases.zip")
    tab.shows("4 of 8")
    expect(tab.page.get_by_role("progressbar")).to_have_js_property("value", 0.5)
    tab.page.unroute_all(behavior="wait")
    tab.shows("Finished: 8 added.")
    assert client.collection("from-the-page").searchable == 8

    tab.visit("Collections")
    tab.button("Delete from-the-page").click()
    tab.dialog.get_by_role("button", name="Delete").click()
    expect(tab.page.get_by_role("heading", name="from-the-page")).to_have_count(0)
    assert "from-the-page" not in [each.name for each in client.collections()]


def test_markup_and_formulas_in_a_folder_stay_text(tab, client, tmp_path):
    name = new_collection(client, "zernike")
    rows = [(f"{MARKUP}.png", MARKUP), ("b.png", "b"), ("x;=1+1.png", "b"), (f"{MARKUP}.jpg", "b")]
    tab.open("add", name)
    tab.page.get_by_text("The manifest has other names").click()
    tab.page.get_by_label("label", exact=True).fill("Diagnosis")
    tab.page.get_by_label("Dry run").check()
    tab.drop("Drop a ZIP or a folder", write_folder(tmp_path / "cases", rows))
    tab.shows("A dry run, so nothing was stored")
    assert client.collection(name).cases == 0
    tab.page.get_by_label("Dry run").uncheck()
    tab.button("Send the same files again").click()
    tab.shows("Finished: 2 added, 2 failed.")
    expect(tab.page.locator(".remarks")).to_contain_text(f"{MARKUP}.jpg")
    tab.assert_accessible()

    with downloaded(tab, "Download as CSV").open(encoding="utf-8-sig", newline="") as file:
        failed = list(csv.DictReader(file))
    assert [row["outcome"] for row in failed] == ["failed"] * 2
    assert failed[0]["item"].endswith("x;'=1+1.png")

    tab.visit("Cases")
    expect(tab.page.locator(".tile").filter(has_text=f"{MARKUP}.png")).to_have_count(1)
    tab.visit("Search")
    sample = synthetic.draw(9)
    files = {f"{MARKUP}.png": sample.image, "mask.png": sample.mask}
    tab.searched(tab.choose, "Choose files", files)
    expect(tab.page.get_by_role("heading", name=f"{MARKUP}.png")).to_be_visible()
    tab.page.locator(".differential tr").filter(has_text=MARKUP).get_by_role("button").click()
    expect(tab.dialog.get_by_role("heading", name=f"{MARKUP} Case {MARKUP}.png")).to_be_visible()
    expect(tab.page.locator("img[onerror]")).to_have_count(0)


def test_a_broken_upload_goes_on_from_the_parts_that_arrived(tab, client, tmp_path):
    name = new_collection(client, "zernike")
    folder = write_folder(tmp_path / "cases", [("a.png", "a"), ("b.png", "b")])
    (folder / "film.avi").write_bytes(os.urandom(9 << 20))
    tab.open("add", name)
    tab.page.route("**/uploads/*/2", lambda route: route.abort(), times=1)
    tab.choose("Choose a folder", folder)
    tab.shows("The server did not answer")
    assert "ERR_FAILED" in tab.complaints.pop()
    tab.button("Send the same files again").click()
    tab.shows("Finished: 2 added")
    assert [call.url[-1] for call in tab.calls(r"/uploads/.+/\d")] == ["1", "2", "2"]


def test_browsing_loads_only_what_is_on_screen(tab, library):
    tab.open("cases", library)
    tiles = tab.page.locator(".tile")
    expect(tiles.nth(23).locator("img")).to_have_js_property("naturalWidth", 256)
    tab.assert_accessible()
    on_screen = tiles.evaluate_all(
        "all => all.filter(tile => tile.getBoundingClientRect().top < innerHeight).length"
    )
    assert len(tab.fetched_thumbnails()) == on_screen < tiles.count() < 90

    for shown in (80, 90):
        tiles.last.scroll_into_view_if_needed()
        expect(tiles).to_have_count(shown)
    tab.button(re.compile("synthetic smooth 30")).click()
    tab.page.get_by_label("Value").fill("25")
    tab.button("Add filter").click()
    expect(tiles).to_have_text([re.compile("synthetic-000-")] * 2)


def test_cases_are_relabelled_and_deleted(tab, client):
    name = filled_collection(client, patients=3, recipe="zernike")
    tab.open("cases", name)

    def open_case(case):
        tab.page.locator(f"[data-case={case}] button").click()
        expect(tab.dialog.locator(".scale-bar")).to_contain_text("mm")

    open_case("synthetic-000-0")
    tab.assert_accessible()
    tab.dialog.get_by_label("Label").fill("abscess")
    tab.page.keyboard.press("Enter")
    expect(tab.page.locator(":focus")).to_contain_text(re.compile("abscess.*synthetic-000-0"))
    assert client.case(name, "synthetic-000-0").label == "abscess"

    for case, what, left in ("synthetic-001-0", "case", 5), ("synthetic-002-0", "patient", 3):
        open_case(case)
        tab.button(f"Delete the {what}").click()
        tab.dialog.get_by_role("button", name="Delete", exact=True).click()
        expect(tab.page.locator(".tile")).to_have_count(left)
        assert client.collection(name).cases == left


def test_an_evaluation_is_run_read_and_downloaded(tab, client):
    name = filled_collection(client, patients=15, views=1, recipe="zernike")
    tab.open("evaluation", name)
    tab.page.get_by_label("art", exact=True).check()
    tab.page.get_by_label("Check for chance").uncheck()
    tab.button("Run the evaluation").click()
    report = tab.page.frame_locator("iframe")
    expect(report.get_by_role("heading", name=f"Evaluation of {name}")).to_be_visible()
    tab.assert_accessible()

    scores = json.loads(downloaded(tab, "Download the scores").read_text())
    assert list(scores["recipes"]) == ["zernike", "art"]
    expect(report.get_by_role("row", name="art").first).to_contain_text(
        f"{100 * scores['recipes']['art']['map']:.1f}"
    )
    job = next(each for each in client.jobs(name) if each.kind == "evaluate")
    assert downloaded(tab, "Download the report").read_text() == client.report(client.job(job.id))
