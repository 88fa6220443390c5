"""What an inbox needs to know of one instance, from its header alone."""

from dataclasses import dataclass, field
from functools import partial

from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.dicom.facts import Identity
from casekin_indexing.imaging.dicom.instance import Instance, Kind, read_instance, text
from casekin_indexing.imaging.dicom.references import References
from casekin_indexing.imaging.dicom.series import not_an_image
from casekin_indexing.imaging.source import Format, Source, decoding, identify, open_source, quieten

MANUFACTURER = "Casekin"
"""What Casekin puts in the instances that it writes, and knows them by if they come back."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    kind: Kind
    reason: str | None
    """Why it is neither an image nor an outline."""
    what: str
    """Its class in words, such as "MR Image"."""
    sop_class_uid: str
    study_uid: str
    series_uid: str
    instance_uid: str
    accession: str | None
    patient: str | None = field(repr=False)
    frame_of_reference: str | None
    referenced_series: tuple[str, ...]
    referenced_instances: tuple[str, ...]
    """The images that an outline needs."""
    by_casekin: bool
    identity: Identity = field(repr=False)

    def identifies(self, words: str) -> bool:
        """Whether some text, such as a folder's name, has the patient's name, id or birth date."""
        return self.identity.is_in(words)


def open_instance(source: Source) -> Instance:
    quieten()
    if (kind := identify(source, "instance")) is not Format.DICOM:
        raise CasekinError("unknown_format", f"Expected a DICOM instance, not a {kind.value} file.")
    return read_instance(partial(open_source, source))


def summarise(source: Source) -> Summary:
    instance = open_instance(source)
    header = instance.header
    with decoding(Format.DICOM):
        identity = Identity.of(header)
        references = References.of(header)
        is_outline = instance.kind is Kind.OUTLINE
        return Summary(
            kind=instance.kind,
            reason=not_an_image(instance) if instance.kind is Kind.OTHER else None,
            what=instance.what,
            sop_class_uid=str(instance.sop_class),
            study_uid=text(header, "StudyInstanceUID"),
            series_uid=text(header, "SeriesInstanceUID"),
            instance_uid=instance.uid,
            accession=identity.safe_text(header, "AccessionNumber") or None,
            patient=text(header, "PatientID") or None,
            frame_of_reference=next(iter(references.frames_of_reference), None),
            referenced_series=references.series if is_outline else (),
            referenced_instances=references.instances if is_outline else (),
            by_casekin=text(header, "Manufacturer") == MANUFACTURER,
            identity=identity,
        )
