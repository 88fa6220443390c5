"""Opening an image, looking through it and marking its lesion."""

import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import scans
from tests.support.files import nifti, picture, zipped

SHAPE = (120, 160)
CT_SHAPE = scans.VOXELS.shape[1:]


def two_disks():
    """One of radius 15 at (50, 40), which touches a dimmer one of radius 8 to its right."""
    pixels = np.full(SHAPE, 40, np.uint8)
    cv2.circle(pixels, (72, 40), 8, 110, cv2.FILLED)
    cv2.circle(pixels, (50, 40), 15, 220, cv2.FILLED)
    return pixels


def ct_files(**attributes):
    series = scans.ct_series(**attributes)
    return {f"IM{number}": scans.encoded(each) for number, each in enumerate(series)}


@pytest.fixture
def search(tab, library):
    tab.open("search", library)
    tab.shows("Drop an image here")
    return tab


def box_after(tab, *points, shape=SHAPE):
    return tab.searched(tab.drag, points, shape)["query"]["box"]


def grey_in_the_middle(tab):
    return tab.canvas.evaluate(
        """async (canvas) => {
          await new Promise(requestAnimationFrame);
          const [x, y] = [canvas.width / 2, canvas.height / 2];
          return canvas.getContext("2d").getImageData(x, y, 1, 1).data[0];
        }"""
    )


def test_a_lesion_is_clicked_boxed_drawn_corrected_and_undone(search, tmp_path):
    (tmp_path / "disks.png").write_bytes(picture(two_disks()))
    search.drop("Drop to open as the image", tmp_path / "disks.png")
    search.shows("Click the lesion")
    disk = pytest.approx([35, 25, 66, 56], abs=2)
    assert box_after(search, (50, 40)) == disk
    assert box_after(search, (32, 22), (67, 58)) == disk

    search.page.get_by_text("Add", exact=True).click()
    assert box_after(search, (68, 40), (78, 40))[2] >= 79
    assert search.searched(search.page.keyboard.press, "z")["query"]["box"] == disk

    search.page.get_by_text("Draw", exact=True).click()
    corners = (99.5, 69.5), (139.5, 69.5), (139.5, 99.5), (99.5, 99.5)
    assert box_after(search, *corners) == [100, 70, 140, 100]
    search.shows("Searched with 40 × 30 px · 1,200 px²")
    search.page.get_by_text("Erase", exact=True).click()
    erased = search.searched(search.drag, [(137, 66), (137, 104)], SHAPE)
    assert 600 < erased["query"]["area_px"] <= 1170

    search.page.get_by_label("Pixel size").fill("0.5")
    assert search.searched(search.page.keyboard.press, "Enter")["query"]["spacing_mm"] == 0.5


def test_the_keyboard_alone_marks_a_lesion_where_the_cursor_is(search):
    search.choose("Choose files", {"disks.png": picture(two_disks())})
    expect(search.canvas).to_be_focused()
    press = search.page.keyboard.press
    for key in ["Shift+ArrowLeft"] * 4 + ["Shift+ArrowUp"] * 2:
        press(key)
    search.shows(re.compile(r"x 4\d +y 4\d +· +220"))
    assert search.searched(press, "Enter")["query"]["box"] == pytest.approx([35, 25, 66, 56], abs=2)

    for key in ("d", "Enter", "Shift+ArrowRight", "Enter", "Shift+ArrowDown", "Enter"):
        press(key)
    triangle = search.searched(press, "Enter")["query"]
    assert triangle["area_px"] == pytest.approx(0.5 * 7.8**2, rel=0.3)


def test_a_series_is_sent_once_then_scrolled_windowed_and_zoomed(search, client, library):
    search.choose("Choose files", ct_files())
    search.shows("Slice 4 of 7")
    search.canvas.hover()
    search.page.mouse.wheel(0, -100)
    search.shows("Slice 3 of 7")
    search.page.mouse.move(*search.position((30, 15), CT_SHAPE))
    search.shows(re.compile(rf"x 30 +y 15 +· +{scans.VOXELS[2, 15, 30]} HU"))
    search.assert_accessible()

    search.page.get_by_label("CT window").select_option("Lung")
    expect(search.page.get_by_label("Level")).to_have_value("-600")
    middle = scans.VOXELS[2, 19:21, 23:25].mean()
    assert grey_in_the_middle(search) == pytest.approx((middle + 1350) / 1500 * 255, abs=2)
    search.drag([(5, 20), (15, 20)], CT_SHAPE, button="right")
    expect(search.page.get_by_role("spinbutton", name="Window")).not_to_have_value("1500")

    search.page.keyboard.press("d")
    corners = [(24.5, 9.5), (33.5, 9.5), (33.5, 21.5), (24.5, 21.5)]
    shown = search.searched(search.drag, corners, CT_SHAPE)
    direct = client.search(library, image=zipped(ct_files()), slice=2, box=(25, 10, 34, 22))
    assert shown["query"]["mean_intensity"] == direct.query.mean_intensity
    assert [hit["distance"] for hit in shown["hits"]] == [hit.distance for hit in direct.hits]
    search.shows("Searched with 6.8 × 9 mm · 60.8 mm² · slice 3")

    expect(search.page.locator(".scale-bar")).to_have_text("5 mm")
    for _ in range(3):
        search.button("Zoom in").click()
    expect(search.page.locator(".scale-bar")).to_have_text("2 mm")
    assert len(search.calls("/v1/pixels")) == 1


def test_a_dropped_mask_offers_its_regions_and_is_searched_on_its_best_slices(search, tmp_path):
    search.choose("Choose files", {"ct.nii": nifti(scans.VOXELS, scans.AFFINE)})
    search.shows("Slice 4 of 7")
    labels = scans.LESION.astype(np.uint8)
    labels[5, 30:34, 5:9] = 2
    (tmp_path / "m.nii").write_bytes(nifti(labels, scans.AFFINE, flips=(0,)))
    search.drop("Drop to use as its mask", tmp_path / "m.nii")
    search.shows("The mask holds 2 regions")
    query = search.searched(search.button("1").click)["query"]
    assert query["box"] == [25, 10, 41, 22]
    assert [other["area_px"] for other in query["others"]] == [scans.LESION[3].sum()]
    search.shows("Slice 3 of 7")
    search.shows(f"{scans.LESION.sum() * 0.75**2 * 2.5 / 1000:.3g} ml · slices 3, 4")


def test_correcting_a_mask_keeps_its_pieces_and_holes(search):
    mask = np.zeros(SHAPE, np.uint8)
    mask[20:60, 20:60] = mask[80:100, 110:140] = 255
    mask[35:45, 35:45] = 0
    search.choose("Choose files", {"a.png": picture(mask), "b.png": picture(two_disks())})
    before = search.searched(search.button("Open b.png, with the other as its mask").click)["query"]
    search.expect_refusal(422)  # Neither is named like a mask, so they were tried as a series.
    assert before["area_px"] == 1500 + 600
    search.page.keyboard.press("a")
    after = search.searched(search.drag, [(120, 90)], SHAPE)["query"]
    assert after["area_px"] == pytest.approx(2100, abs=15)
    assert len(after["outline"]) == 3


def test_an_ambiguous_or_unreadable_file_says_what_to_do(search):
    search.choose("Choose files", {"notes.png": b"not a picture"})
    search.shows("does not start as any format that Casekin reads")
    search.expect_refusal(422)

    frames = np.stack([scans.VOXELS, scans.VOXELS + 500]).astype(np.int16)
    search.choose("Choose files", {"4d.nii": nifti(frames, scans.AFFINE)})
    search.shows("The image holds 2 volumes")
    search.expect_refusal(422)
    search.button("1").click()
    search.shows("Slice 4 of 7")
    search.page.mouse.move(*search.position((30, 15), CT_SHAPE))
    search.shows(re.compile(rf"· +{frames[1, 3, 15, 30]}"))
