"""Who may ask: the right host name, no other site's page, and the password."""

import base64
import hmac
import socket
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from dlsm_live.hub.settings import is_loopback

_GUESSES, _GUESS_SECONDS = 10, 60.0
_MOST_GUESSERS = 1000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


class Guard:
    def __init__(self, password: str | None, names: Iterable[str]) -> None:
        self._password = password
        machine = socket.gethostname().lower()
        self._names = {*names, machine, f"{machine}.local"} if password else set()
        self._wrong_guesses: dict[str | None, deque[float]] = {}

    def protect(self, app: web.Application) -> None:
        @web.middleware
        async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
            self._check_host(request)
            _check_site(request)
            self._check_password(request)
            return await handler(request)

        async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(_HEADERS)

        app.middlewares.append(check)
        app.on_response_prepare.append(add_headers)

    def _check_host(self, request: web.Request) -> None:
        """Any site can point a name of its own at this machine."""
        host = ""
        with suppress(ValueError):
            host = URL.build(authority=request.headers.get("Host", "")).raw_host or ""
        ours = request.get_extra_info("sockname", [None])[0]
        if not (is_loopback(host) or host == ours or host in self._names):
            raise web.HTTPForbidden(text="The hub does not go by this name. Give it --host NAME.")

    def _check_password(self, request: web.Request) -> None:
        if self._password is None:
            if "X-Forwarded-For" in request.headers or "Forwarded" in request.headers:
                raise web.HTTPForbidden(text="Behind a proxy the hub needs --password-file.")
            return
        wrong = self._wrong_guesses.get(request.remote) or deque[float](maxlen=_GUESSES)
        if len(wrong) == _GUESSES and time.monotonic() - wrong[0] < _GUESS_SECONDS:
            raise web.HTTPTooManyRequests(text="Too many wrong passwords. Wait a minute.")
        if "Authorization" in request.headers:
            if hmac.compare_digest(_given_password(request), self._password.encode()):
                return
            wrong.append(time.monotonic())
            self._wrong_guesses[request.remote] = wrong
            if len(self._wrong_guesses) > _MOST_GUESSERS:
                del self._wrong_guesses[next(iter(self._wrong_guesses))]
        raise web.HTTPUnauthorized(
            text="Give the hub's password, with any user name.",
            headers={"WWW-Authenticate": 'Basic realm="dlsm-live", charset="UTF-8"'},
        )


def _given_password(request: web.Request) -> bytes:
    try:
        pair = base64.b64decode(request.headers["Authorization"].partition(" ")[2])
    except ValueError:
        return b""
    return pair.partition(b":")[2]


def _check_site(request: web.Request) -> None:
    """Over plain HTTP on a network, browsers send no Sec-Fetch headers, and a GET no Origin."""
    headers = request.headers
    sender = headers.get("Origin") or headers.get("Referer")
    is_ours = sender is None or sender.split("/")[2:3] == [request.host]
    is_ours &= headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
    is_link = headers.get("Sec-Fetch-Dest", "document") == "document" and "Origin" not in headers
    if not (is_ours or (is_link and (request.method, request.path) == ("GET", "/"))):
        raise web.HTTPForbidden(text="Other sites may not use the hub.")
