import json
import stat
import subprocess

import httpx

from casekin_app import synthetic
from casekin_app.demo import PATIENTS
from tests.support.server import Server


def test_the_demo_prints_a_query_that_works_with_the_key_it_made(tmp_path):
    with Server(tmp_path / "data", "--demo", admin_key="") as server:
        server.wait_for_output("/search")
        output = server.output()
        command = output[output.index("curl ") : output.index("/search") + len("/search")]
        answer = json.loads(subprocess.run(command, shell=True, capture_output=True).stdout)
        assert answer["hits"][0]["label"] == synthetic.draw(PATIENTS + 1).label

        key_file = tmp_path / "data/admin-key"
        assert f"{server.url}/#key={key_file.read_text().strip()}" in output
        assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
        assert "demo" in server.run("collections").stdout
        assert httpx.get(f"{server.url}/v1/collections").status_code == 401
