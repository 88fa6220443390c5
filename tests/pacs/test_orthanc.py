import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOOLS = ("unshare", "ip", "/usr/sbin/Orthanc", "/usr/bin/storescu", "dciodvfy")
LOOPBACK_ALONE = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


def test_casekin_works_with_orthanc_and_dcmtk(tmp_path):
    """Orthanc listens on every address, so its tests run in a network of their own."""
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        pytest.skip(f"needs Orthanc, dcmtk, dicom3tools and iproute2: {missing[0]} is missing")
    if subprocess.run([*LOOPBACK_ALONE, "true"], capture_output=True).returncode:
        pytest.skip("needs leave to make a network namespace")
    tests = Path(__file__).with_name("against_orthanc.py")
    inside = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path}", tests]
    run = subprocess.run([*LOOPBACK_ALONE, *inside], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
