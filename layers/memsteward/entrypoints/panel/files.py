"""Serving the panel: one page that holds its styles and icon, and one script that browsers keep."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from string import Template

from memsteward.application import Application
from memsteward.entrypoints.messages import NO_STORE, Endpoint, Request, Response
from memsteward.entrypoints.panel.bundle import bundled
from memsteward.errors import NotFoundError

_STATIC = Path(__file__).with_name("static")
_STYLES = ("page.css", "parts.css", "controls.css", "overlays.css")
_SUFFIXES = (".css", ".js", ".svg")
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "img-src data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy allowed, the browser refuses every way of turning a string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_KEEP = {"Cache-Control": "public, max-age=31536000, immutable"}


@cache
def _files() -> dict[str, str]:
    return {path.name: path.read_text("utf-8") for path in _STATIC.iterdir() if path.suffix in _SUFFIXES}


@cache
def _script() -> tuple[str, str]:
    """Its name holds its hash, so a browser may keep it for good and still never runs another release's."""
    text = bundled({name: source for name, source in _files().items() if name.endswith(".js")})
    return f"panel-{hashlib.sha256(text.encode()).hexdigest()[:16]}.js", text


def _served(media_type: str, text: str, headers: dict[str, str]) -> Response:
    return Response(200, {"Content-Type": f"{media_type}; charset=utf-8", **_HEADERS, **headers}, text.encode())


@cache
def _page() -> Response:
    styles, icon = "".join(_files()[name] for name in _STYLES), base64.b64encode(_files()["icon.svg"].encode()).decode()
    template = Template((_STATIC / "index.html").read_text("utf-8"))
    page = template.substitute(styles=styles, icon=f"data:image/svg+xml;base64,{icon}", script=_script()[0])
    own_styles = f"style-src 'sha256-{base64.b64encode(hashlib.sha256(styles.encode()).digest()).decode()}'"
    return _served("text/html", page, {"Content-Security-Policy": "; ".join([*_POLICY, own_styles]), **NO_STORE})


def panel(_application: Application, _request: Request) -> Response:
    """The panel's page. Open it as `/panel#token=<key>`.

    The fragment is not sent to the server, and the key moves to the tab's `sessionStorage`. Signing out revokes it and
    those of the panel's other tabs, but a key that never expires only after a warning. The page's content security
    policy forbids other origins, framing and parsing strings as markup.

    An action on something that has changed since it was shown is refused, and the change appears. A request whose
    answer is lost is repeated under its idempotency key, and after three tries the section is read again. Signing out,
    expiry or another link drops all work under way.

    An edit keeps a memory's kind, metadata, lifetime and sources, and its `source` becomes `user_explicit`. Reading a
    note does not renew it. A search inside conversations reads each one, four at a time.
    """
    return _page()


def panel_asset(_application: Application, request: Request) -> Response:
    """The panel's script."""
    name, script = _script()
    if request.path_parameters["name"] != name:
        raise NotFoundError("The panel has no such file.")
    return _served("text/javascript", script, _KEEP)


ENDPOINTS = {"panel": Endpoint(panel, "text/html"), "panel_asset": Endpoint(panel_asset, "text/javascript")}
