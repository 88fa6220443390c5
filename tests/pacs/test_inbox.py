from itertools import permutations

import numpy as np
import pytest
from pydicom import uid

from casekin_app.client import ApiError
from tests.support import scans
from tests.support.collections import new_collection, send_batch, zipped
from tests.support.server import finished
from tests.support.state import all_blobs
from tests.support.studies import push, study, waiting

TWO_SEGMENTS = {"Tumour": scans.LESION, "Node": np.roll(scans.LESION, (12, -20), (1, 2))}


def send(client, name, files, **fields):
    return finished(client, send_batch(client, name, zipped(files), **fields))


def send_labels(client, name, *lines):
    return send(client, name, {"manifest.csv": "\n".join(lines)})


def inbox_files(server):
    return {key for key in all_blobs(server) if "/inbox/" in key}


def radiographs(count, **attributes):
    pictures = np.random.default_rng(5).integers(0, 999, (count, 24, 32)).astype(np.uint16)
    return [
        scans.image(picture, uid.ComputedRadiographyImageStorage, Modality="CR", **attributes)
        for picture in pictures
    ]


@pytest.mark.parametrize("order", list(permutations(("images", "outline", "label"))), ids="-".join)
def test_images_outline_and_label_join_in_any_order(client, name, order):
    made = study(1)
    steps = {
        "images": lambda: push(client, name, made.images),
        "outline": lambda: push(client, name, [made.seg]),
        "label": lambda: send_labels(
            client, name, "accession,id,label,grade", "ACC1,mine,glioma,3"
        ),
    }
    steps[order[0]]()
    first = {"images": "awaiting_outline", "outline": "awaiting_images", "label": "awaiting_case"}
    assert [entry.code for entry in client.inbox(name)] == [first[order[0]]]
    for step in order[1:]:
        steps[step]()
    [case] = client.cases(name)
    assert (case.id, case.label, case.metadata["grade"]) == ("mine", "glioma", 3)
    assert (case.region.voxels, case.region.slice) == (scans.LESION.sum(), scans.LARGEST_SLICE)
    assert case.region.mean_intensity == pytest.approx(made.voxels[scans.LESION].mean())
    assert (client.collection(name).searchable, waiting(client, name)) == (1, [])
    assert list(client.cases(name, patient=made.patient)) == [case]


def test_a_late_slice_redoes_its_case_and_keeps_its_id_and_edits(client, name):
    made = study(1)
    push(client, name, [made.seg, *made.images[3:]])
    [partial] = client.cases(name)
    assert partial.region.voxels == scans.LESION[3:].sum()
    assert waiting(client, name) == [("outline", "outline_incomplete")]
    client.edit_case(name, partial.id, label="cyst", metadata={"reader": "B"})

    push(client, name, made.images[:3])
    [whole] = client.cases(name)
    assert (whole.id, whole.label, whole.metadata["reader"]) == (partial.id, "cyst", "B")
    assert (whole.region.voxels, whole.region.slice) == (scans.LESION.sum(), scans.LARGEST_SLICE)
    assert (client.collection(name).searchable, waiting(client, name)) == (1, [])


def test_a_batch_ends_with_its_cases_searchable_and_says_what_waits(client, name):
    joined, orphan, bare = study(1, TWO_SEGMENTS), study(2), study(3)
    files = joined.files("glioma/a") | {"other/seg.dcm": scans.encoded(orphan.seg)}
    files |= {f"other/IM{n}": scans.encoded(image) for n, image in enumerate(bare.images)}
    files["other/plan.dcm"] = scans.encoded(scans.instance(uid.RTPlanStorage))
    files["other/cut.dcm"] = scans.encoded(study(4).images[0])[:-50]

    def outcomes(job):
        return sorted((r.outcome, r.code) for r in client.remarks(job) if r.outcome != "readable")

    trial = send(client, name, files, dry_run=True)
    assert (client.collection(name).cases, waiting(client, name)) == (0, [])
    job = send(client, name, files)
    assert outcomes(job) == [
        ("failed", "corrupt_file"),
        ("skipped", "not_an_image"),
        ("waiting", "awaiting_images"),
        ("waiting", "awaiting_outline"),
    ]
    assert (outcomes(trial), trial.counts["added"]) == (outcomes(job), job.counts["added"])
    assert job.errors[0].item == "other/cut.dcm"
    found = client.collection(name)
    assert (found.searchable, found.labels) == (2, {"glioma": 2})
    assert send(client, name, files).counts["unchanged"] == client.collection(name).cases == 2


def test_a_dry_run_sees_what_waits_and_leaves_it_alone(client, server, name):
    made = study(1)
    push(client, name, made.images)
    before = inbox_files(server), list(client.inbox(name))
    files = {"seg.dcm": scans.encoded(made.seg), "manifest.csv": "accession,label\nACC1,cyst"}
    [remark] = client.remarks(send(client, name, files, dry_run=True))
    assert (remark.code, "cyst" in remark.message) == ("would_add", True)
    assert (inbox_files(server), list(client.inbox(name))) == before


def test_a_lesion_that_came_as_a_case_is_not_doubled_by_a_push(client, name):
    made = study(1)
    series = zipped({str(n): scans.encoded(image) for n, image in enumerate(made.images)})
    send_labels(client, name, "PatientID,label", f"{made.patient},cyst")
    finished(client, client.add_case(name, series, mask=scans.encoded(made.seg), id="mine"))
    push(client, name, [*made.images, made.seg])
    assert [(case.id, case.label) for case in client.cases(name)] == [("mine", "cyst")]


def test_an_outline_does_not_join_another_patient_with_the_same_uids(client, name):
    made = study(1)
    made.seg.PatientID = "someone-else"
    push(client, name, [*made.images, made.seg])
    assert waiting(client, name) == [("outline", "awaiting_images"), ("series", "awaiting_outline")]


def test_a_structure_set_that_names_no_image_joins_by_its_frame_of_reference(client, name):
    square = [(9.5, 9.5), (19.5, 9.5), (19.5, 14.5), (9.5, 14.5)]
    push(client, name, [scans.structure_set([(3, square)]), *scans.ct_series()])
    [case] = client.cases(name)
    assert (case.region.name, case.region.voxels, case.region.slice) == ("GTV", 50, 3)


def test_a_lone_outline_sent_as_a_case_waits_with_its_label(client, name):
    made = study(1, TWO_SEGMENTS)
    job = client.add_case(name, scans.encoded(made.seg), id="mine", label="cyst", region="node")
    assert "awaiting_images" in {remark.code for remark in client.remarks(finished(client, job))}
    push(client, name, made.images)
    [case] = client.cases(name)
    assert (case.id, case.label, case.region.name) == ("mine", "cyst", "Node")


def test_a_batch_without_outlines_gives_whole_images_until_an_outline_comes(client, name):
    made = study(1)
    send(client, name, {f"IM{n}": scans.encoded(image) for n, image in enumerate(made.images)})
    [whole] = client.cases(name)
    assert whole.region.voxels == made.voxels.size
    client.edit_case(name, whole.id, label="cyst")
    push(client, name, [made.seg])
    [case] = client.cases(name)
    assert (case.id, case.label, case.region.voxels) == (whole.id, "cyst", scans.LESION.sum())


def test_pushed_images_wait_until_accepted_and_later_ones_follow_suit(client, name):
    pictures = radiographs(4)
    push(client, name, pictures[:2])
    assert client.collection(name).cases == 0
    finished(client, client.accept_whole_images(name))
    ids = {case.id for case in client.cases(name)}
    push(client, name, pictures[2:])
    assert len(ids) == 2
    assert ids < {case.id for case in client.cases(name)}
    assert (client.collection(name).searchable, waiting(client, name)) == (4, [])
    with pytest.raises(ApiError, match="No series waits"):
        client.accept_whole_images(name)


def test_part_of_a_series_never_replaces_a_case_of_all_of_it(client, name):
    made = study(1, TWO_SEGMENTS)
    push(client, name, [*made.images, made.seg])
    kept, deleted = client.cases(name)
    client.delete_case(name, deleted.id)  # Which takes the inbox's copies with it.
    push(client, name, [made.images[2], made.seg])
    assert list(client.cases(name)) == [kept]
    assert waiting(client, name) == [("outline", "part_of_series")]


def test_a_row_with_a_box_outlines_a_series_that_waits(client, name):
    made = study(1)
    push(client, name, made.images)
    rows = (f'{made.images[n].SOPInstanceUID},"25,10,34,{20 + n}",{n}' for n in (2, 3))
    send_labels(client, name, "instance_uid,box,label", *rows)
    assert {c.label: c.region.voxels for c in client.cases(name)} == {"2": 9 * 12, "3": 9 * 13}
    assert waiting(client, name) == []


def test_the_most_specific_row_prevails_and_a_users_label_stays(client, name):
    made = study(1, TWO_SEGMENTS)
    push(client, name, [*made.images, made.seg])
    header, patient = "patient,region,label", made.patient
    send_labels(client, name, header, f"{patient},Node,reactive", f"{patient},,glioma")
    cases = {case.region.name: case for case in client.cases(name)}
    assert {n: case.label for n, case in cases.items()} == {"Tumour": "glioma", "Node": "reactive"}

    client.edit_case(name, cases["Node"].id, label="metastasis")
    job = send_labels(client, name, header, f"{patient},Node,normal", f"{patient},Tumour,lymphoma")
    assert [error.code for error in job.errors] == ["label_conflict"]
    assert client.collection(name).labels == {"lymphoma": 1, "metastasis": 1}


def test_rows_that_contradict_each_other_fail_alone(client, name):
    job = send_labels(client, name, "accession,label", "A,cyst", "A,glioma", "B,cyst", "B,cyst")
    assert [(error.item, error.code) for error in job.errors] == [("row 3", "duplicate_id")]
    assert [entry.what for entry in client.inbox(name)] == ["Label 'cyst'"] * 2


def test_an_entry_can_be_discarded_only_through_its_own_collection(client, server, name, recipe):
    before = inbox_files(server)
    push(client, name, study(1).images)
    [entry] = client.inbox(name)
    assert (entry.what, entry.instances, len(inbox_files(server) - before)) == ("CT Image", 7, 7)
    with pytest.raises(ApiError, match="Nothing waits"):
        client.discard(new_collection(client, recipe), entry.id)
    client.discard(name, entry.id)
    assert (waiting(client, name), inbox_files(server)) == ([], before)


def test_deleting_a_patient_or_a_collection_reaches_the_inbox(client, server, name):
    before = inbox_files(server)
    gone, staying = study(1), study(2)
    push(client, name, [*gone.images, staying.seg])
    send_labels(client, name, "accession,patient,label", "ACC1,,a", f",{gone.patient},b", "ACC2,,c")
    finished(client, client.delete_patient(name, gone.patient))
    assert sorted(entry.what for entry in client.inbox(name)) == ["Label 'c'", "Segmentation"]
    assert len(inbox_files(server) - before) == 1
    client.delete_collection(name)
    assert inbox_files(server) == before


def test_uids_and_viewer_links_are_for_keys_with_the_scope(client, server, name):
    made = study(1)
    push(client, name, [*made.images, made.seg, study(2).seg])
    [case], [entry] = client.cases(name), client.inbox(name)
    viewer = "https://pacs.example/ohif/viewer?StudyInstanceUIDs="
    assert case.links.viewer == viewer + made.uids["study_uid"]
    assert entry.identifiers["accession"] == "ACC2"
    with server.client(client.create_key("plain", ["admin"]).key) as plain:
        [case], [entry] = plain.cases(name), plain.inbox(name)
    assert (case.links.viewer, entry.identifiers) == (None, None)
