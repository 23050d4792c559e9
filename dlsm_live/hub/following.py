"""Carries messages from the daemons to the account: at once if few, and in turns if many."""

import asyncio
import time
from contextlib import suppress

from dlsm_live.hub.account import Account
from dlsm_live.hub.source import log
from dlsm_live.stream.messages import Message, Snapshot
from dlsm_live.stream.subscriber import Subscriber

_TURN_MESSAGES = 20
_BEHIND_TURNS = 50
_MANY_SOURCES = 80
_GATHER_SECONDS = 0.002  # Waking costs ten times as much as a message.


async def follow(account: Account, stream: Subscriber) -> None:
    """A hub that has fallen behind skips snapshots, so that events stay on time."""
    full_turns, has_warned = 0, False

    def take(message: Message) -> None:
        if full_turns < _BEHIND_TURNS or not isinstance(message, Snapshot):
            account.add(stream.last_endpoint, message, time.monotonic())

    while True:
        taken = 0
        with suppress(TimeoutError):
            while taken < _TURN_MESSAGES:
                take(stream.receive(0))
                taken += 1
        full_turns = full_turns + 1 if taken == _TURN_MESSAGES else 0
        if full_turns == _BEHIND_TURNS and not has_warned:
            has_warned = True
            log.warning("the hub is behind; it skips snapshots whenever that is so")
        if full_turns:
            await asyncio.sleep(0)  # The outputs have their turn.
        elif taken and len(account.sources) >= _MANY_SOURCES:
            await asyncio.sleep(_GATHER_SECONDS)
        else:
            take(await stream.receive_async())
