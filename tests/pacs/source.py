"""A small DICOMweb server that answers as a test tells it to."""

import json
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from tests.support.studies import DICOM_PARTS, as_parts

PASSWORD = "sesame-4417"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        url = urlsplit(self.path)
        status, headers, body = self.server.answer(url.path, parse_qs(url.query))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def instances(*datasets):
    return 200, {"Content-Type": DICOM_PARTS}, as_parts(datasets)


def matches(*rows):
    found = [{tag: {"Value": [value]} for tag, value in row.items()} for row in rows]
    return 200, {}, json.dumps(found).encode()
