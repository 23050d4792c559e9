"""The routes, and the socket that serves them."""

import asyncio
import errno
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from dlsm_live.errors import DlsmError, UsageError
from dlsm_live.hub.clips import Clips
from dlsm_live.hub.metrics import Metrics
from dlsm_live.hub.settings import Address, Settings, read_password
from dlsm_live.hub.web.guard import Guard
from dlsm_live.hub.web.live import Live
from dlsm_live.hub.web.past import Past
from dlsm_live.hub.web.review import Review

_STATIC = Path(__file__).with_name("static")


def make_app(settings: Settings, live: Live, metrics: Metrics) -> web.Application:
    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def scrape(_: web.Request) -> web.Response:
        text = await asyncio.to_thread(metrics.text)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    past = Past(settings.history_path)
    review = Review(settings.history_path, Clips(Path(settings.clips)) if settings.clips else None)
    app = web.Application(middlewares=[_errors_as_text], client_max_size=4096)
    names = [*settings.host_names, settings.http_address.host]
    Guard(read_password(settings.password_file), names).protect(app)
    app.add_routes(
        [
            web.get("/", page),
            web.static("/static", _STATIC),
            web.get("/metrics", scrape),
            web.get("/api/live", live.stream, allow_head=False),
            web.get("/api/day", past.day),
            web.get("/api/{kind:events|daily}.csv", past.csv, allow_head=False),
            web.get("/api/clips", review.listing),
            web.get("/api/clips/{name:[^/]+}", review.sound),
            web.put("/api/clips/{name:[^/]+}/mark", review.mark),
        ]
    )
    return app


@asynccontextmanager
async def serving(app: web.Application, address: Address) -> AsyncIterator[Address]:
    """Gives the address, with a port of 0 filled in."""
    # A browser that tries HTTPS first would otherwise leave a traceback in the log.
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *address).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            if error.errno == errno.EADDRINUSE:
                cause = "it is in use, perhaps by another hub"
            raise DlsmError(f"cannot serve on {address}: {cause}; give another --http") from None
        yield address._replace(port=runner.addresses[0][1])
    finally:
        await runner.cleanup()


@web.middleware
async def _errors_as_text(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (UsageError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except DlsmError as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None
    except OSError as error:
        raise web.HTTPServiceUnavailable(text=f"{error.strerror}: {error.filename}") from None


def _is_our_fault(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
