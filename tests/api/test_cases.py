import base64

import cv2
import numpy as np
import pytest

from casekin_app.client import ApiError
from tests.support.collections import filled_collection, lesion, new_collection
from tests.support.server import finished


def refusal(call, *arguments, **options):
    with pytest.raises(ApiError) as caught:
        call(*arguments, **options)
    return caught.value


def decoded(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)


def test_a_collection_is_searchable_from_its_first_unlabelled_case(client):
    name = new_collection(client)
    for count in (1, 2, 3):
        job = finished(client, client.add_case(name, id=f"case {count}", **lesion(count)))
        assert job.result["cases"] == [f"case {count}"]
        result = client.search(name, **lesion(count, view=1))
        assert (len(result.hits), result.hits[0].id) == (count, f"case {count}")
        assert result.differential == []


def test_a_small_collection_gives_no_probabilities_and_says_so(client):
    result = client.search(filled_collection(client, patients=3), **lesion(100))
    assert [row.probability for row in result.differential] == [None] * 3
    assert "too_small_to_calibrate" in {warning.code for warning in result.warnings}


def test_edits_and_additions_are_seen_without_a_new_model(client):
    name = filled_collection(client, patients=24)
    version = client.collection(name).model.version
    query = lesion(102) | {"k": 100, "per_patient": 0}
    order = client.search(name, **query).hits
    first, last = order[0], order[-1]

    client.edit_case(name, last.id, label=first.label.upper(), metadata={"age": None, "ward": "7b"})
    finished(client, client.add_case(name, id="twin", label=first.label, **lesion(102, view=1)))
    client.delete_case(name, first.id)

    after = client.search(name, **query)
    hits = {hit.id: hit for hit in after.hits}
    assert after.model.version == version
    assert first.id not in hits
    assert hits["twin"].rank == 1
    assert (hits[last.id].label, hits[last.id].metadata) == (first.label, {"ward": "7b"})
    assert hits[last.id].rank <= 17


def test_a_case_sent_again_changes_nothing_and_a_different_one_is_refused(client):
    name = new_collection(client)
    finished(client, client.add_case(name, id="a", patient="1", **lesion(1)))
    again = finished(client, client.add_case(name, id="a", label="cyst", **lesion(1)))
    assert again.counts == {"unchanged": 1}
    for change in (lesion(2), {"label": "abscess"}, {"patient": "2"}):
        assert refusal(client.add_case, name, id="a", **lesion(1) | change).code == "id_conflict"
    assert [(case.id, case.label) for case in client.cases(name)] == [("a", "cyst")]


@pytest.mark.parametrize("name", ["a/b/../c", "50% <b>?#", "é 日本", "x.png"])
def test_any_id_can_be_read_and_deleted(client, name):
    collection = new_collection(client)
    sample = lesion(1)
    finished(client, client.add_case(collection, id=name, **sample))
    case = client.case(collection, name)
    assert case.id == name
    assert (decoded(client.download(case.links.mask)) == decoded(sample["mask"])).all()
    assert decoded(client.download(case.links.picture)).shape[:2] == (256, 256)
    assert max(decoded(client.download(case.links.thumbnail)).shape) <= 256
    client.delete_case(collection, name)
    assert refusal(client.case, collection, name).status == 404


def test_deleting_the_case_called_dot_dot_spares_the_collection(client, library):
    assert refusal(client.delete_case, library, "..").code == "case_not_found"


def test_placeholder_patients_are_unknown_and_real_ones_are_hashed(client):
    name = new_collection(client)
    for number, patient in enumerate(["N/A", "unknown", "00123", " 00123 ", "123"]):
        client.add_case(name, id=str(number), patient=patient, **lesion(number))
    none, also_none, first, second, third = (case.patient for case in client.cases(name))
    assert none is also_none is None
    assert first == second != third
    assert "00123" not in first


@pytest.mark.parametrize(
    "fields",
    [
        {"id": "x" * 201},
        {"id": "a\nb"},
        {"metadata": {"deep": {"a": 1}}},
        {"metadata": {"Patient": "Ann"}},
    ],
)
def test_fields_that_cannot_be_kept_are_refused(client, library, fields):
    assert refusal(client.add_case, library, **lesion(1) | fields).code == "invalid_field"


def test_a_file_that_is_no_image_is_refused_at_once(client, library):
    assert refusal(client.add_case, library, b"not an image").status == 422


def test_pages_hold_each_case_once(client, library):
    path, seen, cursor = f"/v1/collections/{library}/cases", [], 0
    while cursor is not None:
        page = client.request("GET", path, params={"limit": 30, "cursor": cursor}).json()
        seen.append([case["id"] for case in page["items"]])
        cursor = page["next"]
    assert [len(page) for page in seen] == [30, 30, 30]
    assert len({name for page in seen for name in page}) == 90
    assert len(list(client.cases(library, patient="made-up-3"))) == 2


def test_a_collection_reports_its_counts(client, library):
    found = client.collection(library)
    assert (found.cases, found.searchable, found.patients, found.fields) == (90, 90, 45, ["age"])
    assert set(found.labels.values()) == {30}
    assert found.model.grid_mm == 0.8
    assert refusal(client.create_collection, library, "zernike").code == "collection_exists"


def test_inspect_and_segment_keep_nothing_and_measure_the_region(client):
    sample = lesion(0)
    image, mask = decoded(sample["image"]), decoded(sample["mask"]) > 0
    [region] = client.inspect(sample["image"], sample["mask"]).regions
    assert (region.voxels, region.spacing_mm) == (mask.sum(), None)
    assert region.mean_intensity == pytest.approx(image[mask].mean())

    x0, y0, x1, y1 = region.box
    outlined = client.segment(sample["image"], box=(x0 - 3, y0 - 3, x1 + 3, y1 + 3))
    found = decoded(base64.b64decode(outlined.mask_png)) > 0
    assert 2 * (found & mask).sum() / (found.sum() + mask.sum()) > 0.9
