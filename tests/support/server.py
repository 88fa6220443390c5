"""Real `casekin` processes for tests and benchmarks, on loopback."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from casekin_app.client import Client

CASEKIN = str(Path(sys.executable).with_name("casekin"))
ADMIN_KEY = "a-key-for-tests"

QUICK_RECIPE = {
    "name": "quick",
    "descriptors": [
        {"name": "region-bow", "region_words": 32, "margin_words": 16, "stride": 2},
        {"name": "zernike", "order": 8},
    ],
    "metric": {"name": "kernel-cfml"},
    "classifier": {"name": "differential"},
}
"""Every kind of part that the default recipe has, at a fraction of its cost."""


class Process:
    """`casekin ARGUMENTS` on a data folder, with its output in `log`. Settings are keywords."""

    ready_sign = "The worker is ready."
    program = (CASEKIN,)

    def __init__(self, data_dir, *arguments, environment=None, **settings):
        self.data_dir, self.arguments = Path(data_dir), arguments
        self.log = self.data_dir.with_name(f"{self.data_dir.name}-{id(self):x}.log")
        settings = {"data_dir": data_dir, "admin_key": ADMIN_KEY, **settings}
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("CASEKIN_", "AWS_")) or name == "CASEKIN_ENCODER_DIR"
        }
        self.environment |= {f"CASEKIN_{name.upper()}": str(v) for name, v in settings.items()}
        self.environment |= environment or {}

    def launch(self):
        """Start it without waiting until it is ready."""
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                [*self.program, *self.arguments], env=self.environment, stdout=log, stderr=log
            )

    def start(self):
        self.launch()
        try:
            self.wait_for_output(self.ready_sign)
        except BaseException:
            self.kill()
            raise
        return self

    def output(self):
        """Since the last start."""
        return self.log.read_bytes()[self._log_start :].decode()

    def wait_for_output(self, text):
        def has_appeared():
            assert self.process.poll() is None, self.output()
            return text in self.output()

        wait_until(has_appeared)

    def events(self, name):
        """The entries of one kind in its log, over all its starts."""
        lines = self.log.read_text().splitlines()
        entries = (
            json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")
        )
        return [entry for entry in entries if entry["event"] == name]

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()


class Server(Process):
    """`casekin serve` on a free port, which it keeps when it is started again."""

    ready_sign = "Casekin is at "

    def __init__(self, data_dir, *options, **settings):
        super().__init__(data_dir, "serve", *options, "--port", "0", **settings)

    def start(self):
        super().start()
        self.url = self.output().partition(self.ready_sign)[2].split()[0].rpartition("/")[0]
        self.arguments = (*self.arguments[:-1], self.url.rpartition(":")[2])
        return self

    def client(self, key=ADMIN_KEY):
        return Client(self.url, key)

    def run(self, *arguments):
        """A command, as a user beside this server would run it."""
        environment = self.environment | {"CASEKIN_URL": self.url}
        command = [CASEKIN, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition.__name__} did not come true"
        time.sleep(0.05)
    return result


def finished(client, job):
    first_seen = {}

    def watch(job):
        since = first_seen.setdefault((job.stage, job.done), time.monotonic())
        assert time.monotonic() - since < 600, f"The {job.kind} job is stuck at: {job.stage}"

    job = client.wait(job, watch)
    assert job.state == "succeeded", job.errors
    return job
