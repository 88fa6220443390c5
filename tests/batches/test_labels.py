import pytest

from casekin_indexing.batches.labels import is_unknown_patient, label_key


def test_labels_that_differ_in_case_or_spacing_are_one():
    assert len(set(map(label_key, ["Low grade", " low\xa0 GRADE ", "Ｌow grade"]))) == 1
    assert label_key("HER2+") != label_key("HER2-")


@pytest.mark.parametrize("patient", [None, "", " - ", "N/A", "Anonymous", "UNKNOWN", "000000"])
def test_placeholders_are_no_patient(patient):
    assert is_unknown_patient(patient)


@pytest.mark.parametrize("patient", ["0", "00123", "Anon-7", "patient 1", "山田"])
def test_real_ids_are_patients(patient):
    assert not is_unknown_patient(patient)
