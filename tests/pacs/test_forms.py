"""Each form of a lesion, and real files with known answers, as the service's callers see them."""

import csv
import json

import numpy as np
import pytest

from casekin_app.client import ApiError
from casekin_indexing.errors import CasekinError
from tests.support import scans
from tests.support.collections import send_batch, zipped
from tests.support.files import nifti, nrrd_file
from tests.support.server import finished
from tests.support.studies import push, study

REFUSALS = {
    "MR_truncated.dcm": "shorter than its header",
    "no_meta.dcm": "does not start as any format",
    "rtplan.dcm": "RT Plan",
    "rtdose.dcm": "RT Dose",
    "DICOMDIR": "Media Directory",
    "example4d.nii.gz": "2 volumes",
    "example_nifti2.nii.gz": "2 volumes",
    "nibabel/dicom/0.dcm": "mosaic",
    "test-SR.dcm": "SR object",
    "sr.dcm": "SR object",
    "sr_document*": "SR object",
    "*rt.dcm": "is an outline",
    "rtstruct.dcm": "is an outline",
    "seg*.dcm": "is an outline",
    "label.seg": "is an outline",
    "liver*.dcm": "is an outline",
    "partial_overlaps.dcm": "is an outline",
}


def every_file(folder):
    paths = [path for path in folder.rglob("*.*") if path.suffix not in (".md", ".txt")]
    paths += folder.glob("pydicom/dicomdirtests/**/*")
    paths = sorted({path for path in paths if path.is_file()})
    assert len(paths) > 120
    return paths


def cause_of(path):
    return next((words for name, words in REFUSALS.items() if path.match(name)), None)


def forms_of(made):
    pair = (made.voxels, scans.LESION)
    series = zipped({str(n): scans.encoded(image) for n, image in enumerate(made.images)})
    turned = {"order": (2, 0, 1), "flips": (0, 2)}
    return {
        "dicom": (series, scans.encoded(made.seg)),
        "nrrd": [nrrd_file(each, scans.AFFINE) for each in pair],
        "nifti": [nifti(each, scans.AFFINE, **turned, compress=True) for each in pair],
        "mixed": (series, nifti(scans.LESION, scans.AFFINE, order=(1, 2, 0), flips=(1,))),
    }


def test_a_lesion_in_any_form_gives_the_same_slice_intensity_and_hits(client, name):
    others = [study(n, {"Tumour": np.roll(scans.LESION, (n, -2 * n), (1, 2))}) for n in range(1, 7)]
    push(client, name, [instance for each in others for instance in (*each.images, each.seg)])
    made = study(9)
    forms = forms_of(made)
    first, *rest = (client.search(name, image=i, mask=m) for i, m in forms.values())
    assert (first.query.slice, first.query.box) == (scans.LARGEST_SLICE, (25, 10, 41, 22))
    assert first.query.mean_intensity == pytest.approx(made.voxels[scans.LESION].mean())
    assert len({hit.distance for hit in first.hits}) == len(others)
    for result in rest:
        assert result.query.model_dump(exclude={"name"}) == first.query.model_dump(exclude={"name"})
        assert result.hits == first.hits

    for form, (image, mask) in forms.items():
        finished(client, client.add_case(name, image, mask=mask, id=form))
    stored = [client.case(name, form) for form in forms]
    assert {(case.region.slice, case.region.mean_intensity) for case in stored} == {
        (first.query.slice, first.query.mean_intensity)
    }
    assert len({client.download(case.links.picture) for case in stored}) == 1


def test_header_facts_filter_and_a_query_may_name_its_slice(client, name):
    facts = {"BodyPartExamined": "LIVER", "SeriesDescription": "Portal"}
    wanted, other = study(1, **facts), study(2, PatientSex="M")
    push(client, name, [*wanted.images, wanted.seg, *other.images, other.seg])
    [case] = client.cases(name, patient=wanted.patient)
    image, mask = forms_of(study(3))["dicom"]
    only = {"modality": "CT", "body_part": "liver", "plane": "axial", "sequence": "portal"}
    only |= {"sex": "F", "age": {"gte": 60}, "volume_ml": {"gt": 0.1}, "area_mm2": {"lt": 100}}
    result = client.search(name, image=image, mask=mask, slice=3, filter=only)
    assert ([hit.id for hit in result.hits], result.query.slices) == ([case.id], [3])
    assert case.region.slices == [2, 3]


def test_every_public_file_is_read_or_refused_with_its_cause(client, real_data):
    for path in every_file(real_data / "formats"):
        if cause := cause_of(path):
            with pytest.raises(ApiError, match=cause) as refusal:
                client.inspect(path)
            assert refusal.value.status == 422
        else:
            assert np.isfinite(client.inspect(path).regions[0].mean_intensity), path.name


def test_a_public_series_joins_its_segmentations_in_a_batch(client, name, real_data):
    folder = real_data / "formats/dcmqi"
    paths = [*folder.glob("ct-3slice/*"), folder / "liver.dcm", folder / "partial_overlaps.dcm"]
    finished(client, send_batch(client, name, zipped({p.name: p.read_bytes() for p in paths})))
    regions = {case.region.voxels: case.region for case in client.cases(name)}
    assert set(regions) == {107098, 9602, 11888, 10743, 6693, 4713}
    assert regions[107098].area_px == 36233
    assert regions[107098].mean_intensity == pytest.approx(37.33, abs=0.005)


def test_sarcoma_volumes_are_stored_with_their_listed_sizes(client, name, real_data):
    manifest = real_data / "sarcoma-volumes/manifest.csv"
    assert finished(client, client.ingest(name, manifest)).errors == []
    sizes = sorted(
        (case.metadata["tumour_ml"], case.region.volume_ml) for case in client.cases(name)
    )
    rows = csv.DictReader(manifest.read_text().splitlines())
    listed = sorted(float(row["tumour_ml"]) for row in rows)
    assert [found for _, found in sizes] == pytest.approx(listed, abs=0.05)


def test_a_published_workbook_ingests_with_a_column_mapping(server, client, name, real_data):
    workbook = real_data / "breast-ultrasound/images/clinical-data.xlsx"
    with pytest.raises(CasekinError, match="image=Image_filename"):
        client.ingest(name, workbook)
    columns = (
        "image=Image_filename",
        "mask=Mask_tumor_filename",
        "label=Classification",
        "patient=CaseID",
        "spacing_cm=Pixel_size",
    )
    options = (f"--column={pair}" for pair in columns)
    run = server.run("ingest", workbook, "-c", name, *options, "--json")
    assert (run.returncode, json.loads(run.stdout)["errors"]) == (0, []), run.stderr
    found = client.collection(name)
    assert (found.searchable, found.labels) == (256, {"benign": 154, "malignant": 98, "normal": 4})
    [case] = client.cases(name, patient="1")
    assert (case.region.voxels, case.region.spacing_mm) == (19512, 0.078125)
