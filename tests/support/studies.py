"""Made-up DICOM studies, each of its own patient, and ways to push them to a server."""

import socket
from dataclasses import dataclass

import httpx
import numpy as np
from pydicom import Dataset, uid
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from tests.support import scans
from tests.support.server import ADMIN_KEY, finished, wait_until

DICOM_PARTS = 'multipart/related; type="application/dicom"; boundary=part'


@dataclass
class Study:
    patient: str
    images: list[Dataset]
    seg: Dataset
    voxels: np.ndarray

    @property
    def uids(self):
        first = self.images[0]
        return {"study_uid": first.StudyInstanceUID, "series_uid": first.SeriesInstanceUID}

    def files(self, folder="study"):
        named = {f"{folder}/IM{n}": scans.encoded(image) for n, image in enumerate(self.images)}
        return named | {f"{folder}/outline.dcm": scans.encoded(self.seg)}


def study(number, masks=None, **attributes):
    """The phantom of `scans`, with noise of its own."""
    noise = np.random.default_rng(number).integers(0, 15 + 10 * number, scans.VOXELS.shape)
    voxels = (scans.VOXELS + noise).astype(np.int16)
    shared = {
        "PatientID": f"MRN88{number:05}",
        "AccessionNumber": f"ACC{number}",
        "StudyInstanceUID": uid.generate_uid(),
        "FrameOfReferenceUID": uid.generate_uid(),
        "PatientSex": "F",
    } | attributes
    series_uid = uid.generate_uid()
    images = scans.ct_series(voxels, SeriesInstanceUID=series_uid, SeriesNumber=2, **shared)
    seg = scans.segmentation(
        masks or {"Tumour": scans.LESION},
        images,
        SeriesInstanceUID=uid.generate_uid(),
        SeriesNumber=300,
        ReferencedSeriesSequence=[scans.dataset(SeriesInstanceUID=series_uid)],
        **shared,
    )
    return Study(shared["PatientID"], images, seg, voxels)


def as_parts(instances, boundary="part"):
    files = (each if isinstance(each, bytes) else scans.encoded(each) for each in instances)
    head = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
    return b"".join(head + file + b"\r\n" for file in files) + f"--{boundary}--\r\n".encode()


def post_parts(client, collection, body, *, content_type=DICOM_PARTS, path="", key=ADMIN_KEY):
    url = f"{client.url}/v1/collections/{collection}/dicomweb/studies{path}"
    headers = {"Authorization": f"Bearer {key}", "Content-Type": content_type}
    return httpx.post(url, content=body, headers=headers, timeout=120, trust_env=False)


def push(client, collection, instances):
    """Store instances, and wait until they have joined what they can."""
    reply = post_parts(client, collection, as_parts(instances))
    assert reply.status_code == 200, reply.text
    wait_for_joins(client, collection)
    return reply


def wait_for_joins(client, collection):
    def nothing_is_arriving():
        return all(entry.code != "arriving" for entry in client.inbox(collection))

    wait_until(nothing_is_arriving)
    for job in client.jobs(collection):
        finished(client, client.job(job.id))


def waiting(client, collection):
    return sorted((entry.kind, entry.code) for entry in client.inbox(collection))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def associate(port, called, calling="SCANNER", address="127.0.0.1"):
    sender = AE(calling)
    for sop_class in (Verification, uid.CTImageStorage, uid.SegmentationStorage):
        sender.add_requested_context(sop_class, uid.ExplicitVRLittleEndian)
    return sender.associate("127.0.0.1", port, ae_title=called, bind_address=(address, 0))
