"""Start Streamlit with settings that no config file or variable of the user's can loosen."""

import ipaddress
import os
import socket
import sys
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from core.errors import HardsightError
from core.records import flattened
from core.studies.store import open_study
from dashboard import sharing

HERE = Path(__file__).resolve().parent


def serve(host: str, port: int | None, share: list[str], headless: bool = False) -> None:
    """Serve until interrupted. Opens a browser where there is a display, unless `headless`."""
    local = is_loopback(host)
    if not local and not share:
        raise HardsightError(
            f"The dashboard has no login, so it is not served on {host} in full. "
            "Add --share STUDY to let visitors browse and attack the studies that you name."
        )
    for name in share:
        open_study(name)
    os.environ[sharing.VARIABLE] = "/".join(share)

    import streamlit as st
    from starlette.middleware import Middleware
    from streamlit.web.server.server_util import get_url

    opens_browser = not headless and _has_display()

    @asynccontextmanager
    async def announce(_: object) -> AsyncIterator[None]:
        url = get_url(url_host(host))  # by now the port is bound, and may be the next free one
        print(f"Hardsight is at {url} (Ctrl-C stops it)", flush=True)
        if opens_browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        yield

    config = {
        **settings(),
        "server.address": host,
        # Otherwise Streamlit updates its coding-agent files in the user's home, and offers them.
        "server.headless": True,
        # Given no address, Streamlit would ask a server on the internet for ours.
        "browser.serverAddress": url_host(host),
    }
    if port:
        config["server.port"] = port
    gate = Middleware(Gate, local=local)
    st.App(HERE / "app.py", lifespan=announce, middleware=[gate]).run(config=config)


def url_host(host: str) -> str:
    """How a URL names the machine that listens on `host`."""
    if host in ("0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host


def _has_display() -> bool:
    """Whether a window can open, and Streamlit's usual variable does not ask for none."""
    if os.environ.get("STREAMLIT_SERVER_HEADLESS", "").lower() in ("1", "true"):
        return False
    if sys.platform in ("win32", "darwin"):
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


class Gate:
    """Refuses what a page on another site could send: a foreign Origin, or on loopback a foreign
    Host, which is how a name pointed at 127.0.0.1 would reach us. When shared, refuses uploads."""

    def __init__(self, app: ASGIApp, local: bool) -> None:
        self.app = app
        self.local = local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._allows(scope):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse("Refused.", 403)(scope, receive, send)

    def _allows(self, scope: Scope) -> bool:
        # Streamlit takes an upload from any session, whether or not a page asks for one.
        if sharing.is_shared() and scope.get("method", "GET") not in ("GET", "HEAD"):
            return False
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        origin = headers.get("origin")
        try:
            if self.local and not is_loopback(urlsplit(f"//{host}").hostname or ""):
                return False
            return origin is None or urlsplit(origin).netloc == host
        except ValueError:
            return False


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def settings() -> dict[str, Any]:
    """Our config.toml, from the package or the checkout, by dotted option name."""
    folder = HERE if (HERE / ".streamlit").is_dir() else HERE.parent
    text = (folder / ".streamlit" / "config.toml").read_text(encoding="utf-8")
    return dict(flattened(tomllib.loads(text)))
