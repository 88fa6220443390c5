"""The steps of docs/pacs.md. `test_orthanc.py` runs them, with loopback as the only network."""

import io
import json
import re
import subprocess
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import httpx
import numpy as np
import psutil
import pydicom
import pytest

from tests.support import scans
from tests.support.collections import new_collection
from tests.support.server import CASEKIN, finished, wait_until
from tests.support.studies import study, wait_for_joins, waiting

USER, PASSWORD = "casekin", "orthanc-password"
URL = "http://127.0.0.1:8042"
FACING_LEFT = scans.AFFINE @ np.diag([-1, 1, 1, 1])


@contextmanager
def running_orthanc(folder, dicom_port, **more):
    up = {name for name, interface in psutil.net_if_stats().items() if interface.isup}
    assert up == {"lo"}, "Orthanc would be open to the network"
    settings = {
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "Plugins": ["/usr/share/orthanc/plugins/libOrthancDicomWeb.so"],
        "AuthenticationEnabled": True,
        "RegisteredUsers": {USER: PASSWORD},
        "DicomModalities": {"casekin": ["BRAIN", "127.0.0.1", dicom_port]},
    } | more
    url = httpx.URL(URL, port=settings.get("HttpPort", 8042))
    (folder / "orthanc.json").write_text(json.dumps(settings))
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(["/usr/sbin/Orthanc", folder / "orthanc.json"], stderr=log) as process,
        httpx.Client(base_url=url, auth=(USER, PASSWORD), timeout=120, trust_env=False) as http,
    ):
        try:
            wait_until(lambda: process.poll() or b"has started" in (folder / "log").read_bytes())
            http.event_hooks["response"].append(httpx.Response.raise_for_status)
            yield http
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory, server, client, dicom_port):
    key = client.create_key("orthanc", ["write"], ["pushed"]).key
    casekin = {
        "Url": f"{server.url}/v1/collections/pushed/dicomweb/",
        "HttpHeaders": {"Authorization": f"Bearer {key}"},
    }
    web = {"Enable": True, "Servers": {"casekin": casekin}}
    with running_orthanc(tmp_path_factory.mktemp("orthanc"), dicom_port, DicomWeb=web) as http:
        yield http


@pytest.fixture(scope="module")
def source(server, orthanc):
    command = [CASEKIN, "sources", "add", "orthanc", f"{URL}/dicom-web", "--username", USER]
    environment = server.environment | {"CASEKIN_URL": server.url}
    added = subprocess.run(
        command,
        env=environment,
        input=PASSWORD,
        capture_output=True,
        text=True,
        start_new_session=True,  # With no terminal, the password is read from the pipe.
    )
    assert "It answers." in added.stdout, added.stderr
    return "orthanc"


@pytest.fixture(scope="module")
def brain(client, recipe):
    return client.create_collection("brain", recipe).name


@pytest.fixture(scope="module")
def pulled(client, orthanc, source):
    """Six labelled patients, who were the only ones of their year."""
    for number in range(10, 16):
        made = study(number, StudyDate="20110605")
        upload(orthanc, *made.images, made.seg)
    name = new_collection(client)
    job = finished(
        client, client.pull(name, source, since=date(2011, 1, 1), until=date(2012, 1, 1))
    )
    assert (job.total, job.counts["added"], job.errors) == (6, 6, [])
    for number, case in enumerate(client.cases(name)):
        client.edit_case(name, case.id, label=("cyst", "gliöma")[number % 2])
    finished(client, client.train(name))
    return name


def upload(orthanc, *instances):
    return [orthanc.post("/instances", content=scans.encoded(each)).json() for each in instances]


def content_of(item):
    yield item
    for child in item.get("ContentSequence", ()):
        yield from content_of(child)


def test_dcmtk_echoes_and_stores(client, brain, dicom_port, tmp_path):
    made = study(1)
    for number, instance in enumerate([made.seg, *made.images]):
        (tmp_path / f"{number}.dcm").write_bytes(scans.encoded(instance))
    call = ["-aet", "SCANNER", "-aec", "BRAIN", "127.0.0.1", str(dicom_port)]
    subprocess.run(["/usr/bin/echoscu", *call], check=True)
    subprocess.run(["/usr/bin/storescu", "-R", *call, *sorted(tmp_path.iterdir())], check=True)
    wait_for_joins(client, brain)
    [case] = client.cases(brain, patient=made.patient)
    assert case.region.mean_intensity == pytest.approx(made.voxels[scans.LESION].mean())


def test_orthanc_echoes_and_stores(client, brain, orthanc):
    made = study(2)
    stored = upload(orthanc, *made.images, made.seg)
    orthanc.post("/modalities/casekin/echo", json={})
    orthanc.post("/modalities/casekin/store", json=[stored[0]["ParentStudy"]])
    wait_for_joins(client, brain)
    [case] = client.cases(brain, patient=made.patient)
    assert case.region.voxels == scans.LESION.sum()


def test_orthanc_pushes_the_seg_first(client, orthanc, recipe):
    name, made = client.create_collection("pushed", recipe).name, study(3)
    seg, image, *_ = upload(orthanc, made.seg, *made.images)
    orthanc.post("/dicom-web/servers/casekin/stow", json={"Resources": [seg["ID"]]})
    wait_for_joins(client, name)
    assert waiting(client, name) == [("outline", "awaiting_images")]
    orthanc.post("/dicom-web/servers/casekin/stow", json={"Resources": [image["ParentStudy"]]})
    wait_for_joins(client, name)
    assert (client.collection(name).searchable, waiting(client, name)) == (1, [])


def test_a_pull_takes_structure_sets_and_compressed_images(server, client, orthanc, source, name):
    images = scans.ct_series()
    for image in images:
        image.compress(pydicom.uid.JPEGLSLossless, generate_instance_uid=False)
    outline = scans.structure_set([(3, [(9.5, 9.5), (19.5, 9.5), (19.5, 14.5), (9.5, 14.5)])])
    contour = outline.ROIContourSequence[0].ContourSequence[0]
    contour.ContourImageSequence = [
        scans.dataset(ReferencedSOPInstanceUID=images[3].SOPInstanceUID)
    ]
    upload(orthanc, outline, *images)
    run = server.run("pull", source, "-c", name, "--study", scans.STUDY, "--study", "1.2.3")
    assert "1 added, 1 skipped." in run.stdout, run.stdout + run.stderr
    [case] = client.cases(name)
    assert case.region.mean_intensity == pytest.approx(scans.VOXELS[3, 10:15, 10:20].mean())


def test_a_search_by_uids_leaves_its_own_patient_out(client, orthanc, source, pulled):
    made = study(99, PatientID=study(10).patient, SeriesDescription="Head for Quibble")
    upload(orthanc, *made.images, made.seg)
    images, seg = client.source_series(source, made.uids["study_uid"])
    assert (images.instances, images.description, seg.modality) == (7, "", "SEG")
    listed = client.source_instances(source, **made.uids)
    assert [each.instance_uid for each in listed] == [i.SOPInstanceUID for i in made.images[::-1]]

    query = {"source": source, **made.uids, "mask_series_uid": seg.series_uid}
    result = client.search(pulled, **query)
    [own] = client.cases(pulled, patient=made.patient)
    assert {hit.id for hit in result.hits} == {case.id for case in client.cases(pulled)} - {own.id}
    assert result.query.voxels == client.inspect(**query).regions[0].voxels == scans.LESION.sum()
    assert client.classify(pulled, **query).label in ("cyst", "gliöma")


def test_a_report_goes_back_into_the_study(
    server, client, orthanc, source, pulled, brain, tmp_path
):
    """The image is stored mirrored, so the region must be turned back to the file's columns."""
    study_uid, series_uid = "2.25.71", "2.25.72"
    images = scans.ct_series(
        affine=FACING_LEFT,
        StudyInstanceUID=study_uid,
        SeriesInstanceUID=series_uid,
        SpecificCharacterSet="ISO_IR 100",
        PatientName="Müller^Zoë",
    )
    upload(orthanc, *images)
    uids = f"{source}/{study_uid}/{series_uid}/{images[2].SOPInstanceUID}"
    run = server.run(
        "search", "-c", pulled, "--uids", uids, "--box", "8,10,18,22", "--report", "--json"
    )
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    [found] = orthanc.post("/tools/lookup", content=result["report"]["instance_uid"]).json()
    file = orthanc.get(f"/instances/{found['ID']}/file").content

    (tmp_path / "report.dcm").write_bytes(file)
    verdict = subprocess.run(["dciodvfy", tmp_path / "report.dcm"], capture_output=True)
    assert (verdict.returncode, b"Error" in verdict.stderr) == (0, False), verdict.stderr.decode()
    report = pydicom.dcmread(io.BytesIO(file))
    assert (report.StudyInstanceUID, report.PatientName) == (study_uid, "Müller^Zoë")
    items = list(content_of(report))
    [region] = (item for item in items if item.ValueType == "SCOORD")
    corners = np.reshape(region.GraphicData, (-1, 2))
    assert [*corners.min(axis=0), *corners.max(axis=0)] == [30, 10, 40, 22]
    drawn_on = region.ContentSequence[0].ReferencedSOPSequence[0]
    assert drawn_on.ReferencedSOPInstanceUID == images[2].SOPInstanceUID

    def texts(code):
        named = (item for item in items if item.ValueType == "TEXT")
        return [i.TextValue for i in named if i.ConceptNameCodeSequence[0].CodeValue == code]

    assert texts("MODEL") == [f"{result['model']['version']} (quick)"]
    assert texts("LABEL") == [row["label"] for row in result["differential"]]
    referenced = [client.referenced_case(pulled, int(each)) for each in texts("REFERENCE")]
    assert [case.id for case in referenced] == [hit["id"] for hit in result["hits"]] != []
    shown = server.run("reference", texts("REFERENCE")[0], "-c", pulled).stdout
    assert referenced[0].links.viewer in shown
    for case in referenced:
        for telling in (case.id, case.patient, case.links.viewer.rpartition("=")[2], "MRN88"):
            assert telling.encode() not in file

    orthanc.post("/modalities/casekin/store", json=[found["ID"]])
    assert waiting(client, brain) == []


def test_the_manuals_script_forwards_what_orthanc_receives(client, brain, dicom_port, tmp_path):
    manual, script = (Path(__file__).parents[2] / "docs/pacs.md").read_text(), tmp_path / "a.lua"
    script.write_text(re.search(r"(?s)```lua(.*?)```", manual)[1])
    made = study(4)

    def has_arrived():
        cases = client.cases(brain)
        return made.voxels[scans.LESION].mean() in [case.region.mean_intensity for case in cases]

    second = {"HttpPort": 8043, "DicomPort": 4243, "LuaScripts": [str(script)]}
    with running_orthanc(tmp_path, dicom_port, **second) as forwarding:
        upload(forwarding, *made.images, made.seg)
        wait_until(has_arrived)
