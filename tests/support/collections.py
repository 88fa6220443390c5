"""Collections of synthetic lesions."""

import io
import uuid
import zipfile
from functools import cache

from casekin_app import synthetic
from casekin_app.schemas.jobs import Job
from tests.support.server import QUICK_RECIPE, finished


def new_collection(client, recipe=QUICK_RECIPE, **options):
    return client.create_collection(f"test-{uuid.uuid4().hex[:8]}", recipe, **options).name


def filled_collection(client, patients, views=2, recipe=QUICK_RECIPE):
    """Case `synthetic-007-1` is view 1 of the patient `made-up-7`."""
    name = new_collection(client, recipe)
    finished(client, send_batch(client, name, batch(range(patients), views)))
    return name


@cache
def batch(patients, views=2):
    file = io.BytesIO()
    synthetic.write_batch(file, patients, views)
    return file.getvalue()


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def send_batch(client, collection, archive, **fields):
    return client.post_form(Job, f"/v1/collections/{collection}/batches", archive=archive, **fields)


def lesion(patient, view=0):
    """The form fields of one synthetic slice."""
    sample = synthetic.draw(patient, view)
    return {"image": sample.image, "mask": sample.mask, "spacing_mm": synthetic.SPACING_MM}
