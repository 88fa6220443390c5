"""The DICOM listener: C-ECHO, and C-STORE into the inbox of the collection that is called."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import structlog
from pydicom import Dataset
from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.dsutils import encode_file_meta
from pynetdicom.pdu_primitives import A_ASSOCIATE
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import ThreadedAssociationServer

from casekin_app.pacs.callers import Callers
from casekin_app.pacs.stow import OUT_OF_RESOURCES, status_of
from casekin_app.problems import as_problem
from casekin_indexing.errors import CasekinError
from casekin_indexing.limits import MAX_FILE_BYTES, MIB
from casekin_indexing.services.audit import AuditLog, Entry
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.collections import collection_id
from casekin_indexing.services.inbox.receiving import receiving
from casekin_indexing.settings import Settings

log = structlog.get_logger()

MAX_ASSOCIATIONS = 16

_SUCCESS = 0
_PERMANENT, _BY_SERVICE_USER = 1, 1
_UNKNOWN_CALLING_TITLE, _UNKNOWN_CALLED_TITLE = 3, 7
_COMMENT_LENGTH = 64


class Listener:
    """It binds its port at once, so that a bad setting stops the server before it starts."""

    def __init__(self, settings: Settings) -> None:
        self._callers = callers = Callers.of(settings)
        _config.LOG_HANDLER_LEVEL = "none"
        _config.UNRESTRICTED_STORAGE_SERVICE = True  # Any class, in the sender's first syntax.
        self._entity = AE("CASEKIN")
        self._entity.add_supported_context(Verification)
        self._entity.maximum_associations = MAX_ASSOCIATIONS
        self._entity.maximum_pdu_size = MIB
        listener = self

        class Server(ThreadedAssociationServer):
            def verify_request(self, request: Any, client_address: Any) -> bool:
                """Not a byte is read from an address that no caller has."""
                if callers.titles_at(client_address[0]):
                    return True
                listener._note(Entry(address=client_address[0], action="dicom_connect", status=403))
                return False

        host, port = settings.dicom_host, settings.dicom_port or 0
        handlers = [
            (evt.EVT_REQUESTED, self._admit),
            (evt.EVT_PDU_RECV, _limit_size),
            (evt.EVT_C_ECHO, self._echo),
            (evt.EVT_C_STORE, self._store),
        ]
        try:
            self._server = self._entity.make_server(
                (host, port), evt_handlers=cast(Any, handlers), server_class=Server
            )
        except OSError as error:
            message = (
                f"Cannot listen for DICOM on {host}:{port} ({error.strerror}). Only one process "
                "can: set CASEKIN_DICOM_PORT for that one alone, or choose another port."
            )
            raise CasekinError("cannot_listen", message) from None

    @contextmanager
    def serving(self, backend: Backend, audit: AuditLog) -> Iterator[None]:
        self._backend, self._audit = backend, audit
        # As `start_server` does, so that `shutdown` finds it.
        self._entity._servers.append(self._server)
        threading.Thread(target=self._server.serve_forever, name="dicom", daemon=True).start()
        log.info("dicom_listening", port=self._server.server_address[1])
        try:
            yield
        finally:
            self._entity.shutdown()

    def _admit(self, event: evt.Event) -> None:
        association = event.assoc
        request = cast(A_ASSOCIATE, association.requestor.primitive)
        if request.calling_ae_title not in self._callers.titles_at(association.requestor.address):
            reason = _UNKNOWN_CALLING_TITLE
        elif request.called_ae_title not in self._callers.routes:
            reason = _UNKNOWN_CALLED_TITLE
        else:
            association.acceptor.ae_title = request.called_ae_title
            return
        self._note(self._entry(association, "dicom_connect", 403))
        association.acse.send_reject(_PERMANENT, _BY_SERVICE_USER, reason)
        association.kill()

    def _echo(self, event: evt.Event) -> int:
        self._note(self._entry(event.assoc, "dicom_echo", 200))
        return _SUCCESS

    def _store(self, event: evt.Event) -> Dataset:
        entry, answer = self._entry(event.assoc, "dicom_store", 200), Dataset()
        answer.Status = _SUCCESS
        try:
            self._receive(event, entry.collection or "")
        except CasekinError as error:
            entry.status = as_problem(error).status_code
            answer.Status = status_of(error)
            comment = error.message[:_COMMENT_LENGTH]
            answer.ErrorComment = comment.encode("ascii", "replace").decode()
            log.warning("dicom_refused", code=error.code)
        except Exception:
            entry.status, answer.Status = 500, OUT_OF_RESOURCES
            log.exception("dicom_failed")
        self._note(entry)
        return answer

    def _receive(self, event: evt.Event, collection: str) -> None:
        backend = self._backend
        with (
            receiving(backend, collection_id(backend, collection)) as receiver,
            backend.scratch.folder() as folder,
        ):
            with (folder / "instance").open("wb") as file:
                file.write(bytes(128) + b"DICM" + encode_file_meta(event.file_meta))
                file.write(event.encoded_dataset(include_meta=False))
            screened = receiver.screen(folder / "instance")
            if screened.refused:
                raise screened.refused
            receiver.keep(screened)

    def _entry(self, association: Association, action: str, status: int) -> Entry:
        request = cast(A_ASSOCIATE, association.requestor.primitive)
        return Entry(
            key_id=f"AE {request.calling_ae_title}",
            address=association.requestor.address,
            action=action,
            collection=self._callers.routes.get(request.called_ae_title),
            status=status,
        )

    def _note(self, entry: Entry) -> None:
        log.info(entry.action, status=entry.status, caller=entry.key_id, address=entry.address)
        self._audit.add(entry)


def _limit_size(event: evt.Event) -> None:
    """An instance is gathered in memory, and says nothing of its size beforehand."""
    message = event.assoc.dimse.message
    if message and message.data_set and message.data_set.tell() > MAX_FILE_BYTES:
        log.warning("dicom_refused", code="too_large")
        event.assoc.abort(block=False)
