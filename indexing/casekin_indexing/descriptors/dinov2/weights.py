"""The published weights, from the model hub or from a folder, checked by their hash."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from safetensors.numpy import load_file

from casekin_indexing.arrays import Array
from casekin_indexing.errors import CasekinError, Fault

Model: TypeAlias = Literal["dinov2-small", "dinov2-base"]

FOLDER_VARIABLE = "CASEKIN_ENCODER_DIR"
FILE = "model.safetensors"
_PROBE_SECONDS = 5


@dataclass(frozen=True)
class Release:
    revision: str
    sha256: str


RELEASES: dict[Model, Release] = {
    "dinov2-small": Release(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "dinov2-base": Release(
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    ),
}


def load_weights(model: Model) -> dict[str, Array]:
    """The tensors by name. A folder that is named is the only place looked in."""
    folder = os.environ.get(FOLDER_VARIABLE)
    path = Path(folder).expanduser() / model / FILE if folder else _from_hub(model)
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise _unavailable(model, f"{path} cannot be read ({error.strerror})") from error
    if digest != (expected := RELEASES[model].sha256):
        raise _unavailable(model, f"{path} has the SHA-256 {digest}, not {expected}")
    return load_file(path)


def _from_hub(model: Model) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # The client reads it when it is imported.
    import huggingface_hub as hub

    repository, revision = f"facebook/{model}", RELEASES[model].revision
    cached = hub.try_to_load_from_cache(repository, FILE, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        # A download retries for minutes where there is no network, so ask once first.
        url = hub.hf_hub_url(repository, FILE, revision=revision)
        hub.get_hf_file_metadata(url, token=False, timeout=_PROBE_SECONDS)
        return Path(hub.hf_hub_download(repository, FILE, revision=revision, token=False))
    except Exception as error:  # The client's transport errors share no narrower base.
        raise _unavailable(model, f"the model hub did not supply them ({error})") from error


def _unavailable(model: Model, cause: str) -> CasekinError:
    return CasekinError(
        "encoder_unavailable",
        f"This recipe needs the weights of {model}, but {cause}. Save {FILE} from the Hugging Face "
        f"model facebook/{model} as FOLDER/{model}/{FILE} and set {FOLDER_VARIABLE}=FOLDER, "
        "or use the recipe `classic`, which needs no download.",
        Fault.UNAVAILABLE,
    )
