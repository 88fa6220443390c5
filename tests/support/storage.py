"""A real PostgreSQL and a real S3 server (SeaweedFS) for tests and benchmarks, on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import SkipTest
from urllib.parse import quote

import httpx
import psycopg

from tests.support.server import wait_until


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if path := shutil.which(name, path=os.pathsep.join(map(str, [*debian, os.environ["PATH"]]))):
        return path
    raise SkipTest(f"needs the program {name}")


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class _Daemon:
    """Keeps its files and its port when it is stopped and started again."""

    user = None

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="casekin-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.password = secrets.token_hex(12)
        self.environment = {}
        self.process = None

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                user=self.user,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )

        def has_started():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            return self.answers()

        wait_until(has_started)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)


class Postgres(_Daemon):
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    stop_signal = signal.SIGQUIT  # No checkpoint: the next start recovers as from a crash.

    def __init__(self, *options, password=None):
        initdb = program("initdb")
        super().__init__()
        self.password = password or self.password
        [self.port] = free_ports(1)
        (self.folder / "password").write_text(self.password)
        # Text is ordered by a language's rules, as on most servers and unlike SQLite.
        setup = "-D data -U casekin -A scram-sha-256 --pwfile=password --no-sync -E UTF8"
        locale = "--locale=C --locale-provider=icu --icu-locale=en"
        command = [initdb, *setup.split(), *locale.split()]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)
        place = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories="
        self.command = [program("postgres"), *place.split(), *options]

    def url(self, database):
        return (
            f"postgresql://casekin:{quote(self.password, safe='')}@127.0.0.1:{self.port}/{database}"
        )

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True

    def new_database(self, name=None):
        name = name or f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class S3(_Daemon):
    """Its bucket is made by the first write to it."""

    stop_signal = signal.SIGKILL

    def __init__(self, options=("server", "-s3", "-s3.port.iceberg=0")):
        weed = program("weed")
        super().__init__()
        parts = ("s3", "master", "filer", "volume")
        flags = [f"-{part}.{port}" for part in parts for port in ("port", "port.grpc")]
        ports = self._ports = free_ports(len(flags))
        self.endpoint = f"http://127.0.0.1:{ports[0]}"
        self.keys = {"AWS_ACCESS_KEY_ID": "casekin", "AWS_SECRET_ACCESS_KEY": self.password}
        # Making several volumes at once holds up writes for its first 15 seconds.
        self.environment = self.keys | {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        # Of a flag that is given twice, the later one counts.
        self.command = [
            weed,
            *options,
            *(f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)),
            *(f"-{flag}=127.0.0.1" for flag in ("ip", "ip.bind", "s3.ip.bind")),
            *(f"-{part}.localSocket={self.folder}/{part}.sock" for part in ("filer", "s3")),
            f"-dir={self.folder}",
            "-master.peers=none",
            "-master.telemetry=false",
        ]

    def stop(self):
        super().stop()
        for port in self._ports:  # It has no option for where these go.
            for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                leftover.unlink()

    def answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.endpoint}/healthz", trust_env=False).is_success

    def new_store(self):
        """Settings for a `Process`. With these, no client looks elsewhere for credentials."""
        reach = {"AWS_ENDPOINT_URL": self.endpoint, "AWS_ALLOW_HTTP": "true"}
        url = f"s3://casekin/{secrets.token_hex(4)}"
        return {"store_url": url, "environment": self.keys | reach}


@contextmanager
def shared_storage():
    """Both servers, and the settings that put Casekin on them."""
    with Postgres() as postgres, S3() as s3:
        yield postgres, s3, {"database_url": postgres.new_database(), **s3.new_store()}
