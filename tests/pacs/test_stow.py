import pytest
from dicomweb_client import DICOMwebClient
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from casekin_indexing.services.pacs import multipart
from tests.support import scans
from tests.support.server import ADMIN_KEY
from tests.support.studies import (
    DICOM_PARTS,
    as_parts,
    post_parts,
    push,
    study,
    wait_for_joins,
    waiting,
)

STORED, FAILED, OTHER_FAILURES = "00081199", "00081198", "0008119A"


def listed(reply, sequence):
    return [item["00081155"]["Value"][0] for item in reply.json()[sequence]["Value"]]


def test_a_chunked_body_with_a_long_bare_boundary_lists_every_instance(client, name):
    made, boundary = study(1), "a1-" * 24 + "z"
    instances = [made.seg, *made.images, made.images[0]]
    body = as_parts(instances, boundary)
    reply = post_parts(
        client,
        name,
        (body[start : start + 997] for start in range(0, len(body), 997)),
        content_type=f"multipart/related; type=application/dicom; boundary={boundary}",
    )
    assert (reply.status_code, reply.headers["Content-Type"]) == (200, "application/dicom+json")
    assert listed(reply, STORED) == [instance.SOPInstanceUID for instance in instances]
    wait_for_joins(client, name)
    assert [case.region.voxels for case in client.cases(name)] == [scans.LESION.sum()]


def test_a_client_library_understands_the_reply(client, name):
    images = study(1).images
    library = DICOMwebClient(
        f"{client.url}/v1/collections/{name}/dicomweb",
        headers={"Authorization": f"Bearer {ADMIN_KEY}"},
    )
    library._session.trust_env = False
    assert len(library.store_instances(images).ReferencedSOPSequence) == len(images)


def test_a_bad_instance_fails_alone(client, name):
    good, cut, *_ = study(1).images
    other_study = study(2).images[0]
    body = as_parts([b"no DICOM", scans.encoded(cut)[:-9], good, other_study])
    reply = post_parts(client, name, body, path=f"/{good.StudyInstanceUID}")
    assert (reply.status_code, listed(reply, STORED)) == (202, [good.SOPInstanceUID])
    assert listed(reply, FAILED) == [cut.SOPInstanceUID, other_study.SOPInstanceUID]
    assert len(reply.json()[OTHER_FAILURES]["Value"]) == 1
    assert "does not start as any format" in reply.headers["Warning"]
    assert post_parts(client, name, as_parts([b"no DICOM"])).status_code == 409


def test_reports_and_casekins_own_output_are_acknowledged_and_ignored(client, name):
    ours = study(1, Manufacturer="Casekin").images[0]
    reply = push(client, name, [ours, scans.instance(uid.ComprehensiveSRStorage)])
    assert (len(listed(reply, STORED)), waiting(client, name)) == (2, [])


@pytest.mark.parametrize(
    ("content_type", "body", "code"),
    [
        ("application/dicom", b"", "unsupported_media_type"),
        ('multipart/related; type="image/png"; boundary=part', b"", "unsupported_media_type"),
        (DICOM_PARTS, as_parts([b"cut short"])[:-12], "broken_multipart"),
        (DICOM_PARTS, b"--other\r\n", "broken_multipart"),
        (DICOM_PARTS, as_parts([]), "empty_request"),
    ],
)
def test_a_body_that_is_not_whole_instances_is_refused(client, name, content_type, body, code):
    reply = post_parts(client, name, body, content_type=content_type)
    assert (reply.status_code, reply.json()["code"]) == (422, code)


def test_storing_needs_a_key_that_may_write_to_the_collection(client, name):
    for scopes, collections in ((["search"], None), (["write"], ["another"])):
        key = client.create_key("pacs", scopes, collections).key
        assert post_parts(client, name, as_parts(study(1).images), key=key).status_code == 403


NEAR_BOUNDARIES = st.lists(st.sampled_from([b"\r\n", b"--", b"par", b"\r", b"\0"])).map(b"".join)


@given(files=st.lists(NEAR_BOUNDARIES, min_size=1, max_size=4), step=st.integers(1, 40))
def test_parts_come_out_as_they_went_in_however_the_body_is_cut(tmp_path_factory, files, step):
    body = as_parts(files)
    chunks = (body[start : start + step] for start in range(0, len(body), step))
    found = multipart.parts(DICOM_PARTS, chunks, tmp_path_factory.mktemp("parts"))
    assert [path.read_bytes() for path in found] == files
