import re

import httpx
import pytest
from typer.testing import CliRunner

from casekin_app.cli import app
from casekin_app.client import ApiError
from tests.support.collections import lesion, new_collection
from tests.support.server import ADMIN_KEY, finished
from tests.support.state import all_rows

ALL_SCOPES = ["search", "write", "admin", "identifiers"]
OPEN_TO_ALL = {"/health", "/health/live", "/metrics"}
# These hold nothing of any collection, or only of those that the key is for.
OPEN_TO_ANY_KEY = {
    "GET /v1/me",
    "GET /v1/recipes",
    "GET /v1/collections",
    "POST /v1/inspect",
    "POST /v1/segment",
    "POST /v1/pixels",
    "POST /v1/outlines",
    "GET /v1/samples",
}
# A PACS belongs to no collection. The scope `identifiers` guards it.
BROWSING_A_PACS = re.compile(r"GET /v1/sources")
# These posts change nothing.
QUESTIONS = re.compile(r"/(search(\.csv)?|classify|outline-difference|comparisons|thumbnails)$")


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=server.url, trust_env=False) as connected:
        yield connected


@pytest.fixture(scope="module")
def guarded(client):
    """A collection of one case, and the job that added it."""
    name = new_collection(client)
    return name, finished(client, client.add_case(name, id="x", patient="x", **lesion(1))).id


@pytest.fixture(scope="module")
def calls(http, guarded):
    """For every call of the OpenAPI description, a function that makes it with a key."""
    name, job = guarded
    bodies = {"/v1/collections": {"name": name}, "/v1/comparisons": {"jobs": [job, job]}}

    def call(method, path):
        url = path.replace("{name}", name).replace("/jobs/{id}", f"/jobs/{job}")
        url = re.sub(r"\{\w+\}", "1", url)

        def send(key):
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            return http.request(method, url, headers=headers, json=bodies.get(path))

        return send

    paths = http.get("/openapi.json").json()["paths"]
    assert {path for path in paths if not path.startswith("/v1/")} == OPEN_TO_ALL
    return {
        f"{method.upper()} {path}": call(method, path)
        for path in paths.keys() - OPEN_TO_ALL
        for method in paths[path]
    }


def not_refused(calls, key, status, code):
    replies = {name: send(key) for name, send in calls.items()}
    return {
        name
        for name, reply in replies.items()
        if reply.status_code != status or reply.json()["code"] != code
    }


def test_every_call_refuses_a_missing_or_unknown_key(calls):
    assert len(calls) > 40
    assert not_refused(calls, None, 401, "missing_key") == set()
    assert not_refused(calls, "ck_made-up", 401, "unknown_key") == set()


def test_every_call_refuses_a_revoked_key(client, calls):
    issued = client.create_key("leaver", ALL_SCOPES)
    assert calls["GET /v1/me"](issued.key).json()["id"] == issued.id
    client.revoke_key(issued.id)
    assert not_refused(calls, issued.key, 401, "revoked_key") == set()


def test_every_call_refuses_another_collections_key(client, calls, library):
    key = client.create_key("neighbour", ALL_SCOPES, [library]).key
    browsing = {name: send for name, send in calls.items() if BROWSING_A_PACS.match(name)}
    assert not_refused(calls, key, 403, "forbidden") == OPEN_TO_ANY_KEY | browsing.keys()
    plain = client.create_key("plain neighbour", ["search", "write"], [library]).key
    assert not_refused(browsing, plain, 403, "forbidden") == set()
    assert [each["name"] for each in calls["GET /v1/collections"](key).json()["items"]] == [library]


def test_a_key_for_searching_changes_nothing(client, calls):
    key = client.create_key("reader", ["search"]).key
    changing = {
        name: send
        for name, send in calls.items()
        if not (name.startswith("GET") or name in OPEN_TO_ANY_KEY or QUESTIONS.search(name))
    }
    assert not_refused(changing, key, 403, "forbidden") == set()


def test_a_key_for_writing_sees_no_case_and_makes_no_key(client, calls):
    key = client.create_key("scanner", ["write"]).key
    showing = re.compile(r"GET .*/(cases|pictures|masks|descriptors|map)|/search|/keys|/audit")
    hidden = {name: send for name, send in calls.items() if showing.search(name)}
    assert not_refused(hidden, key, 403, "forbidden") == set()


def test_the_command_line_makes_lists_audits_and_revokes_a_key(server, calls):
    def keys(*arguments):
        environment = {"CASEKIN_URL": server.url, "CASEKIN_KEY": ADMIN_KEY, "COLUMNS": "200"}
        run = CliRunner().invoke(app, ["keys", *arguments], env=environment, catch_exceptions=False)
        return run.stdout

    secret = keys("create", "typed", "--scope", "search", "-c", "brain").strip()
    access = calls["GET /v1/me"](secret).json()
    assert (access["scopes"], access["collections"]) == (["search"], ["brain"])
    assert access["id"] in keys("list")
    assert "read_access" in keys("audit", "--key", access["id"])
    keys("revoke", access["id"])
    assert calls["GET /v1/me"](secret).status_code == 401


def test_the_audit_log_has_who_saw_and_deleted_what_and_who_was_refused(server, client):
    name = new_collection(client)
    for number in (1, 2):
        finished(client, client.add_case(name, id=f"case {number}", **lesion(number)))
    issued = client.create_key("resident", ["search", "write"], [name])
    with server.client(issued.key) as resident:
        resident.search(name, **lesion(3))
        resident.delete_case(name, "case 2")
        with pytest.raises(ApiError):
            resident.delete_collection(name)
        client.revoke_key(issued.id)
        with pytest.raises(ApiError):
            resident.case(name, "case 1")

    entries = list(client.audit(key=issued.id))[::-1]
    assert [(entry.action, entry.status, set(entry.cases)) for entry in entries] == [
        ("search", 200, {"case 1", None}),
        ("delete_case", 204, {None}),
        ("delete_collection", 403, set()),
        ("GET", 401, set()),
    ]
    assert {(entry.collection, entry.address) for entry in entries} == {(name, "127.0.0.1")}


def test_logs_metrics_and_rows_hold_no_key_or_patient_id(server, client, http, guarded):
    key = client.create_key("logged", ["write"]).key
    reply = http.delete(
        f"/v1/collections/{guarded[0]}/patients/Doe-Jane",
        headers={"Authorization": f"Bearer {key}"},
    )
    assert reply.status_code == 404
    metrics = http.get("/metrics").text
    route = "/v1/collections/{name}/patients/{patient}"
    assert f'method="DELETE",route="{route}",status="404"' in metrics
    assert "casekin_workers 1.0" in metrics
    assert (route, 404) in {(entry["route"], entry["status"]) for entry in server.events("request")}
    for secret in ("Doe-Jane", key, ADMIN_KEY):
        assert secret not in metrics + server.output() + repr(all_rows(server))


@pytest.mark.parametrize("path", ["/", "/health", "/v1/me", "/nowhere"])
def test_every_reply_has_safe_headers_and_no_other_origin_is_allowed(http, path):
    headers = http.get(path, headers={"Origin": "https://elsewhere.example"}).headers
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Cache-Control"] == "no-store"
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert "Access-Control-Allow-Origin" not in headers
