"""A server that listens for DICOM and has a short quiet period, in place of the usual one."""

import threading
import uuid
from http.server import ThreadingHTTPServer

import pytest

from tests.pacs.source import PASSWORD, Handler
from tests.support.collections import new_collection
from tests.support.server import Server
from tests.support.studies import free_port

PLAIN_RECIPE = {
    "name": "plain",
    "descriptors": [{"name": "glcm"}, {"name": "zernike", "order": 4}],
    "metric": {"name": "euclidean"},
    "classifier": {"name": "knn", "k": 1},
}


@pytest.fixture(scope="session")
def dicom_port():
    return free_port()


@pytest.fixture(scope="session")
def server(tmp_path_factory, dicom_port, new_storage):
    with Server(
        tmp_path_factory.mktemp("pacs") / "data",
        quiet_seconds=0.2,
        source_seconds=3,
        log_level="debug",
        viewer_url="https://pacs.example/ohif/viewer?StudyInstanceUIDs={study_uid}",
        dicom_port=dicom_port,
        dicom_callers="SCANNER@127.0.0.1, ORTHANC@127.0.0.1, DISTANT@127.0.0.2",
        dicom_routes="BRAIN=brain, PRIVATE=private, GONE=gone",
        **new_storage(),
    ) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture(scope="session")
def recipe():
    return PLAIN_RECIPE


@pytest.fixture
def name(client, recipe):
    """An empty collection."""
    return new_collection(client, recipe)


@pytest.fixture
def pacs(client):
    """A source. Set its `answer` to a function of the path and the query."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.name = [], uuid.uuid4().hex
        server.url = f"http://127.0.0.1:{server.server_port}/web"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        client.add_source(server.name, server.url, username="casekin", password=PASSWORD)
        yield server
        client.remove_source(server.name)
        server.shutdown()
