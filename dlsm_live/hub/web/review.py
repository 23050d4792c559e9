"""What the Review view asks for: clips to play, and marking them."""

import asyncio
import math
import shlex
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web

from dlsm_live.hub.clips import Clips
from dlsm_live.hub.history import days
from dlsm_live.hub.history.reading import read_history
from dlsm_live.model.labels import OTHER

_LISTED_CLIPS = 20


class _Page(msgspec.Struct):
    marked: bool = False
    before: float = math.inf


class _Mark(msgspec.Struct):
    label: str | None


class Review:
    def __init__(self, history: Path, clips: Clips | None) -> None:
        self._history, self._clips = history, clips

    async def listing(self, request: web.Request) -> web.Response:
        if not self._clips:
            return web.json_response(None)
        page = msgspec.convert(dict(request.query), _Page, strict=False)
        return web.json_response(await asyncio.to_thread(self._listing, self._clips, page))

    async def sound(self, request: web.Request) -> web.StreamResponse:
        _, clip = await self._find(request)
        return web.FileResponse(clip, headers={"Content-Type": "audio/wav"})

    async def mark(self, request: web.Request) -> web.Response:
        clips, clip = await self._find(request)
        label = msgspec.json.decode(await request.read(), type=_Mark).label
        if label is None and clip.parent != clips.folder and "forget" not in request.query:
            raise web.HTTPConflict(text="This is the last copy: the daemon has deleted its own.")
        return web.json_response({"label": await asyncio.to_thread(clips.mark, clip, label)})

    async def _find(self, request: web.Request) -> tuple[Clips, Path]:
        clips = self._clips
        if clips and (clip := await asyncio.to_thread(clips.find, request.match_info["name"])):
            return clips, clip
        raise web.HTTPNotFound(text="This clip is gone. The daemon deletes old ones for room.")

    def _listing(self, clips: Clips, page: _Page) -> dict[str, Any]:
        marks = clips.marks()
        names = marks.keys() if page.marked else set(clips.names()) - marks.keys()
        with read_history(self._history) as history:
            events = history.with_clips(names, page.before, _LISTED_CLIPS + 1)
            sources = {source.name: source for source in history.sources()}
        listed = list(events.items())[:_LISTED_CLIPS]
        shown = [sources[name] for name in {event.source: None for _, event in listed}]
        models = (source.model for source in (*shown, *sources.values()) if source.model)
        train = ["dlsm-live", "train", str(clips.marked), "--extend", next(models, "default")]
        return {
            "clips": [
                event._asdict()
                | {"name": name, "mark": marks.get(name)}
                | {"when": f"{days.local(event.start):%a %-d %b, %H:%M:%S}"}
                for name, event in listed
            ],
            "more": len(events) > _LISTED_CLIPS,
            "labels": [(source.name, source.labels) for source in shown],
            "taught": sorted(set(marks.values()) - {OTHER}),
            "marked": len(marks),
            "folder": str(clips.folder),
            "command": shlex.join([*train, "-o", "reviewed.npz"]),
        }
