"""A patient's name, id and birth date go in by every way, and are nowhere afterwards."""

import gzip
from contextlib import suppress

import numpy as np
import pytest

from casekin_app.client import ApiError
from tests.pacs.source import instances, matches
from tests.support import scans
from tests.support.collections import send_batch, zipped
from tests.support.files import nifti, picture
from tests.support.server import finished
from tests.support.studies import as_parts, associate, post_parts, study, wait_for_joins

NAME, PATIENT, BORN = "Wrenfeather^Ottoline", "HN7305518", "19481129"
SECRETS = [word.lower().encode() for word in (*NAME.split("^"), PATIENT, BORN, "1948-11-29")]
MASK = nifti(scans.LESION, scans.AFFINE)


def theirs(number):
    """With the patient also where scanners and their operators put them."""
    made = study(
        number,
        {f"Mass {PATIENT}": scans.LESION},
        PatientName=NAME,
        PatientID=PATIENT,
        PatientBirthDate=BORN,
        SeriesDescription="Chest for Ottoline",
        ImageComments=f"born {BORN}",
    )
    for instance in (*made.images, made.seg):
        instance.private_block(0x0009, "Scanner", create=True).add_new(1, "LO", NAME)
    return made


def series(made, folder="ct"):
    return {f"{folder}/IM{n}": scans.encoded(image) for n, image in enumerate(made.images)}


def export():
    """As it comes off a disc, with strays and broken files that no header speaks for."""
    files = theirs(4).files(f"Wrenfeather_O/{BORN}") | series(theirs(5), f"waiting/{PATIENT}")
    return files | {
        "letters/Wrenfeather referral.pdf": b"%PDF-1.7",
        "letters/menu.pdf": b"%PDF-1.7",
        f"broken/{PATIENT}_9.dcm": b"nothing",
        "broken/Ottoline.dcm": scans.encoded(theirs(6).images[0])[:-50],
        "Wrenfeather_O/key image.png": picture(scans.VOXELS[2].astype(np.uint8)),
        "Ottoline W/scan.zip": zipped(series(theirs(7))),
        "Ottoline W/scan_mask.nii": MASK,
    }


def listed():
    rows = [
        "image,mask,label,PatientID,PatientName,PatientBirthDate",
        f"Wrenfeather/ct,Wrenfeather/mask.nii,cyst,{PATIENT},{NAME},{BORN}",
        f"Wrenfeather/ct,{PATIENT}/absent.nii,cyst,{PATIENT},{NAME},{BORN}",
    ]
    files = {"manifest.csv": "\n".join(rows), "Wrenfeather/mask.nii": MASK}
    return files | series(theirs(8), "Wrenfeather/ct")


def tells(content):
    return [secret for secret in SECRETS if secret in content.lower()]


def files_that_tell(server):
    found = {}
    for path in [server.log, *server.data_dir.rglob("*")]:
        with suppress(IsADirectoryError, FileNotFoundError):
            content = path.read_bytes()
            content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
            if words := tells(str(path).encode() + content):
                found[path.name] = words
    return found


@pytest.fixture
def recorded(server):
    """A client, and the headers and body of every reply that it has had."""
    replies = []

    def record(reply):
        replies.append(repr(reply.headers.raw).encode() + reply.read())

    with server.client() as client:
        client._http.event_hooks["response"].append(record)
        yield client, replies


def test_no_way_in_leaves_a_patients_identity_behind(server, recorded, dicom_port, pacs, recipe):
    client, replies = recorded
    name = client.create_collection("private", recipe).name
    pushed, stored, single, pulled = map(theirs, range(4))
    assert tells(zipped(export())) == SECRETS[:4]

    cut = scans.encoded(pushed.images[0])[:-9]
    reply = post_parts(client, name, as_parts([pushed.seg, *pushed.images, cut]))
    replies.append(repr(reply.headers.raw).encode() + reply.content)
    association = associate(dicom_port, "PRIVATE")
    replies += (str(association.send_c_store(i)).encode() for i in (*stored.images, stored.seg))
    association.release()
    query = {"image": zipped(series(single)), "mask": scans.encoded(single.seg)}
    client.add_case(name, **query, label="glioma", patient=PATIENT)

    def answer(path, asked):
        if not asked:
            return instances(*pulled.images) if "1.9" not in path[-4:] else instances(pulled.seg)
        if asked["offset"] != ["0"] or asked.get("Modality") == ["RTSTRUCT"]:
            return matches()
        uid = "1.9" if "Modality" in asked else "1.8"
        return matches({"0020000D": "1.7", "0020000E": uid, "00100010": NAME, "0008103E": NAME})

    pacs.answer = answer
    client.pull(name, pacs.name)
    for files in (export(), listed()):
        for dry_run in (True, False):
            finished(client, send_batch(client, name, zipped(files), dry_run=dry_run))
    wait_for_joins(client, name)

    cases = list(client.cases(name, patient=PATIENT))
    assert len(cases) == 7
    assert client.collection(name).labels == {"glioma": 1, "cyst": 1}
    said = {r.item for job in client.jobs(name) for r in client.remarks(client.job(job.id))}
    assert {"letters/…", "letters/menu.pdf", "broken/…", "row 3: …/ct"} <= said

    assert client.search(name, include_same_patient=True, **query).hits
    client.inspect(source=pacs.name, study_uid="1.7", series_uid="1.8", mask_series_uid="1.9")
    client.source_series(pacs.name, "1.7")
    with pytest.raises(ApiError):
        client.inspect(cut)
    for case in cases:
        client.case(name, case.id)
        for link in (case.links.picture, case.links.mask):
            client.download(link)
    for path in ("cases.csv", "descriptors.csv", "map", "models", "inbox"):
        client.request("GET", f"/v1/collections/{name}/{path}")
    for path in ("/v1/audit", "/metrics"):
        client.request("GET", path)

    assert tells(b"".join(replies)) == []
    assert files_that_tell(server) == {}
    finished(client, client.delete_patient(name, PATIENT))
    assert (tells(b"".join(replies)), files_that_tell(server)) == ([], {})


def test_a_patient_whose_name_is_in_a_label_does_not_cost_others_theirs(client, name):
    files = {}
    for number, patient in enumerate(("Small^Ada", "Other^Bo")):
        files |= series(study(number, PatientName=patient), f"small cell/ct{number}")
        files[f"small cell/ct{number}_mask.nii"] = MASK
    files |= study(2).files("cyst")
    finished(client, send_batch(client, name, zipped(files)))
    assert client.collection(name).labels == {"small cell": 1, "cyst": 1}
