import csv
import io
from dataclasses import replace
from datetime import datetime

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from casekin_indexing.batches.archive import Archive
from casekin_indexing.batches.items import BatchOptions, Plan
from casekin_indexing.batches.plan import plan_batch
from casekin_indexing.errors import CasekinError
from casekin_indexing.imaging.selection import Prompt, Selection
from tests.support.files import refused, zipped

FILES = {name: name for name in ("images/1.png", "images/é.png", "masks/1.png", "masks/2.png")}
CLEAN = (
    "id,image,mask,label,patient,spacing_mm,size,site\n"
    "007,images/1.png,masks/1.png,Glioma,00123,0.5,12.5,Zürich\n"
    "008,images/é.png,masks/2.png,méningiome,124,0.75,3,São Paulo\n"
)


def plan(table, name="manifest.csv", files=FILES, **options):
    return plan_batch(Archive(io.BytesIO(zipped(files | {name: table}))), BatchOptions(**options))


def cases(planned):
    assert not planned.rejected
    return [
        (item.image[0].crc, item.mask[0].crc, replace(item, name="", image=(), mask=()))
        for item in planned.items
    ]


def codes(omissions):
    return [omission.code for omission in omissions]


def test_rows_become_items_whose_ids_stay_text():
    planned = plan(CLEAN)
    first = planned.items[0]
    assert (first.id, first.label, first.patient) == ("007", "Glioma", "00123")
    assert (first.image[0].name, first.mask[0].name) == ("images/1.png", "masks/1.png")
    assert first.selection == Selection(spacing_mm=(0.5, 0.5))
    assert first.metadata == {"size": 12.5, "site": "Zürich"}
    adapter = TypeAdapter(Plan)
    assert adapter.validate_json(adapter.dump_json(planned)) == planned


SEMICOLONS = CLEAN.replace(",", ";")
SAVED_AS = {
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace("0.", "0,").replace("12.5", "12,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Tumours, by image\nsep=,\n" + CLEAN,
    "spaces and capitals": CLEAN.replace(",", " , ").replace("image ", "Image ", 1),
    "backslashes": CLEAN.replace("images/", ".\\images\\"),
    "paths in another case": CLEAN.replace("masks/", "Masks/"),
    "accents apart": CLEAN.replace("é.png", "e\u0301.png"),
    "ids from a data frame": CLEAN.replace(",124,", ",124.0,"),
    "notes in an unnamed column": CLEAN.replace("site\n", "site,\n").replace("rich\n", "rich,ok\n"),
}


@pytest.mark.parametrize("manifest", SAVED_AS.values(), ids=SAVED_AS)
def test_a_manifest_as_people_save_it_gives_the_same_cases(manifest):
    assert cases(plan(manifest)) == cases(plan(CLEAN))


@given(st.text(st.characters(categories=["L", "So"], min_codepoint=128), min_size=1, max_size=4))
@example("肿瘤")
def test_utf8_is_never_taken_for_another_encoding(label):
    rows = f"images/1.png,cyst\nimages/1.png,cyst\nimages/1.png,{label}\n" * 18
    assert {item.label for item in plan("image,label\n" + rows).items} == {"cyst", label}


def test_a_workbook_gives_the_same_cases():
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["About", datetime(2020, 1, 1)])
    sheet = book.create_sheet("Cases")
    for row in [["Cases"], [], *csv.reader(CLEAN.splitlines())]:
        sheet.append([float(cell) if cell[0].isdigit() else cell for cell in row])
    sheet["A4"].number_format = sheet["A5"].number_format = "000"
    sheet["E4"].number_format = "00000"
    book.save(out)
    assert cases(plan(out.getvalue(), "cases.xlsx")) == cases(plan(CLEAN))


def test_a_wrapping_folder_and_clutter_change_nothing():
    files = {f"Export/{name}": content for name, content in FILES.items()}
    files |= {"__MACOSX/Export/._manifest.csv": "x", "Export/.DS_Store": "x"}
    planned = plan(CLEAN, "Export/manifest.csv", files)
    assert (cases(planned), planned.skipped) == (cases(plan(CLEAN)), [])


def test_other_column_names_need_the_mapping_that_the_error_suggests():
    renamed = CLEAN.replace("image,mask,label", "File name,Mask file,Diagnosis")
    with refused("invalid_manifest", "image=File name, mask=Mask file, label=Diagnosis"):
        plan(renamed, "cases.csv")
    columns = {"image": "file name", "mask": "Mask file", "label": "Diagnosis"}
    assert cases(plan(renamed, "cases.csv", columns=columns)) == cases(plan(CLEAN))
    with refused("invalid_manifest", "no column 'Class'"):
        plan(CLEAN, columns={"label": "Class"})
    with refused("invalid_mapping"):
        plan(CLEAN, columns={"diagnosis": "label"})


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("9,images/9.png", "missing_file"),
        ("9,images/1.png,masks/9.png", "missing_file"),
        ("9,../outside.png", "unsafe_path"),
        ("9,C:\\scans\\1.png", "unsafe_path"),
        ("9,,,Glioma,125", "missing_image"),
        ("9,images/1.png,,,,wide", "invalid_spacing"),
        ("9,images/1.png,,Glioma,125,0,5,3,Leeds", "invalid_row"),
        ("007,images/1.png,masks/2.png,Glioma,00123,0.5,12.5,Zürich", "duplicate_id"),
    ],
)
def test_a_bad_row_fails_alone(row, code):
    planned = plan(CLEAN + row)
    assert (len(planned.items), codes(planned.rejected)) == (2, [code])
    assert planned.rejected[0].item.startswith("row 4")


def test_a_repeated_row_is_skipped():
    planned = plan(CLEAN + CLEAN)
    assert (len(planned.items), codes(planned.skipped)) == (2, ["repeated_row"] * 2)


@pytest.mark.parametrize(
    ("manifest", "words"),
    [("image,Label,label\n", "Two columns"), (CLEAN + '9,"images\n10,x\n', "quote after row 3")],
)
def test_a_manifest_that_cannot_be_trusted_is_refused_whole(manifest, words):
    with refused("invalid_manifest", words):
        plan(manifest)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["4", "-0.5", "2e-3", "1,234.5", "1.234,5"], [4, -0.5, 0.002, 1234.5, 1234.5]),
        (["00123", "1E5", "1.2.840", "1" * 20, "inf", "1,234"], None),
        (["1,234", "0,5"], [1.234, 0.5]),
    ],
)
def test_a_cell_is_a_number_only_if_it_can_be_nothing_else(cells, values):
    planned = plan("image;value\n" + "".join(f"images/1.png;{cell}\n" for cell in cells))
    assert [item.metadata["value"] for item in planned.items] == (values or cells)


def test_a_patients_id_and_name_never_become_metadata():
    [item] = plan("image,Patient ID,PatientName\nimages/1.png,P7,Doe^Jo").items
    assert (item.patient, item.metadata) == ("P7", {})
    [item] = plan("image,patient,PatientID\nimages/1.png,Anonymous,P7").items
    assert (item.patient, item.metadata) == (None, {})


def test_a_row_may_draw_its_region_and_name_a_folder_of_slices():
    files = {"ct/b": "", "ct/a": "", "ct2/a": ""}
    [item] = plan('image,box,slice,spacing_cm\nct/,"1,2,30,40",5,0.25', files=files).items
    assert [member.name for member in item.image] == ["ct/a", "ct/b"]
    assert item.selection == Selection(
        prompt=Prompt(box=(1, 2, 30, 40)), slice=5, spacing_mm=(2.5, 2.5)
    )


def test_rows_without_files_label_dicom_by_its_identifiers():
    manifest = "PatientID,AccessionNumber,label,grade\n007,,Glioma,2\n008,A1,Cyst,\n"
    planned = plan(manifest, "labels.csv", {"a.dcm": ""})
    assert [(row.match, row.label, row.metadata) for row in planned.label_rows] == [
        ({"patient": "007"}, "Glioma", {"grade": 2}),
        ({"patient": "008", "accession": "A1"}, "Cyst", {}),
    ]
    assert [loose.member.name for loose in planned.loose_dicom] == ["a.dcm"]


def test_files_that_no_row_names_are_skipped_or_left_to_their_headers():
    planned = plan(
        CLEAN, files=FILES | {"extra.png": "", "IM1": bytes(128) + b"DICM", "a.txt": "a"}
    )
    assert sorted(codes(planned.skipped)) == ["not_an_image", "not_in_manifest"]
    assert [loose.member.name for loose in planned.loose_dicom] == ["IM1"]


def test_two_possible_manifests_are_a_question():
    files = FILES | {"old.csv": "image\nimages/1.png", "dictionary.csv": "term,meaning\na,b"}
    with refused("ambiguous_manifest") as caught:
        plan(CLEAN, "new.csv", files)
    assert caught.value.choices == ("new.csv", "old.csv")
    assert len(plan(CLEAN, "new.csv", files, manifest="old.csv").items) == 1


@given(st.binary(max_size=40) | st.text(',;"\n\r1./\\ image').map(str.encode))
def test_any_ending_is_planned_or_refused(ending):
    try:
        planned = plan(b"image,label\nimages/1.png,a\n" + ending)
    except CasekinError as error:
        assert error.code == "invalid_manifest"
    else:
        assert planned.items[0].label == "a"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_spreadsheets_unicode_text_gives_the_same_cases(encoding):
    saved = ("\ufeff" + CLEAN.replace(",", "\t").replace("\n", "\r\n")).encode(encoding)
    assert cases(plan(saved, "manifest.txt")) == cases(plan(CLEAN))


def test_a_code_page_is_refused_and_never_guessed():
    with pytest.raises(CasekinError, match="Line 2 of the manifest is not UTF-8"):
        plan(CLEAN.encode("cp1252"))
