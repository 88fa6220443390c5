"""A search's result as a Comprehensive SR (TID 1500) in the query's study. For the sandbox."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import highdicom as hd
import numpy as np
from pydicom import Dataset, dcmread
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from scipy.ndimage import binary_fill_holes

from casekin_indexing.arrays import Mask
from casekin_indexing.imaging.dicom.series import read_instances
from casekin_indexing.imaging.dicom.summary import MANUFACTURER
from casekin_indexing.imaging.display import Display
from casekin_indexing.imaging.files import Input
from casekin_indexing.imaging.outline import rings
from casekin_indexing.imaging.selection import Selection
from casekin_indexing.imaging.source import Source, quieten
from casekin_indexing.services.pacs.findings import Findings, Report

_SCHEME = "99CASEKIN"
_SEARCH = Code("SEARCH", _SCHEME, "Similar case search")
_COLLECTION = Code("COLLECTION", _SCHEME, "Collection")
_MODEL = Code("MODEL", _SCHEME, "Model version")
_CANDIDATE = Code("CANDIDATE", _SCHEME, "Differential")
_LABEL = Code("LABEL", _SCHEME, "Label")
_PROBABILITY = Code("PROBABILITY", _SCHEME, "Probability")
_REFERENCE = Code("REFERENCE", _SCHEME, "Similar case reference")
_PERCENT = Code("%", "UCUM", "percent")

_DEVICE_UID = "2.25.96172935487521044617413865093175206831"
_NOTICE = "Casekin is research software, not a medical device."
_SERIES_NUMBER = 9900
_MOST_PIECES = 16
_MOST_CORNERS = 8000  # Graphic Data has a length of 16 bits.
_MAY_BE_EMPTY = (
    "PatientID PatientName PatientBirthDate PatientSex StudyID StudyDate StudyTime "
    "AccessionNumber ReferringPhysicianName"
)
_CONTAINS = hd.sr.RelationshipTypeValues.CONTAINS


def write_report(
    images: Path, mask: Source | None, selection: Selection, findings: Findings
) -> Report:
    """`images`, `mask` and `selection` are the query's, and lead to the frame that was searched."""
    quieten()
    with ExitStack() as files:
        outline = None if mask is None else Input(files, mask, "mask")
        scan = Input(files, images, "image").scan(selection.frame, outline)
        uid, frame = scan.instances[findings.section.number]
        instance = next(each for each in read_instances(files, images) if each.uid == uid)
        with instance.opener() as file:
            image = dcmread(file, stop_before_pixels=True, force=True)
    for keyword in _MAY_BE_EMPTY.split():
        image.setdefault(keyword, None)
    stored = Display.of(scan.grid, selection.spacing_mm).undo(findings.section.mask)
    source = hd.sr.SourceImageForRegion(
        instance.sop_class, uid, [frame + 1] if instance.frames > 1 else None
    )
    report = _document(image, list(_pieces(stored, source)), findings)
    out = io.BytesIO()
    report.save_as(out, enforce_file_format=True)
    return Report(str(report.SeriesInstanceUID), str(report.SOPInstanceUID), out.getvalue())


def _pieces(
    mask: Mask, source: hd.sr.SourceImageForRegion
) -> Iterator[hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations]:
    """A planar region is one closed line, so each piece is a group and holes are left out."""
    for number, ring in enumerate(rings(binary_fill_holes(mask))[:_MOST_PIECES], 1):
        corners = ring[:: -(-len(ring) // _MOST_CORNERS)]
        line = np.concatenate([corners, corners[:1]]) + 0.5  # DICOM counts from a pixel's corner.
        yield hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations(
            tracking_identifier=hd.sr.TrackingIdentifier(hd.UID(), f"Searched region {number}"),
            referenced_region=hd.sr.ImageRegion(hd.sr.GraphicTypeValues.POLYLINE, line, source),
        )


def _document(
    image: Dataset,
    pieces: list[hd.sr.PlanarROIMeasurementsAndQualitativeEvaluations],
    findings: Findings,
) -> Dataset:
    device = hd.sr.DeviceObserverIdentifyingAttributes(_DEVICE_UID, name=MANUFACTURER)
    root = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=Code("363679005", "SCT", "Imaging procedure"),
        imaging_measurements=pieces,
    )[0]
    root.ContentSequence.append(_container(_SEARCH, list(_result(findings))))
    return hd.sr.ComprehensiveSR(
        evidence=[image],
        content=root,
        series_instance_uid=hd.UID(),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer=MANUFACTURER,
        software_versions=version("casekin"),
        series_description="Casekin similar cases (research)",
        is_complete=True,
        specific_character_set="ISO_IR 192",
    )


def _result(findings: Findings) -> Iterator[hd.sr.ContentItem]:
    for comment in (_NOTICE, *findings.warnings):
        yield hd.sr.TextContentItem(codes.DCM.Comment, comment, _CONTAINS)
    yield hd.sr.TextContentItem(_COLLECTION, findings.collection, _CONTAINS)
    yield hd.sr.TextContentItem(_MODEL, findings.model, _CONTAINS)
    if findings.area_mm2:
        yield _number(codes.SCT.Area, findings.area_mm2, codes.UCUM.SquareMillimeter)
    for label, probability in findings.differential:
        items: list[hd.sr.ContentItem] = [hd.sr.TextContentItem(_LABEL, label, _CONTAINS)]
        if probability is not None:
            items.append(_number(_PROBABILITY, 100 * probability, _PERCENT))
        yield _container(_CANDIDATE, items)
    for reference in findings.references:
        yield hd.sr.TextContentItem(_REFERENCE, str(reference), _CONTAINS)


def _number(name: Code, value: float, unit: Code) -> hd.sr.ContentItem:
    return hd.sr.NumContentItem(name, round(value, 1), unit, relationship_type=_CONTAINS)


def _container(name: Code, items: list[hd.sr.ContentItem]) -> hd.sr.ContentItem:
    container = hd.sr.ContainerContentItem(name, False, relationship_type=_CONTAINS)
    container.ContentSequence = hd.sr.ContentSequence(items)
    return container
