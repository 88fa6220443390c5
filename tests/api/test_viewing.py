"""The calls that let a viewer show an image, and the pages that need no key."""

import base64
import io
import json

import httpx
import nrrd
import numpy as np
import pytest
from PIL import Image

from casekin_app import synthetic
from casekin_app.schemas.viewing import Tracing
from casekin_indexing.imaging.polygons import fill
from tests.support import scans
from tests.support.files import nifti, picture, tiff, zipped


def decoded(reply):
    """Read by pynrrd, which knows nothing of how Casekin writes."""
    file = io.BytesIO(reply.content)
    header = nrrd.read_header(file)
    return nrrd.read_data(header, file, index_order="C"), header, json.loads(header["casekin"])


def pixels_of(png):
    return np.asarray(Image.open(io.BytesIO(png)))


def test_a_series_comes_back_in_order_and_in_hounsfield_units_without_its_patient(client):
    series = zipped([scans.encoded(each) for each in scans.ct_series(PatientSex="F")])
    reply = client.send_form("/v1/pixels", {"image": series})
    voxels, header, notes = decoded(reply)
    np.testing.assert_array_equal(voxels, scans.VOXELS)
    assert (list(header["spacings"][:2]), header["sample units"]) == ([0.75, 0.75], "HU")
    assert (notes["slices"], notes["slice"], notes["metadata"]["sex"]) == (list(range(7)), 3, "F")
    assert notes["patient"].startswith("p_")
    assert scans.PATIENT_ID.encode() not in reply.content


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.int32, np.float32])
def test_pixels_keep_their_depth(client, dtype):
    pixels = (np.arange(12).reshape(3, 4) * 5000.25).astype(np.int64).astype(dtype)
    voxels, header, _ = decoded(client.send_form("/v1/pixels", {"image": tiff(pixels)}))
    np.testing.assert_array_equal(voxels, [pixels])
    assert np.isnan(header["spacings"]).all()


def test_the_reply_is_searched_as_the_original_is_even_for_a_ct_without_air(client, library):
    series = scans.ct_series(scans.VOXELS.clip(0))
    original = zipped([scans.encoded(each) for each in series])
    shown = client.send_form("/v1/pixels", {"image": original}).content
    first, second = (
        client.search(library, image=image, slice=2, box=(25, 10, 34, 22))
        for image in (original, shown)
    )
    assert first.hits == second.hits


def test_a_stored_case_comes_with_its_outline(client, library):
    sample = synthetic.draw(4)
    reply = client.request("GET", f"/v1/collections/{library}/pixels/synthetic-004-0")
    voxels, _, notes = decoded(reply)
    np.testing.assert_array_equal(voxels, [pixels_of(sample.image)])
    [outline] = notes["region"]["outlines"]
    mask = pixels_of(base64.b64decode(outline["mask_png"]))
    np.testing.assert_array_equal(mask, pixels_of(sample.mask))


def test_thumbnails_come_in_one_call_as_their_links_give_them(client, library):
    ids = ["synthetic-007-1", "deleted", "synthetic-004-0"]
    reply = client.request("POST", f"/v1/collections/{library}/thumbnails", json={"ids": ids})
    assert {each["id"]: base64.b64decode(each["jpeg"]) for each in reply.json()["items"]} == {
        id: client.request("GET", client.case(library, id).links.thumbnail).content
        for id in ids[::2]
    }


def test_a_mask_is_outlined_on_every_slice_that_it_touches(client):
    image = nifti(scans.VOXELS, scans.AFFINE)
    mask = nifti(scans.LESION, scans.AFFINE, order=(2, 0, 1), flips=(1,))
    [region] = client.post_form(Tracing, "/v1/outlines", image=image, mask=mask).regions
    assert [each.slice for each in region.outlines] == [1, 2, 3, 4]
    for each in region.outlines:
        filled = fill(each.outline, scans.LESION.shape[1:])
        np.testing.assert_array_equal(filled, scans.LESION[each.slice])


def test_a_large_image_leaves_nothing_in_the_data_folder(client, server):
    pixels = np.random.default_rng(0).integers(0, 256, (3000, 3000), np.uint8)
    voxels, _, _ = decoded(client.send_form("/v1/pixels", {"image": picture(pixels, "bmp")}))
    np.testing.assert_array_equal(voxels[0], pixels)
    assert list(server.data_dir.glob("scratch/api-*/*/*")) == []


def test_the_page_needs_no_key_and_is_checked_for_changes_at_each_load(server):
    page = httpx.get(f"{server.url}/")
    assert "default-src 'self'" in page.headers["content-security-policy"]
    script = httpx.get(f"{server.url}/web/scripts/main.js")
    assert script.headers["content-type"].startswith("text/javascript")
    assert script.headers["cache-control"] == "no-cache"
    assert (
        httpx.get(script.url, headers={"If-None-Match": script.headers["etag"]}).status_code == 304
    )
