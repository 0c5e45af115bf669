"""Serving the panel's files."""

from functools import cache
from pathlib import Path

from memsteward.application import Application
from memsteward.entrypoints.messages import Endpoint, Request, Response
from memsteward.errors import NotFoundError

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses every way of turning a string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    # Names carry no version, so a cache could mix the modules of two releases.
    "Cache-Control": "no-store",
}


@cache
def _files() -> dict[str, Path]:
    return {path.name: path for path in Path(__file__).with_name("static").iterdir() if path.suffix in _MEDIA_TYPES}


def _served(path: Path) -> Response:
    return Response(200, {"Content-Type": f"{_MEDIA_TYPES[path.suffix]}; charset=utf-8", **_HEADERS}, path.read_bytes())


def panel(_application: Application, _request: Request) -> Response:
    """The panel's page. Open it as `/panel#token=<key>`."""
    return _served(_files()["index.html"])


def panel_asset(_application: Application, request: Request) -> Response:
    """One of the panel's scripts, style sheets and images."""
    name = request.path_parameters["name"]
    if name == "index.html" or name not in _files():
        raise NotFoundError("The panel has no such file.")
    return _served(_files()[name])


ENDPOINTS = {"panel": Endpoint(panel, "text/html"), "panel_asset": Endpoint(panel_asset, "*/*")}
