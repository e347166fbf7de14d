"""Who may reach the page: this machine or a named proxy, and only whoever has its address."""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ladder.base import BadInput

_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_TICKET_SECONDS = 120
_SOCKETS = Path("/proc/net/tcp")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


class Proxy:
    """The address at which a trusted proxy shows this server, as a browser spells it."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            port, default = parts.port, _DEFAULT_PORTS[parts.scheme]
            is_plain = parts.hostname and not (parts.query or parts.fragment or parts.username)
        except (ValueError, KeyError):
            is_plain = False
        if not is_plain:
            raise BadInput(
                f"{url!r} is no address of a proxy. Give one such as "
                "--proxy-url 'https://hub.example.org/user/me/proxy/{port}/'."
            )
        self.host = parts.netloc.lower().removesuffix(f":{default}" if port else "")
        self.origin = f"{parts.scheme}://{self.host}"
        self.path = parts.path.rstrip("/")


class Guard:
    """Passes on to an app the requests that have the token, from an address that is ours.

    Any port of this machine will do, as a tunnel has its own. A name that was rebound to us will
    not.
    """

    def __init__(self, app: ASGIApp, token: str, proxy: Proxy | None = None) -> None:
        self._app, self._token, self._proxy = app, token, proxy
        self._ticket, self._ticket_expires = "", 0.0

    def new_ticket(self) -> str:
        """Return a secret that leads to the page once, and soon.

        Other users can read a browser's arguments, so it is given this in place of the token.
        """
        self._ticket = secrets.token_urlsafe(24)
        self._ticket_expires = time.monotonic() + _TICKET_SECONDS
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # Some proxies remove their own part of the path, and others pass it on.
        prefix = unquote(self._proxy.path) if self._proxy else ""
        path = scope["path"]
        path = path.removeprefix(prefix) if path.startswith(f"{prefix}/") else path
        await self._answerer(scope, path)({**scope, "path": path}, receive, with_headers)

    def _answerer(self, scope: Scope, path: str) -> ASGIApp:
        secret, slash, _ = path[1:].partition("/")
        if self._is_our_address(Headers(scope=scope)):
            has_token = _are_equal(secret, self._token)
            if has_token and slash:
                return self._app
            if has_token or (not slash and self._takes_ticket(secret, scope)):
                return RedirectResponse(f"./{self._token}/")
        return PlainTextResponse("Open the address that `ladder label` printed.", 403)

    def _is_our_address(self, headers: Headers) -> bool:
        host, origin = headers.get("host", ""), headers.get("origin")
        is_local = host in _HOSTS or host.rpartition(":")[0] in _HOSTS
        if is_local and origin in (None, f"http://{host}"):
            return True
        proxy = self._proxy
        return bool(proxy and (is_local or host == proxy.host) and origin in (None, proxy.origin))

    def _takes_ticket(self, secret: str, scope: Scope) -> bool:
        is_valid = time.monotonic() < self._ticket_expires and _are_equal(secret, self._ticket)
        if not is_valid or _is_another_users(scope["client"][1], scope["server"][1]):
            return False
        self._ticket_expires = 0.0
        return True


def _are_equal(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _is_another_users(client_port: int, server_port: int) -> bool:
    """Return whether Linux says that a connection is another user's. WSL's own relay is root's."""
    with suppress(OSError):
        for line in _SOCKETS.read_text().splitlines()[1:]:
            _, local, remote, _, _, _, _, user, *_ = line.split()
            if local.endswith(f":{client_port:04X}") and remote.endswith(f":{server_port:04X}"):
                return int(user) not in (0, os.getuid())
    return False
