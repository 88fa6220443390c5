"""`casekin serve --demo`: a collection of synthetic lesions, and a query to try on it."""

import io
import shlex
import zipfile
from contextlib import suppress

from casekin_app import synthetic
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.errors import CasekinError
from casekin_indexing.services import collections, uploads
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.batch_ingest import submit_batch
from casekin_indexing.services.job_control import read_job, wait_for_job

COLLECTION = "demo"
PATIENTS = 60
_TUTORIAL_PATIENTS = 36


def offer_demo(backend: Backend, url: str) -> None:
    with suppress(CasekinError):  # It is there from an earlier start.
        collections.create_collection(backend, COLLECTION, "classic")
    if not collections.overview(backend, COLLECTION).searchable:
        print("Drawing and indexing synthetic lesions...", flush=True)
        archive = io.BytesIO()
        synthetic.write_batch(archive, range(PATIENTS), views=2)
        owner = collections.collection_id(backend, COLLECTION)
        upload_id = uploads.stage(backend, owner, [archive.getvalue()])
        job_id = submit_batch(backend, owner, upload_id, BatchOptions(), dry_run=False)
        wait_for_job(backend, job_id, 600)
        if (job := read_job(backend, job_id)).state != "succeeded":
            print(f"The demo's job is {job.state}: see {url}/v1/jobs/{job_id}", flush=True)
            return
    print(_invitation(backend, url), flush=True)


def _invitation(backend: Backend, url: str) -> str:
    """Write the files for a first query and for the tutorial, and say how to use them."""
    settings = backend.settings
    folder = settings.data_dir.resolve() / "demo"
    folder.mkdir(exist_ok=True)
    with io.BytesIO() as archive:
        synthetic.write_batch(archive, range(_TUTORIAL_PATIENTS), views=2)
        zipfile.ZipFile(archive).extractall(folder / "cases")
    query = synthetic.draw(PATIENTS + 1)
    (folder / "query.png").write_bytes(query.image)
    (folder / "query-mask.png").write_bytes(query.mask)
    key_file = shlex.quote(str(settings.admin_key_file.resolve()))
    key = "$CASEKIN_ADMIN_KEY" if settings.admin_key else f"$(cat {key_file})"
    return f"""The collection "{COLLECTION}" is ready. Its lesions are synthetic, from no patient.
Open the link above, or try a query:

  curl -H "Authorization: Bearer {key}" \\
    -F {shlex.quote(f"image=@{folder}/query.png")} \\
    -F {shlex.quote(f"mask=@{folder}/query-mask.png")} \\
    -F spacing_mm={synthetic.SPACING_MM} {url}/v1/collections/{COLLECTION}/search
"""
