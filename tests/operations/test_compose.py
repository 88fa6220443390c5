"""The container files, run as plain processes. Only addresses and folders are replaced."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.collections import filled_collection, lesion
from tests.support.server import ADMIN_KEY, Process, Server
from tests.support.storage import S3, Postgres, program

ROOT = Path(__file__).parents[2]
SECRETS = {
    "CASEKIN_ADMIN_KEY": ADMIN_KEY,
    "POSTGRES_PASSWORD": "p@ss/w:rd",
    "STORE_PASSWORD": "s3+cret/",
}


def compose(secrets):
    command = [program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=secrets, capture_output=True, text=True)


def instructions(name):
    """The arguments of the Dockerfile's instructions of one kind."""
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    return re.findall(rf"^{name} (.*)", text, re.MULTILINE)


@pytest.mark.parametrize("absent", SECRETS)
def test_there_is_no_default_password(absent):
    refused = compose({name: value for name, value in SECRETS.items() if name != absent})
    assert refused.returncode
    assert absent in refused.stderr


def test_the_image_is_not_root_and_copies_only_what_the_context_lets_in():
    assert instructions("USER") == ["10001"]
    copied = {
        name for each in instructions("COPY") if "--from" not in each for name in each.split()[:-1]
    }
    let_in = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert copied == set(let_in)
    assert all((ROOT / name).exists() for name in copied)


def test_the_services_commands_and_settings_make_a_working_system(tmp_path):
    services = json.loads(compose(SECRETS).stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    password = services["postgres"]["environment"]["POSTGRES_PASSWORD"]
    store = S3(services["store"]["command"])
    database = Postgres(*services["postgres"]["command"][1:], password=password)
    store.environment = services["store"]["environment"]
    addresses = {
        "postgres:5432": f"127.0.0.1:{database.port}",
        "--port=5432": f"--port={database.port}",
        "http://store:8333": store.endpoint,
        "http://127.0.0.1:8333": store.endpoint,
        "0.0.0.0": "127.0.0.1",
    }

    def here(text):
        return re.sub("|".join(map(re.escape, addresses)), lambda found: addresses[found[0]], text)

    def process(kind, name, *arguments):
        environment = {key: here(value) for key, value in services[name]["environment"].items()}
        return kind(tmp_path / "data", *arguments, environment=environment)

    def command(name):
        first, *arguments = services[name]["command"]
        assert first == "casekin"
        return [here(argument) for argument in arguments]

    with ExitStack() as running:
        for name, daemon in (("postgres", database), ("store", store)):
            running.enter_context(daemon)
            _, check, *arguments = map(here, services[name]["healthcheck"]["test"])
            subprocess.run([program(check), *arguments], check=True, env={})
        database.new_database(services["postgres"]["environment"]["POSTGRES_USER"])
        migration = process(Process, "migrate", *command("migrate"))
        migration.launch()
        assert migration.process.wait() == 0, migration.output()
        serve, *options, port_option, port = command("api")
        assert (serve, port_option, port) == ("serve", "--port", "8000")
        api = running.enter_context(process(Server, "api", *options))
        running.enter_context(process(Process, "worker", *command("worker")))

        _, *check = json.loads(instructions("HEALTHCHECK")[0].partition("CMD")[2])
        check = [part.replace("http://127.0.0.1:8000", api.url) for part in check]
        subprocess.run([sys.executable, *check], check=True)
        with api.client() as client:
            name = filled_collection(client, patients=3, recipe="zernike")
            assert len(client.search(name, **lesion(9)).hits) == 3
