"""What every test shares: seeded properties, the real data, and the rule on skips."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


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
