"""One server with TLS, CORS, room for two requests, and a small disk of its own."""

import socket
import ssl
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.collections import batch, lesion
from tests.support.server import ADMIN_KEY, CASEKIN, Server, wait_until

VIEWER = "https://viewer.example"
FORM = b'--x\r\nContent-Disposition: form-data; name="case"\r\n\r\n1\r\n--x--\r\n'
SMALL_DISK = ("unshare", "--map-root-user", "--mount", "sh", "-c")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    (folder / "data").mkdir()
    program = (*SMALL_DISK, 'mount -t tmpfs -o size=24m none "$0" && exec "$@"', folder / "data")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=casekin"
    for needed in (
        [*program, "true"],
        ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
    ):
        try:
            subprocess.run(needed, cwd=folder, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip(f"needs a working {needed[0]}")
    tls = ("--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem")
    running = Server(
        folder / "data", *tls, max_requests=2, cors_origins=f"http://a.example, {VIEWER}"
    )
    running.program = (*program, CASEKIN)
    running.trust = ssl.create_default_context(cafile=folder / "cert.pem")
    with running:
        yield running


@pytest.fixture
def http(server):
    headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
    with httpx.Client(
        base_url=server.url, verify=server.trust, headers=headers, trust_env=False, timeout=60
    ) as connected:
        yield connected


def hold(server, path):
    """The socket of a request that has been let in, and whose body is yet to come."""
    plain = socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=60)
    held = server.trust.wrap_socket(plain, server_hostname="127.0.0.1")
    head = f"POST {path} HTTP/1.1\r\nHost: casekin\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
    body = f"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: {len(FORM)}\r\n"
    held.sendall(f"{head}{body}Expect: 100-continue\r\n\r\n".encode())
    assert b" 100 " in held.recv(100)
    return held


def test_tls_is_served_and_insisted_on(server, http):
    assert server.url.startswith("https://")
    assert "max-age" in http.get("/health").headers["Strict-Transport-Security"]


def test_only_the_listed_origin_is_allowed(http):
    def allowed(origin):
        asking = {
            "Origin": origin,
            "Access-Control-Request-Method": "DELETE",
            "Access-Control-Request-Headers": "authorization",
        }
        return http.options("/v1/me", headers=asking).headers.get("Access-Control-Allow-Origin")

    assert (allowed(VIEWER), allowed("https://elsewhere.example")) == (VIEWER, None)


def test_uploads_leave_room_for_searches_and_a_full_server_says_so(server, http):
    with ExitStack() as stalled:
        stalled.enter_context(hold(server, "/v1/collections/a/batches"))
        assert http.post("/v1/collections/a/cases").status_code == 429
        assert http.post("/v1/collections/a/search", files={"case": (None, "x")}).status_code == 404
        stalled.enter_context(hold(server, "/v1/collections/a/search"))
        refusal = http.get("/v1/me")
        assert (refusal.status_code, refusal.json()["code"]) == (429, "overloaded")
        assert refusal.headers["Retry-After"] == "1"
        assert http.get("/health").is_success
    wait_until(lambda: http.post("/v1/collections/a/cases").status_code == 422)


def test_a_full_disk_is_told_and_the_job_goes_on_when_there_is_room(server, http):
    path = "/v1/collections/full"
    http.post("/v1/collections", json={"name": "full", "recipe": "zernike"}).raise_for_status()
    job = http.post(f"{path}/batches", files={"archive": batch(range(12))}).headers["Location"]
    filler = Path(f"/proc/{server.process.pid}/root{server.data_dir}/filler")
    files = {name: lesion(50)[name] for name in ("image", "mask")}
    with filler.open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(4096))
        refusal = http.post(f"{path}/cases", files=files)
    assert (refusal.status_code, refusal.json()["code"]) == (503, "disk_full")
    assert "Retry-After" in refusal.headers
    assert http.get(job).json()["state"] in ("queued", "running")

    filler.unlink()
    for each in (job, http.post(f"{path}/cases", files=files).headers["Location"]):
        wait_until(lambda each=each: http.get(each).json()["finished_at"])
        assert (http.get(each).json()["state"], http.get(each).json()["errors"]) == (
            "succeeded",
            [],
        )
    assert http.get(path).json()["searchable"] == 25


def test_a_stopping_server_answers_the_request_in_hand(server):
    def has_stopped_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", httpx.URL(server.url).port))

    with hold(server, "/v1/collections/absent/search") as held:
        server.process.terminate()
        wait_until(has_stopped_listening)
        held.sendall(FORM)
        assert held.recv(100).startswith(b"HTTP/1.1 404")
    assert server.process.wait(60) == 0
