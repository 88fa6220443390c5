"""Settings, from environment variables that begin with `CASEKIN_`. All work when unset."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

_VIEWER_TEMPLATE = r"^https?://([^{}\s]|\{(study_uid|series_uid|instance_uid|accession)\})+$"


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


def _origins(given: object) -> object:
    if not isinstance(given, str):
        return given
    origins = [origin.strip() for origin in given.split(",")]
    for origin in origins:
        if not re.fullmatch(r"\*|https?://[^/]+", origin):
            raise ValueError(f"{origin!r} is not an origin, such as https://viewer.example")
    return origins


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CASEKIN_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("casekin"))
    database_url: SecretStr | None = None
    store_url: str | None = None
    admin_key: SecretStr | None = None

    threads: int = Field(default_factory=_cores, ge=1)
    """Tasks that a worker runs at once, and searches that an API process computes at once."""
    decode_seconds: float = Field(default=120, gt=0)
    worker_timeout_seconds: float = Field(default=30, ge=2)
    """A worker that is silent for this long is taken for dead, and its tasks go to the others."""
    max_requests: int = Field(default=64, ge=1)
    """Requests that an API process holds at once. It answers further ones with 429."""
    cors_origins: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_origins)] = ()
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    quiet_seconds: float = Field(default=10, gt=0, le=86_400)
    """A pushed DICOM series has ended when no more of it has come for this long."""
    inbox_days: float = Field(default=30, gt=0, le=3650)
    """How long images, outlines and labels wait for each other."""
    source_seconds: float = Field(default=300, gt=0)
    """How long one call to a PACS may keep Casekin waiting."""
    viewer_url: str | None = Field(default=None, pattern=_VIEWER_TEMPLATE)
    dicom_port: int | None = Field(default=None, ge=1, le=65535)
    """Setting it turns on the DICOM listener."""
    dicom_host: str = "127.0.0.1"
    dicom_callers: str = ""
    dicom_routes: str = ""

    url: str | None = None
    key: SecretStr | None = None

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir / "admin-key"

    @property
    def address_file(self) -> Path:
        """Where the server says which port it is on, for the command line beside it."""
        return self.data_dir / "address"
