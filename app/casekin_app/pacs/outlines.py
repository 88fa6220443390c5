"""A SEG or an RTSTRUCT that is sent as a case, without its images."""

from casekin_app.forms import ImageForm, as_source
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox.starting import add_outline
from casekin_indexing.services.new_cases import Details


def add_lone_outline(
    backend: Backend, collection: str, form: ImageForm, details: Details
) -> str | None:
    """The job that joins it, or None if the form holds anything else."""
    upload = form.image or form.mask
    if upload is None or (form.image and form.mask) or form.names_source or form.names_mask:
        return None
    with as_source(backend, upload) as source:
        return add_outline(backend, collection, source, details, form.selection())
