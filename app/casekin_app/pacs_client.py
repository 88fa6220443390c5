"""The client's calls for the inbox and for DICOMweb sources."""

from collections.abc import Iterator, Sequence
from datetime import date

from casekin_app.connection import Connection, path_part, within
from casekin_app.schemas.cases import Case
from casekin_app.schemas.common import Page
from casekin_app.schemas.jobs import Job
from casekin_app.schemas.pacs import Source, SourceInstance, SourceSeries, Waiting


class PacsCalls(Connection):
    def inbox(self, collection: str) -> Iterator[Waiting]:
        return self.pages(Page[Waiting], within(collection, "inbox"))

    def accept_whole_images(self, collection: str, ids: Sequence[int] | None = None) -> Job:
        return self.call(Job, "POST", within(collection, "inbox", "accept"), json={"ids": ids})

    def discard(self, collection: str, id: int) -> None:
        self.request("DELETE", within(collection, "inbox", str(id)))

    def add_source(
        self,
        name: str,
        url: str,
        *,
        username: str | None = None,
        password: str | None = None,
        token: str | None = None,
    ) -> Source:
        body = {
            "name": name,
            "url": url,
            "username": username,
            "password": password,
            "token": token,
        }
        return self.call(Source, "POST", "/v1/sources", json=body)

    def sources(self) -> list[Source]:
        return self.call(Page[Source], "GET", "/v1/sources").items

    def check_source(self, name: str) -> None:
        self.request("POST", _source(name, "check"))

    def remove_source(self, name: str) -> None:
        self.request("DELETE", _source(name))

    def source_series(self, source: str, study_uid: str) -> list[SourceSeries]:
        path = _source(source, "studies", study_uid, "series")
        return self.call(Page[SourceSeries], "GET", path).items

    def source_instances(
        self, source: str, study_uid: str, series_uid: str
    ) -> list[SourceInstance]:
        path = _source(source, "studies", study_uid, "series", series_uid, "instances")
        return self.call(Page[SourceInstance], "GET", path).items

    def pull(
        self,
        collection: str,
        source: str,
        *,
        study_uids: Sequence[str] = (),
        since: date | None = None,
        until: date | None = None,
    ) -> Job:
        dates = {"since": since and since.isoformat(), "until": until and until.isoformat()}
        body = {"source": source, "study_uids": study_uids, **dates}
        return self.call(Job, "POST", within(collection, "pulls"), json=body)

    def referenced_case(self, collection: str, reference: int) -> Case:
        """The case behind a reference in a structured report."""
        return self.call(Case, "GET", within(collection, "references", str(reference)))


def _source(*parts: str) -> str:
    return "/v1/sources/" + "/".join(map(path_part, parts))
