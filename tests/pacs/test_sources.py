"""Sources that misbehave, played by a small server. `against_orthanc.py` has one that does not."""

import time
from base64 import b64encode

import pytest

from casekin_app.client import ApiError
from tests.pacs.source import PASSWORD, instances, matches
from tests.support import scans
from tests.support.server import finished
from tests.support.studies import DICOM_PARTS, as_parts, study

UIDS = {"study_uid": "1.2", "series_uid": "1.3"}


def refusal(call, *arguments, **options):
    with pytest.raises(ApiError) as caught:
        call(*arguments, **options)
    return caught.value.status, caught.value.code


def test_a_source_is_asked_for_any_syntax_with_credentials_that_nobody_sees(client, server, pacs):
    pacs.answer = lambda path, query: instances(*scans.ct_series())
    found = client.segment(source=pacs.name, **UIDS, slice=2, point=(29, 15))
    assert found.region.slice == 2
    [request] = pacs.requests
    credentials = b64encode(f"casekin:{PASSWORD}".encode()).decode()
    assert request.path == "/web/studies/1.2/series/1.3"
    assert request.headers["Accept"].endswith("transfer-syntax=*")
    assert request.headers["Authorization"] == f"Basic {credentials}"
    seen = client.request("GET", "/v1/sources").text + server.output()
    assert PASSWORD not in seen
    assert credentials not in seen


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ((404, {}, b""), (404, "not_in_source")),
        ((401, {}, b""), (503, "source_refused")),
        ((500, {}, b""), (503, "source_refused")),
        ((200, {"Content-Type": "text/html"}, b"<p>Log in</p>"), (503, "source_unreadable")),
        ((200, {"Content-Type": DICOM_PARTS}, as_parts([b"x"])[:-9]), (503, "source_unreadable")),
        ((200, {"Content-Type": DICOM_PARTS, "Content-Length": 2**33}, b""), (413, "too_large")),
    ],
)
def test_a_sources_failure_is_passed_on_with_its_cause(client, pacs, answer, expected):
    pacs.answer = lambda path, query: answer
    assert refusal(client.inspect, source=pacs.name, **UIDS) == expected


def test_a_redirect_is_not_followed(client, pacs):
    pacs.answer = lambda path, query: (302, {"Location": f"{pacs.url}/elsewhere"}, b"")
    assert refusal(client.check_source, pacs.name) == (503, "source_redirects")
    assert len(pacs.requests) == 1


def test_a_silent_source_is_given_up(client, pacs):
    pacs.answer = lambda path, query: time.sleep(4) or (204, {}, b"")
    assert refusal(client.check_source, pacs.name) == (503, "source_timed_out")


@pytest.mark.parametrize("uid", ["../../system", "1.2?x=1", "1..2", "1.2\n", "٣", "1" * 65])
def test_only_uids_go_into_a_url(client, pacs, uid):
    for field in ("study_uid", "series_uid", "instance_uid", "mask_series_uid"):
        found = refusal(client.inspect, source=pacs.name, **UIDS | {field: uid})
        assert found == (422, "invalid_uid")
    assert pacs.requests == []


def test_callers_name_a_source_and_never_a_url(client, pacs):
    assert refusal(client.inspect, source=pacs.url, **UIDS) == (404, "source_not_found")
    with_password = pacs.url.replace("//", "//user:secret@")
    for url in (with_password, f"{pacs.url}?key=1", "file:///pacs", "pacs"):
        assert refusal(client.add_source, "bad", url) == (422, "invalid_url")
    assert pacs.requests == []


def test_reading_a_source_needs_the_scope_identifiers(client, server, pacs, name):
    query = {"source": pacs.name, **UIDS}
    with server.client(client.create_key("plain", ["search", "write"]).key) as plain:
        refusals = [
            refusal(plain.sources),
            refusal(plain.inspect, **query),
            refusal(plain.search, name, **query),
            refusal(plain.add_case, name, **query),
            refusal(plain.source_series, pacs.name, "1.2"),
            refusal(plain.source_instances, pacs.name, "1.2", "1.3"),
            refusal(plain.pull, name, pacs.name),
        ]
    with server.client(client.create_key("viewer", ["search", "identifiers"]).key) as viewer:
        assert [source.url for source in viewer.sources()] == [None]
        refusals.append(refusal(viewer.search, name, report=True, **query))
        refusals.append(refusal(viewer.add_source, "mine", pacs.url))
    assert (set(refusals), pacs.requests) == ({(403, "forbidden")}, [])


@pytest.mark.parametrize("last", [(204, {}, b""), matches(), None], ids=["204", "[]", "no paging"])
def test_a_query_goes_through_all_pages(client, pacs, last):
    rows = [{"0020000E": f"1.{number}", "00200011": number} for number in range(5)]

    def answer(path, query):
        page = rows[int(query["offset"][0]) :][:2]
        return matches(*rows) if last is None else matches(*page) if page else last

    pacs.answer = answer
    assert [series.number for series in client.source_series(pacs.name, "1.2")] == [0, 1, 2, 3, 4]


def test_a_pull_goes_on_past_a_study_that_cannot_be_had(client, pacs, name):
    made = study(1)
    study_uid, series_uid = made.uids.values()

    def answer(path, query):
        if query.get("offset", ["0"]) != ["0"] or query.get("Modality") == ["RTSTRUCT"]:
            return matches()
        if "Modality" in query:
            seg = {"0020000D": study_uid, "0020000E": "1.9"}
            return matches({"0020000D": "1.2", "0020000E": "1.3"}, {"0020000D": "../x"}, seg)
        if query:
            return matches({"0020000D": study_uid, "0020000E": series_uid})
        held = {"1.9": [made.seg], series_uid: made.images}.get(path.rpartition("/")[2])
        return instances(*held) if held else (404, {}, b"")

    pacs.answer = answer
    job = finished(client, client.pull(name, pacs.name))
    assert sorted(error.code for error in job.errors) == ["invalid_uid", "not_in_source"]
    assert client.collection(name).searchable == 1

    pacs.requests.clear()
    assert finished(client, client.pull(name, pacs.name)).counts["unchanged"] == 1
    assert not any(series_uid in request.path for request in pacs.requests)
