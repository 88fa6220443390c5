"""A typed client for the HTTP API.

with Client() as casekin:
    job = casekin.wait(casekin.ingest("brain", "scans/manifest.csv"))
    result = casekin.search("brain", image="query.png", mask="outline.png")
"""

import hashlib
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Unpack

from casekin_app.connection import ApiError, path_part, within
from casekin_app.options import CaseEdits, File, QueryOptions, RegionOptions, SearchOptions
from casekin_app.pacs_client import PacsCalls
from casekin_app.schemas.cases import CaseDetail, CaseRecord, Inspection, Segmentation
from casekin_app.schemas.collections import Collection, Recipes
from casekin_app.schemas.common import Metadata, Page, RecipeChoice
from casekin_app.schemas.evaluations import Comparison, Evaluation, Measure
from casekin_app.schemas.jobs import Job, JobSummary, Remark, Upload
from casekin_app.schemas.keys import AuditEntry, IssuedKey, Key, Scope
from casekin_app.schemas.search import Classification, SearchResult
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.packing import pack

__all__ = ["ApiError", "Client"]

Progress = Callable[[str, int, int], None]
"""Called with what is happening, how much of it is done, and how much there is."""

_PART_BYTES = 32 << 20


class Client(PacsCalls):
    """Each method is one call of the API, unless it says otherwise. Errors raise `ApiError`."""

    def create_collection(
        self, name: str, recipe: RecipeChoice | None = None, *, independent_cases: bool = False
    ) -> Collection:
        body = {"name": name, "recipe": recipe, "independent_cases": independent_cases}
        return self.call(Collection, "POST", "/v1/collections", json=body)

    def collections(self) -> list[Collection]:
        return self.call(Page[Collection], "GET", "/v1/collections").items

    def collection(self, name: str) -> Collection:
        return self.call(Collection, "GET", within(name))

    def set_independent_cases(self, name: str, independent: bool) -> Collection:
        return self.call(Collection, "PATCH", within(name), json={"independent_cases": independent})

    def delete_collection(self, name: str) -> None:
        self.request("DELETE", within(name))

    def recipes(self) -> Recipes:
        return self.call(Recipes, "GET", "/v1/recipes")

    def add_case(
        self,
        collection: str,
        image: File | None = None,
        *,
        id: str | None = None,
        label: str | None = None,
        patient: str | None = None,
        metadata: Metadata | None = None,
        mask: File | None = None,
        **region: Unpack[RegionOptions],
    ) -> Job:
        fields = {"id": id, "label": label, "patient": patient, "metadata": metadata, **region}
        return self.post_form(Job, within(collection, "cases"), image=image, mask=mask, **fields)

    def ingest(
        self,
        collection: str,
        source: str | Path,
        *,
        columns: Mapping[str, str] | None = None,
        manifest: str | None = None,
        dry_run: bool = False,
        progress: Progress = lambda stage, done, total: None,
    ) -> Job:
        """Send a ZIP, a folder or a manifest with its files. Called again, an upload resumes."""
        source, options = Path(source), BatchOptions(columns=dict(columns or {}), manifest=manifest)
        is_zip = source.suffix.lower() == ".zip" and source.is_file()
        with source.open("rb") if is_zip else tempfile.TemporaryFile() as archive:
            if not is_zip:
                pack(source, archive, options, lambda done, total: progress("packing", done, total))
            archive.seek(0)
            name, size = hashlib.file_digest(archive, "sha256").hexdigest(), archive.tell()
            arrived = self.call(Upload, "GET", within(collection, "uploads", name)).parts
            for number, start in enumerate(range(0, size, _PART_BYTES), 1):
                length = min(_PART_BYTES, size - start)
                if arrived.get(number) != length:
                    archive.seek(start)
                    self.request(
                        "PUT",
                        within(collection, "uploads", name, str(number)),
                        content=archive.read(length),
                        headers={"Content-Type": "application/octet-stream"},
                    )
                progress("uploading", start + length, size)
        fields = {"upload": name, "columns": columns, "manifest": manifest, "dry_run": dry_run}
        return self.post_form(Job, within(collection, "batches"), **fields)

    def cases(
        self,
        collection: str,
        *,
        filter: Mapping[str, Any] | str | None = None,
        patient: str | None = None,
    ) -> Iterator[CaseRecord]:
        return self.pages(
            Page[CaseRecord], within(collection, "cases"), filter=filter, patient=patient
        )

    def case(self, collection: str, id: str) -> CaseDetail:
        return self.call(CaseDetail, "GET", within(collection, "cases", id))

    def edit_case(self, collection: str, id: str, **edits: Unpack[CaseEdits]) -> CaseRecord:
        return self.call(CaseRecord, "PATCH", within(collection, "cases", id), json=edits)

    def delete_case(self, collection: str, id: str) -> None:
        self.request("DELETE", within(collection, "cases", id))

    def delete_patient(self, collection: str, patient: str) -> Job:
        """Returns the job that replaces the models which were fitted on them."""
        reply = self.request("DELETE", within(collection, "patients", patient))
        return self.call(Job, "GET", reply.headers["Location"])

    def download(self, link: str) -> bytes:
        """What one of a case's `links` points to."""
        return self.request("GET", link).content

    def train(self, collection: str, recipe: RecipeChoice | None = None) -> Job:
        return self.call(Job, "POST", within(collection, "models"), json={"recipe": recipe})

    def search(self, collection: str, **options: Unpack[SearchOptions]) -> SearchResult:
        return self.post_form(SearchResult, within(collection, "search"), **options)

    def classify(self, collection: str, **options: Unpack[QueryOptions]) -> Classification:
        return self.post_form(Classification, within(collection, "classify"), **options)

    def outline_difference(
        self, collection: str, other: str, **options: Unpack[QueryOptions]
    ) -> bytes:
        return self.send_form(
            within(collection, "outline-difference"), {"other": other, **options}
        ).content

    def inspect(
        self, image: File | None = None, mask: File | None = None, **region: Unpack[RegionOptions]
    ) -> Inspection:
        return self.post_form(Inspection, "/v1/inspect", image=image, mask=mask, **region)

    def segment(self, image: File | None = None, **prompt: Unpack[RegionOptions]) -> Segmentation:
        return self.post_form(Segmentation, "/v1/segment", image=image, **prompt)

    def evaluate(
        self,
        collection: str,
        recipes: Sequence[RecipeChoice] | None = None,
        *,
        fold_field: str | None = None,
        group_by: str | None = None,
        label_field: str | None = None,
        label_rules: Mapping[str, Mapping[str, Any]] | None = None,
        filter: Mapping[str, Any] | None = None,
        checks: bool | None = None,
    ) -> Job:
        body = {
            "recipes": recipes,
            "fold_field": fold_field,
            "group_by": group_by,
            "label_field": label_field,
            "label_rules": label_rules,
            "filter": filter,
            "checks": checks,
        }
        given = {name: value for name, value in body.items() if value is not None}
        return self.call(Job, "POST", within(collection, "evaluations"), json=given)

    def scores(self, job: Job) -> Evaluation:
        """A finished evaluation's result."""
        return self.call(Evaluation, "GET", f"{_job(job.id)}/scores")

    def compare(self, jobs: Sequence[str], measure: Measure = "map") -> Comparison:
        """Rank recipes over the evaluations with these ids, each of another collection."""
        body = {"jobs": jobs, "measure": measure}
        return self.call(Comparison, "POST", "/v1/comparisons", json=body)

    def report(self, job: Job) -> str:
        """An evaluation as a self-contained HTML page."""
        return self.request("GET", f"{_job(job.id)}/report").text

    def export_cases(
        self, collection: str, out: BinaryIO, *, filter: Mapping[str, Any] | str | None = None
    ) -> None:
        """Each `export_` method writes CSV to a binary file, as it arrives."""
        self.save(f"{within(collection)}/cases.csv", out, filter=filter)

    def export_descriptors(
        self,
        collection: str,
        out: BinaryIO,
        *,
        descriptor: str | None = None,
        filter: Mapping[str, Any] | str | None = None,
    ) -> None:
        self.save(
            f"{within(collection)}/descriptors.csv", out, descriptor=descriptor, filter=filter
        )

    def export_hits(self, collection: str, out: BinaryIO, **options: Unpack[SearchOptions]) -> None:
        out.write(self.send_form(f"{within(collection)}/search.csv", options).content)

    def export_scores(self, job: Job, out: BinaryIO) -> None:
        self.save(f"{_job(job.id)}/scores.csv", out)

    def job(self, id: str) -> Job:
        return self.call(Job, "GET", _job(id))

    def jobs(self, collection: str, *, kind: str | None = None) -> list[JobSummary]:
        only = {} if kind is None else {"kind": kind}
        return self.call(Page[JobSummary], "GET", within(collection, "jobs"), params=only).items

    def remarks(self, job: Job) -> Iterator[Remark]:
        return self.pages(Page[Remark], f"{_job(job.id)}/remarks")

    def cancel(self, id: str) -> Job:
        return self.call(Job, "POST", f"{_job(id)}/cancel")

    def retry(self, id: str) -> Job:
        return self.call(Job, "POST", f"{_job(id)}/retry")

    def wait(
        self, job: Job, watch: Callable[[Job], None] | None = None, *, patience: float = 120
    ) -> Job:
        """Follow a job to any end. The server may be away for `patience` seconds."""
        pause, answered = 0.02, time.monotonic()
        while not job.is_over:
            time.sleep(pause)
            pause = min(1.2 * pause, 0.4)
            try:
                job, answered = self.job(job.id), time.monotonic()
            except ApiError as error:
                if not error.may_pass or time.monotonic() - answered > patience:
                    raise
            if watch:
                watch(job)
        return job

    def create_key(
        self, name: str, scopes: Sequence[Scope], collections: Sequence[str] | None = None
    ) -> IssuedKey:
        return self.call(
            IssuedKey,
            "POST",
            "/v1/keys",
            json={"name": name, "scopes": scopes, "collections": collections},
        )

    def keys(self) -> list[Key]:
        return self.call(Page[Key], "GET", "/v1/keys").items

    def revoke_key(self, id: str) -> None:
        self.request("DELETE", f"/v1/keys/{path_part(id)}")

    def audit(
        self, *, collection: str | None = None, key: str | None = None
    ) -> Iterator[AuditEntry]:
        return self.pages(Page[AuditEntry], "/v1/audit", collection=collection, key=key)


def _job(id: str) -> str:
    return f"/v1/jobs/{path_part(id)}"
