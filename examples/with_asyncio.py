"""Print the events of several daemons: python with_asyncio.py [ENDPOINT...]"""

import asyncio
import sys

from dlsm_live import Event, Subscriber


async def main(endpoints: list[str]) -> None:
    async with Subscriber(endpoints, topics=["event"]) as stream:
        async for message in stream:
            if isinstance(message, Event):
                print(f"{message.source!r}: {message.label!r} {message.state}s", flush=True)


asyncio.run(main(sys.argv[1:] or ["tcp://127.0.0.1:5757"]))
