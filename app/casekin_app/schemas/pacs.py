"""The inbox, DICOMweb sources and pulls."""

from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, model_validator

from casekin_app.schemas.common import COLLECTION_NAME, Reply, Request


class Waiting(Reply):
    id: int
    kind: Literal["series", "outline", "label"]
    what: str
    """Such as `MR Image` or `Label 'glioma'`."""
    instances: int
    patient: str | None
    """A pseudonym."""
    code: str
    message: str
    """Why it waits, and what would let it join."""
    identifiers: dict[str, str] | None
    """Its UIDs and accession number, for a key with the scope `identifiers`."""
    arrived_at: datetime
    expires_at: datetime
    """When it is discarded, unless more of it comes."""


class Acceptance(Request):
    ids: list[int] | None = Field(None, min_length=1, max_length=10_000)
    """By default, every series that waits for an outline."""


class NewSource(Request):
    name: str = Field(pattern=COLLECTION_NAME)
    url: str = Field(max_length=2000)
    """The DICOMweb root, such as `https://pacs.example/dicom-web`."""
    username: str | None = Field(None, pattern=r"^[^:]{1,200}$")
    password: SecretStr | None = Field(None, max_length=1000)
    token: SecretStr | None = Field(None, min_length=1, max_length=8000)
    """A bearer token, in place of a user and a password."""

    @model_validator(mode="after")
    def _has_one_kind_of_credentials(self) -> Self:
        if (self.username is None) != (self.password is None) or (self.username and self.token):
            raise ValueError("send a username with its password, or a token, or neither")
        if self.token and not all("!" <= each <= "~" for each in self.token.get_secret_value()):
            raise ValueError("a token is ASCII, without spaces")
        return self


class Source(Reply):
    name: str
    url: str | None
    """For an administrator."""
    created_at: datetime


class SourceSeries(Reply):
    series_uid: str
    modality: str
    number: int | None
    description: str
    instances: int | None


class SourceInstance(Reply):
    instance_uid: str
    number: int | None
    frames: int


class Pull(Request):
    source: str
    study_uids: list[Annotated[str, Field(max_length=64)]] = Field(
        default_factory=list, max_length=10_000
    )
    """By default, every study."""
    since: date | None = None
    """The first study date."""
    until: date | None = None

    @model_validator(mode="after")
    def _has_dates_in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is later than until")
        return self


class StoredReport(Reply):
    series_uid: str
    instance_uid: str
