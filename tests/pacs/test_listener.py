import pytest

from casekin_app.pacs.callers import Callers
from casekin_indexing.errors import CasekinError
from casekin_indexing.settings import Settings
from tests.support import scans
from tests.support.studies import associate, study, wait_for_joins


def test_an_allowed_caller_stores_into_the_collection_that_it_calls(client, dicom_port, recipe):
    client.create_collection("brain", recipe)
    made, association = study(1), associate(dicom_port, "BRAIN")
    assert association.send_c_echo().Status == 0
    statuses = [association.send_c_store(each).Status for each in (made.seg, *made.images)]
    del made.images[0].PixelData
    refusal = association.send_c_store(made.images[0])
    association.release()
    assert (set(statuses), refusal.Status) == ({0}, 0xC000)
    assert "before its pixels" in refusal.ErrorComment
    wait_for_joins(client, "brain")
    assert [case.region.voxels for case in client.cases("brain")] == [scans.LESION.sum()]
    audited = [(e.action, e.status) for e in client.audit(collection="brain", key="AE SCANNER")]
    assert audited == [("dicom_store", 422), *[("dicom_store", 200)] * 8, ("dicom_echo", 200)]


def test_a_collection_that_does_not_exist_has_the_sender_try_again(dicom_port):
    association = associate(dicom_port, "GONE")
    assert association.send_c_store(study(1).images[0]).Status == 0xA700
    association.release()


@pytest.mark.parametrize(
    ("called", "calling", "address"),
    [
        ("BRAIN", "STRANGER", "127.0.0.1"),
        ("BRAIN", "DISTANT", "127.0.0.1"),
        ("BRAIN", "SCANNER", "127.0.0.3"),
        ("LIVER", "SCANNER", "127.0.0.1"),
    ],
)
def test_other_callers_and_titles_are_turned_away(client, dicom_port, called, calling, address):
    assert not associate(dicom_port, called, calling, address).is_established
    refusal = next(entry for entry in client.audit() if entry.action.startswith("dicom"))
    assert (refusal.action, refusal.status, refusal.address) == ("dicom_connect", 403, address)


def test_a_second_process_cannot_take_the_listeners_address(server):
    second = server.run("serve", "--port", "0", "--no-worker")
    assert (second.returncode, "Only one process" in second.stderr) == (1, True)


@pytest.mark.parametrize(
    ("callers", "routes"),
    [
        ("", "A=brain"),
        ("PACS", "A=brain"),
        ("PACS@pacs.example", "A=brain"),
        ("A_TITLE_THAT_IS_TOO_LONG@10.0.0.1", "A=brain"),
        ("PACS@10.0.0.1", ""),
        ("PACS@10.0.0.1", "A=brain,A=liver"),
        ("PACS@10.0.0.1", "A=no name"),
    ],
)
def test_the_listener_needs_callers_with_addresses_and_routes(callers, routes):
    with pytest.raises(CasekinError, match="must be a list such as"):
        Callers.of(Settings(dicom_callers=callers, dicom_routes=routes))


def test_a_caller_may_have_a_network_and_come_over_ipv6():
    callers = Callers.of(Settings(dicom_callers="CT@10.0.1.0/24,MR@fd00::1", dicom_routes="A=b"))
    found = [callers.titles_at(each) for each in ("::ffff:10.0.1.9", "fd00::1", "10.0.2.9")]
    assert found == [{"CT"}, {"MR"}, set()]
