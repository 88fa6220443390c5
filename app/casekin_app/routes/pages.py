"""The web page and the API reference. They hold no data, so they need no key."""

import os
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_WEB = Path(__file__).parent.parent / "web"

# A report brings its styles inline, which the page forbids. So it is shown in a frame that allows
# those, and forbids everything else.
_REPORT_FRAME_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
    ),
    "X-Frame-Options": "SAMEORIGIN",
}


class _Revalidated(StaticFiles):
    """A browser may keep these files, but must ask whether an upgrade has changed them."""

    def file_response(
        self,
        full_path: str | os.PathLike[str],
        stat_result: os.stat_result,
        scope: Scope,
        status_code: int = 200,
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        # A browser asks for the icon again at each change of view.
        is_icon = Path(full_path).name == "icon.svg"
        response.headers["Cache-Control"] = "max-age=86400" if is_icon else "no-cache"
        return response


def serve_pages(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def read_page() -> FileResponse:
        return FileResponse(_WEB / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def read_reference() -> FileResponse:
        return FileResponse(_WEB / "reference.html")

    @app.get("/report-frame", include_in_schema=False)
    async def read_report_frame() -> Response:
        return Response("<!doctype html>", headers=_REPORT_FRAME_HEADERS, media_type="text/html")

    app.mount("/web", _Revalidated(directory=_WEB))
    app.mount("/swagger-ui", _Revalidated(directory=str(files("fastapi_swagger") / "resources")))
