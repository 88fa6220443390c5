"""Run the API, and by default a worker beside it, until the process is told to stop."""

import socket
import ssl
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import httpx
import uvicorn

from casekin_app import lifetime
from casekin_app.api import create_app
from casekin_app.demo import offer_demo
from casekin_indexing.errors import CasekinError
from casekin_indexing.services.backend import open_backend
from casekin_indexing.services.keys import admin_key
from casekin_indexing.settings import Settings
from casekin_indexing.worker import working

if TYPE_CHECKING:
    from casekin_app.pacs.listener import Listener


def serve(
    settings: Settings,
    host: str,
    port: int,
    *,
    with_worker: bool,
    demo: bool,
    tls: tuple[Path, Path] | None,
) -> None:
    lifetime.prepare(settings.log_level)
    if tls:
        _check_certificate(*tls)
    listener, dicom, beside_api = _listen(host, port), _listen_for_dicom(settings), ExitStack()
    key_is_new = settings.admin_key is None and not settings.admin_key_file.exists()
    with open_backend(settings, "tool"):  # A bad setting fails here, with its own message.
        key = admin_key(settings)
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = str(
        httpx.URL(scheme="https" if tls else "http", host=name, port=listener.getsockname()[1])
    )
    settings.address_file.write_text(url)  # A command that comes early then waits its turn.
    app = create_app(settings)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=20,
        ssl_certfile=tls and tls[0],
        ssl_keyfile=tls and tls[1],
    )

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if not self.started:
                return
            if dicom:
                resources = app.state.resources
                beside_api.enter_context(dicom.serving(resources.backend, resources.audit))
            # The link holds the key, so after the first start it goes only to a person's screen.
            show_key = settings.admin_key is None and (key_is_new or demo or sys.stdout.isatty())
            print(f"Casekin is at {url}/" + (f"#key={key}" if show_key else ""), flush=True)
            if demo:
                backend = app.state.resources.backend
                threading.Thread(target=offer_demo, args=(backend, url), daemon=True).start()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            beside_api.close()
            await super().shutdown(sockets)

    with ExitStack() as stack:
        if with_worker:
            stack.enter_context(working(settings))
        # uvicorn raises the signal again once it has stopped, and the worker must outlive that.
        lifetime.on_stop_signal()
        Server(config).run([listener])
    lifetime.leave()


def _check_certificate(certificate: Path, key: Path) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        message = f"{certificate} and {key} are not a PEM certificate and its unencrypted key."
        raise CasekinError("invalid_setting", message) from None


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        message = (
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --host or --port."
        )
        raise CasekinError("cannot_listen", message) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener


def _listen_for_dicom(settings: Settings) -> "Listener | None":
    if settings.dicom_port is None:
        return None
    from casekin_app.pacs.listener import Listener  # pynetdicom is slow to import.

    return Listener(settings)
