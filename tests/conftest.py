"""What every test shares: seeded properties, the real data, and the rule on skips."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

from casekin_indexing.errors import CasekinError
from tests.support.collections import filled_collection
from tests.support.server import Server
from tests.support.storage import S3, Postgres

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--storage",
        choices=("embedded", "shared"),
        default="embedded",
        help="What servers run on: SQLite and local files, or PostgreSQL and S3.",
    )


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("CASEKIN_TEST_DATA")
    if not folder:
        pytest.skip("needs the real data sets: set CASEKIN_TEST_DATA to their folder")
    return Path(folder)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI has everything, so nothing may be skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def s3():
    with S3() as running:
        yield running


@pytest.fixture(scope="session")
def new_storage(request):
    """Makes the settings of an empty database and store, of the kind that `--storage` names."""
    if request.config.getoption("storage") == "embedded":
        return dict
    postgres, s3 = map(request.getfixturevalue, ("postgres", "s3"))
    return lambda: {"database_url": postgres.new_database(), **s3.new_store()}


@pytest.fixture(scope="session")
def server(tmp_path_factory, new_storage):
    """One server for all the tests that do not stop it. Each makes its own collections."""
    with Server(tmp_path_factory.mktemp("server") / "data", **new_storage()) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture(scope="session")
def library(client):
    """The name of a collection of 45 synthetic patients, two slices each. Tests only read it."""
    return filled_collection(client, patients=45)


@pytest.fixture(scope="session")
def encoder_weights():
    from casekin_indexing.services.recipes import choose_recipe

    try:
        choose_recipe("default").prepare()
    except CasekinError as error:
        pytest.skip(f"needs the encoder: {error}")
