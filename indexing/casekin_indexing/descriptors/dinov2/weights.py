"""The published weights, from the model hub or from a folder, checked by their hash."""

import hashlib
import os
from pathlib import Path

from safetensors.numpy import load_file

from casekin_indexing.arrays import Array
from casekin_indexing.errors import CasekinError, Fault

MODEL = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
FOLDER_VARIABLE = "CASEKIN_ENCODER_DIR"
_PROBE_SECONDS = 5


def load_weights() -> dict[str, Array]:
    """The tensors by name. A folder that is named is the only place looked in."""
    folder = os.environ.get(FOLDER_VARIABLE)
    path = Path(folder).expanduser() / FILE if folder else _from_hub()
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise _unavailable(f"{path} cannot be read ({error.strerror})") from error
    if digest != SHA256:
        raise _unavailable(f"{path} has the SHA-256 {digest}, not {SHA256}")
    return load_file(path)


def _from_hub() -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # The client reads it when it is imported.
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(MODEL, FILE, revision=REVISION)
    if isinstance(cached, str):
        return Path(cached)
    try:
        # A download retries for minutes where there is no network, so ask once first.
        url = hub.hf_hub_url(MODEL, FILE, revision=REVISION)
        hub.get_hf_file_metadata(url, token=False, timeout=_PROBE_SECONDS)
        return Path(hub.hf_hub_download(MODEL, FILE, revision=REVISION, token=False))
    except Exception as error:  # The client's transport errors share no narrower base.
        raise _unavailable(f"the model hub did not supply them ({error})") from error


def _unavailable(cause: str) -> CasekinError:
    return CasekinError(
        "encoder_unavailable",
        f"This recipe needs the encoder's weights, but {cause}. Save {FILE} from the Hugging Face "
        f"model {MODEL} in a folder and set {FOLDER_VARIABLE} to that folder, or use the recipe "
        "`classic`, which needs no download.",
        Fault.UNAVAILABLE,
    )
