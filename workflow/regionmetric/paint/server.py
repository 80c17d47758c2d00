"""Serve the paint page to this machine's browser, and to no other page or machine."""

import logging
import mimetypes
import os
import re
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

import waitress
from flask import Flask, Response, abort, render_template, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from regionmetric.errors import RegionMetricError, SetupError
from regionmetric.files.digests import digest_of
from regionmetric.limits import MAX_REQUEST_BYTES
from regionmetric.paint.clicks.folder import ClickFolder
from regionmetric.paint.clicks.routes import click_routes
from regionmetric.paint.clicks.worker import ClickWorker
from regionmetric.paint.files import ConflictError
from regionmetric.paint.folder import SeedFolder
from regionmetric.paint.peers import is_another_user
from regionmetric.paint.routes import routes
from regionmetric.paint.worker import Worker
from regionmetric.regions.networks import require_extra
from regionmetric.settings.run import Settings

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
# Below the ports that systems hand out to outgoing connections.
_USUAL_PORTS = range(20_000, 32_000)
_PORTS_TRIED = 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def make_app(images: Path, folder: Path, settings: Settings) -> Flask:
    """The page and its API. `folder` keeps the clicks if the job is measure, and otherwise the strokes.

    `app.extensions["worker"].close()` ends its background work.
    """
    require_extra(settings.features)
    marks = _marks_of(settings)
    worker: ClickWorker | Worker
    if marks == "clicks":
        clicks = ClickFolder(images, folder, settings)
        worker = ClickWorker(clicks)
        api = click_routes(clicks, worker, settings)
    else:
        seeds = SeedFolder(images, folder, settings)
        worker = Worker(seeds, settings)
        api = routes(seeds, worker, settings)
    # Browsers refuse a module served as plain text, which is what some Windows registries call it.
    mimetypes.add_type("text/javascript", ".js")
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.extensions["worker"] = worker
    app.register_blueprint(api)

    identity = _identity(folder)

    @app.get("/")
    def page() -> str:
        return render_template(f"{marks}.html", marks=marks, folder=identity)

    @app.before_request
    def refuse_strangers() -> None:
        # Any port will do, so that the page works through an SSH tunnel.
        host = request.headers.get("Host", "")
        if not _LOCAL_HOST.fullmatch(host):
            abort(403, "This page is served only as 127.0.0.1 or localhost.")
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and request.path != "/"
        if foreign or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "Requests from other pages are refused.")
        if is_another_user(int(request.environ.get("REMOTE_PORT", 0)), int(request.environ["SERVER_PORT"])):
            abort(403, "This page is served only to the user who started it.")

    @app.before_request
    def refuse_tabs_of_other_folders() -> None:
        if request.headers.get("X-Folder", identity) != identity:
            abort(
                503,
                f"This address now serves another folder, {folder}. "
                "Start paint on this tab's folder again, or reload the page.",
            )

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(Exception)
    def explain(error: Exception) -> tuple[dict[str, str], int]:
        if isinstance(error, HTTPException):
            return {"error": error.description or error.name}, error.code or 500
        if isinstance(error, ConflictError):
            return {"error": f"These {marks} were changed elsewhere, perhaps in another tab."}, 409
        if isinstance(error, ValidationError):
            return {"error": f"The request is not understood: {error.errors()[0]['msg']}."}, 400
        if isinstance(error, RegionMetricError):
            return {"error": str(error)}, 422
        if isinstance(error, OSError):
            return {"error": f"{error.filename or folder}: {error.strerror}."}, 500
        app.logger.error("A request failed", exc_info=error)
        return {"error": f"Something went wrong ({type(error).__name__}); the terminal has the details."}, 500

    return app


def listen(app: Flask, port: int) -> Any:
    """A waitress server on the loopback address, not yet running. Port 0 takes a free one."""
    # Requests wait their turn behind a slow photo; that is no cause for a warning.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise SetupError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Choose another with --port."
        ) from None
    return waitress.create_server(app, sockets=[listener], threads=8, max_request_body_size=MAX_REQUEST_BYTES)


def listen_as_usual(app: Flask, folder: Path) -> Any:
    """Listen on a port that follows from the folder, so that an open tab finds the server after a restart."""
    usual = _USUAL_PORTS[int(_identity(folder), 16) % len(_USUAL_PORTS)]
    for port in range(usual, usual + _PORTS_TRIED):
        with suppress(SetupError):
            return listen(app, port)
        print(f"Port {port} is taken, perhaps by another paint on this folder.", file=sys.stderr)
    raise SetupError(f"The ports from {usual} on are all taken. Choose another with --port.")


def serve(
    images: Path, folder: Path, settings: Settings, port: int | None = None, open_browser: bool = True
) -> None:
    """Print the page's address and serve it until interrupted."""
    app = make_app(images, folder, settings)
    server = listen_as_usual(app, folder) if port is None else listen(app, port)
    address = f"http://127.0.0.1:{server.effective_port}/"
    saving = f"{_marks_of(settings).capitalize()} are saved in {folder} as you go."
    print(f"Paint at {address}\n{saving} Press Ctrl+C to stop.", flush=True)
    if open_browser:
        # A text browser would not return until it is closed, and the page would never load.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    try:
        server.run()
    finally:
        server.close()
        app.extensions["worker"].close()


def _identity(folder: Path) -> str:
    return digest_of(os.fsencode(folder.resolve()))


def _marks_of(settings: Settings) -> str:
    return "clicks" if settings.job == "measure" else "strokes"
