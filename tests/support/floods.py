"""Peers that never stop sending. They are functions, so that a capped process can run them."""

import json
from itertools import count, repeat
from types import SimpleNamespace

import httpx

from casekin_indexing.services.pacs import multipart
from casekin_indexing.services.pacs.dicomweb import DicomWeb


def _query(answer):
    transport = httpx.MockTransport(lambda _: httpx.Response(200, content=answer()))
    source = SimpleNamespace(name="flood", url="http://127.0.0.1")
    DicomWeb(source, httpx.Client(transport=transport), 60).search("series")


def endless_pages(folder):
    pages = count()
    _query(lambda: iter([json.dumps([{"page": next(pages)}] * 500).encode()]))


def endless_answer(folder):
    _query(lambda: repeat(b" " * 2**16))


def endless_parts(folder):
    body = repeat(b"--part\r\nContent-Type: application/dicom\r\n\r\nx\r\n" * 100)
    for path in multipart.parts(f"{multipart.OF_DICOM}; boundary=part", body, folder):
        path.unlink()
