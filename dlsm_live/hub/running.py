"""The hub's life: one loop that feeds the account, from its start until a signal."""

import asyncio
import gc
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dlsm_live.errors import DlsmError
from dlsm_live.hub.account import Account
from dlsm_live.hub.following import follow
from dlsm_live.hub.history.reading import read_history
from dlsm_live.hub.history.recorder import Recorder
from dlsm_live.hub.metrics import Metrics
from dlsm_live.hub.settings import SERVING, Settings
from dlsm_live.hub.source import Output, log
from dlsm_live.hub.web.live import Live
from dlsm_live.hub.web.server import make_app, serving
from dlsm_live.service.notify import Notifier
from dlsm_live.stream.connection import troubles
from dlsm_live.stream.subscriber import Subscriber
lazy from dlsm_live.hub.mqtt import Mqtt
lazy from dlsm_live.hub.osc import Osc

_TOPICS = ("snapshot", "event", "status")
_TICK_SECONDS = 0.1
_GRACE_SECONDS = 1.5  # For running daemons to be heard, before the rest are shown as away.
_REMEMBERED_SECONDS = 7 * 86_400


def run_hub(settings: Settings) -> None:
    sys.setswitchinterval(0.0005)  # The longest that a busy thread keeps the loop waiting.
    asyncio.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    stop, notifier, account = asyncio.Event(), Notifier(), Account()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As in nohup.
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    keys, secret = settings.server_keys, settings.secret_key
    with Subscriber(settings.endpoints, _TOPICS, server_key=keys, secret_key=secret) as stream:
        live, metrics = Live(account, lambda: stream.connections), Metrics(account)
        forwarders: list[Output] = [Osc(settings.osc_address)] if settings.osc_address else []
        forwarders += [Mqtt(settings)] if settings.mqtt else []
        async with serving(make_app(settings, live, metrics), settings.http_address) as address:
            # The history comes first: whatever anyone has been told of is safe from a kill.
            account.outputs += [Recorder(settings.history_path), *forwarders, live, metrics]
            jobs = [
                *(output.run() for output in account.outputs),
                follow(account, stream),
                _recall(account, settings.history_path),
                _expire(account),
                _report(account, stream, notifier),
            ]
            gc.freeze()  # Going through the libraries' objects would delay an event.
            log.info("%shttp://%s/", SERVING, address)
            notifier.ready()
            try:
                async with asyncio.TaskGroup() as group:
                    tasks = [group.create_task(job) for job in jobs]
                    await stop.wait()
                    for task in tasks:
                        task.cancel()
            finally:
                notifier.stopping()
                account.close()
                await asyncio.gather(*(output.close() for output in account.outputs))


async def _recall(account: Account, path: Path) -> None:
    def known() -> Mapping[str, list[str]]:
        since = time.time() - _REMEMBERED_SECONDS
        with read_history(path) as history:
            return {each.name: each.labels for each in history.sources() if each.heard > since}

    await asyncio.sleep(_GRACE_SECONDS)
    with suppress(DlsmError, OSError):  # The recorder reports what is wrong with the history.
        account.recall(await asyncio.to_thread(known))


async def _expire(account: Account) -> None:
    while True:
        before = time.monotonic()
        await asyncio.sleep(_TICK_SECONDS)
        account.expire(before)  # If it was we who slept, the daemons' messages are still unread.


async def _report(account: Account, stream: Subscriber, notifier: Notifier) -> None:
    logged: set[str] = set()
    while True:
        # At boot the hub is often there before its daemons, which is no fault.
        reached = {name: state for name, state in stream.connections.items() if state != "waiting"}
        for words in troubles(reached):
            if words not in logged:
                logged.add(words)
                log.warning("%s", words)
        heard = sum(source.state != "away" for source in account.sources.values())
        problems = [output.problem for output in account.outputs if output.problem]
        notifier.alive("; ".join([f"hearing {heard} of {len(account.sources)} sources", *problems]))
        await asyncio.sleep(1.0)
