import json
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from casekin_app import synthetic
from casekin_app.client import ApiError
from casekin_indexing.imaging.polygons import fill
from tests.support.collections import filled_collection, lesion, new_collection
from tests.support.server import finished

STRANGER = 100
"""A patient who is in no collection."""


def ids(result):
    return [hit.id for hit in result.hits]


def codes(result):
    return {warning.code for warning in result.warnings}


def mask_of(fields):
    return cv2.imdecode(np.frombuffer(fields["mask"], np.uint8), cv2.IMREAD_GRAYSCALE) > 0


@pytest.mark.parametrize("patient", [100, 101, 102])
def test_a_new_lesion_finds_cases_of_its_kind(client, library, patient):
    result = client.search(library, **lesion(patient))
    kind = synthetic.draw(patient).label
    assert [hit.rank for hit in result.hits] == list(range(1, 11))
    assert {hit.label for hit in result.hits} == {kind}
    assert [hit.distance for hit in result.hits] == sorted(hit.distance for hit in result.hits)
    assert result.differential[0].label == result.differential[0].nearest.label == kind
    assert sum(row.probability for row in result.differential) == pytest.approx(1)
    assert [row.prevalence for row in result.differential] == pytest.approx([1 / 3] * 3)


def test_the_reply_shows_what_was_searched(client, library):
    fields = lesion(STRANGER)
    query, mask = client.search(library, **fields).query, mask_of(fields)
    assert query.voxels == mask.sum()
    assert query.area_mm2 == pytest.approx(mask.sum() * 0.8**2)
    assert (fill([np.array(ring) for ring in query.outline], mask.shape) == mask).all()


def test_a_box_includes_its_first_corner_and_not_its_last(client, library):
    image = lesion(STRANGER)["image"]
    boxed = client.search(library, image=image, box=(100, 90, 130, 110))
    rectangle = np.zeros((256, 256), np.uint8)
    rectangle[90:110, 100:130] = 255
    masked = client.search(library, image=image, mask=cv2.imencode(".png", rectangle)[1].tobytes())
    assert (boxed.query.voxels, boxed.query.box) == (600, (100, 90, 130, 110))
    assert ids(boxed) == ids(masked)
    assert "spacing_assumed" in codes(boxed)


def test_a_click_outlines_the_lesion(client, library):
    fields = lesion(102)
    rows, columns = np.nonzero(mask_of(fields))
    result = client.search(library, image=fields["image"], point=(columns.mean(), rows.mean()))
    assert result.query.voxels == pytest.approx(len(rows), rel=0.2)
    assert result.hits[0].label == synthetic.draw(102).label


def test_the_same_lesion_at_another_resolution_gives_the_same_kind(client, library):
    fields = lesion(STRANGER)
    for name in ("image", "mask"):
        small = cv2.imdecode(np.frombuffer(fields[name], np.uint8), cv2.IMREAD_GRAYSCALE)
        fields[name] = cv2.imencode(".png", small.repeat(2, 0).repeat(2, 1))[1].tobytes()
    doubled = client.search(library, **fields | {"spacing_mm": 0.4})
    assert ids(doubled) == ids(client.search(library, **lesion(STRANGER)))


def test_each_patient_gives_one_hit_unless_the_cap_is_lifted(client, library):
    capped = client.search(library, k=1000, **lesion(STRANGER))
    assert len(capped.hits) == len({hit.patient for hit in capped.hits}) == 45
    assert len(client.search(library, k=1000, per_patient=0, **lesion(STRANGER)).hits) == 90


def test_the_patient_is_left_out_by_id_or_pseudonym(client, library):
    pseudonym = client.case(library, "synthetic-007-0").patient
    for patient in ("made-up-7", pseudonym):
        result = client.search(library, k=1000, patient=patient, **lesion(7, view=5))
        assert len(result.hits) == 44
        assert pseudonym not in {hit.patient for hit in result.hits}


def test_an_indexed_image_is_left_out_with_its_patient(client, library):
    result = client.search(library, k=1000, per_patient=0, **lesion(7))
    assert not [name for name in ids(result) if name.startswith("synthetic-007")]
    [warning] = [each for each in result.warnings if each.code == "already_indexed"]
    assert "synthetic-007-0" in warning.message
    assert ids(client.search(library, k=1000, per_patient=0, case="synthetic-007-0")) == ids(result)

    itself = client.search(library, include_same_patient=True, emphasis=0, **lesion(7)).hits[0]
    assert (itself.id, itself.distance) == ("synthetic-007-0", pytest.approx(0, abs=1e-5))


def test_a_stored_case_does_not_read_back_its_own_label(client):
    name = filled_collection(client, patients=36)
    truth = synthetic.draw(0).label
    for view in (0, 1):
        client.edit_case(name, f"synthetic-000-{view}", label=synthetic.draw(1).label)
    finished(client, client.train(name))
    assert client.search(name, case="synthetic-000-0").differential[0].label == truth


def test_ties_break_by_id(client):
    name = new_collection(client)
    jobs = [client.add_case(name, id=twin, **lesion(1)) for twin in "dbeac"]
    finished(client, jobs[-1])
    assert ids(client.search(name, k=3, **lesion(STRANGER))) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("wanted", "admits"),
    [
        ({"label": "Synthetic  SMOOTH"}, lambda case: case.label == "synthetic smooth"),
        ({"age": {"gte": 40, "lt": 60}}, lambda case: 40 <= case.metadata["age"] < 60),
        ({"age": ["25", 62.0]}, lambda case: case.metadata["age"] in (25, 62)),
        ({"age": {"ne": 25}}, lambda case: case.metadata["age"] != 25),
        ({"label": None}, lambda case: False),
    ],
)
def test_a_filter_applies_before_k_is_cut(client, library, wanted, admits):
    everything = client.search(library, k=1000, per_patient=0, **lesion(STRANGER))
    filtered = client.search(library, k=3, per_patient=0, filter=wanted, **lesion(STRANGER))
    assert ids(filtered) == [hit.id for hit in everything.hits if admits(hit)][:3]


def test_feedback_moves_the_ranking(client, library):
    options = {"emphasis": 0, "k": 1000, "per_patient": 0, **lesion(STRANGER)}
    before = ids(client.search(library, **options))
    after = ids(client.search(library, like=[before[40]], unlike=[before[0]], **options))
    assert after.index(before[40]) < 5
    assert before[0] not in after


def test_hits_can_be_sorted_by_one_aspect(client, library):
    plain = client.search(library, **lesion(STRANGER))
    by_shape = client.search(library, sort_by="shape", **lesion(STRANGER))
    closeness = [hit.closeness["shape"] for hit in by_shape.hits]
    assert closeness == sorted(closeness, reverse=True)
    assert set(ids(by_shape)) == set(ids(plain))


def test_several_slices_make_one_query(client, library):
    slices = [lesion(STRANGER, view) for view in range(3)]
    files = {name: [each[name] for each in slices] for name in ("image", "mask")}
    result = client.search(library, **files, spacing_mm=0.8)
    sizes = [region.voxels for region in (result.query, *result.query.others)]
    assert sizes == [mask_of(each).sum() for each in slices]
    assert result.hits[0].label == synthetic.draw(STRANGER).label


def test_a_foreign_image_is_flagged(client, library):
    stripes = cv2.imencode(".png", np.tile(np.uint8([0, 0, 255, 255]), (256, 64)))[1].tobytes()
    assert "out_of_distribution" in codes(client.search(library, image=stripes, box="20,20,230,60"))


def test_classify_shows_its_reason(client, library):
    verdict = client.classify(library, **lesion(101))
    assert verdict.label == synthetic.draw(101).label
    assert verdict.neighbours[0].id in verdict.reason[0]


def test_the_map_puts_a_query_among_its_kind(client, library):
    points = client.request("GET", f"/v1/collections/{library}/map").json()["points"]
    place = client.search(library, **lesion(101)).query.position
    nearest = min(points, key=lambda point: np.hypot(*np.subtract(point["position"], place)))
    assert (len(points), nearest["label"]) == (90, synthetic.draw(101).label)


def test_the_difference_of_two_outlines_is_a_picture(client, library):
    picture = client.outline_difference(library, "synthetic-002-0", **lesion(STRANGER))
    assert cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR).std() > 0


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"mask": None}, "region_required"),
        ({"image": None}, "invalid_request"),
        ({"case": "synthetic-001-0"}, "invalid_request"),
        ({"k": 10_001}, "invalid_request"),
        ({"top_k": 5}, "invalid_request"),
        ({"filter": "{"}, "invalid_request"),
        ({"filter": json.dumps({"agee": 1})}, "unknown_field"),
        ({"filter": json.dumps({"age": {"above": 1}})}, "invalid_filter"),
        ({"like": ["nothing"]}, "case_not_found"),
        ({"sort_by": "colour"}, "unsupported_option"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(client, library, changes, code):
    with pytest.raises(ApiError) as refusal:
        client.search(library, **lesion(STRANGER) | changes)
    assert refusal.value.code == code


def test_an_empty_collection_has_no_hits(client):
    result = client.search(new_collection(client), **lesion(STRANGER))
    assert (result.hits, codes(result)) == ([], {"empty_collection"})


def test_searches_keep_answering_while_cases_and_models_change(client):
    name = filled_collection(client, patients=6)
    fields, gone = lesion(STRANGER), set()

    def change():
        for patient in range(4):
            finished(client, client.add_case(name, label="new", **lesion(50 + patient)))
            client.delete_case(name, f"synthetic-00{patient}-0")
            gone.add(f"synthetic-00{patient}-0")

    with ThreadPoolExecutor() as pool:
        changing, versions = pool.submit(change), set()
        while not changing.done():
            gone_before = set(gone)
            result = client.search(name, k=100, per_patient=0, **fields)
            assert len(result.hits) >= 12
            assert not gone_before & set(ids(result))
            versions.add(result.model.version)
        changing.result()
    assert len(versions) > 1
