"""Serves each visit's picture and clip, and converts a clip that browsers could not play."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

from aiohttp import web

from foveate.clips.files import COPY_MARK, VISIT_ID, clips_of, picture_of
from foveate.clips.header import plays_in_browsers
from foveate.console.downloads import run_program
from foveate.errors import FoveateError, UsageError

STRETCH_S = 120
"""One request converts this much of a clip."""
MAX_WAITING = 4
MAX_COPIES = 8
"""For each camera. They count towards its cap, and go no later than their clips."""
_TIMEOUT_S = 300.0
_FRESH_S = 10.0
"""The copy of a clip that is still growing is used for this long."""
_COPY_NAMES = f"*{COPY_MARK}*.mp4"


class VisitMedia:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._converting = asyncio.Lock()
        self._waiting = 0

    def routes(self) -> list[web.RouteDef]:
        visit = f"/api/cameras/{{camera:{VISIT_ID}}}/visits/{{visit:{VISIT_ID}}}"
        return [
            web.get(f"{visit}/picture.jpg", self._picture),
            web.get(f"{visit}/clip.mp4", self._clip),
            web.get(f"{visit}/clip.{{part:[1-9][0-9]{{0,5}}}}.mp4", self._clip),
        ]

    async def _picture(self, request: web.Request) -> web.StreamResponse:
        match = request.match_info
        if not (
            path := await asyncio.to_thread(picture_of, self._state_dir, match["camera"], match["visit"])
        ):
            raise _missing("picture")
        return web.FileResponse(path, headers={"Content-Type": "image/jpeg"})

    async def _clip(self, request: web.Request) -> web.StreamResponse:
        match = request.match_info
        parts = await asyncio.to_thread(clips_of, self._state_dir, match["camera"], match["visit"])
        if (part := int(match.get("part", 1))) > len(parts):
            raise _missing("clip")
        path = parts[part - 1]
        try:
            if "original" not in request.query and not await asyncio.to_thread(plays_in_browsers, path):
                seeking = not request.headers.get("Range", "bytes=0-").startswith("bytes=0-")
                path = await self._copy_of(path, _start_s(request), seeking)
        except FileNotFoundError:  # A cap has just deleted it.
            raise _missing("clip") from None
        except OSError as error:
            raise FoveateError(f"the clip cannot be read: {error.strerror}.") from None
        return web.FileResponse(path, headers={"Content-Type": "video/mp4"})

    async def _copy_of(self, clip: Path, from_s: int, seeking: bool) -> Path:
        """A player that is `seeking` must get the same bytes as before, even if the clip has grown."""
        copy = clip.with_suffix(f"{COPY_MARK}{from_s}.mp4")
        if await asyncio.to_thread(_is_usable, copy, clip, seeking):
            return copy
        if self._waiting >= MAX_WAITING:
            raise web.HTTPTooManyRequests(text="other clips are being converted. Try again shortly.")
        self._waiting += 1
        try:
            async with self._converting:
                if not await asyncio.to_thread(_is_usable, copy, clip, seeking):
                    await _convert(clip, copy, from_s)
        finally:
            self._waiting -= 1
        return copy


async def _convert(clip: Path, copy: Path, from_s: int) -> None:
    # The draft's name matches the caps' pattern, so one that a kill leaves behind is deleted in its turn.
    draft = copy.with_suffix(".draft.mp4")
    source = await asyncio.to_thread(clip.stat)
    arguments = map(str, (clip, draft, from_s, STRETCH_S))
    try:
        await run_program(["foveate.clips.convert", *arguments], _TIMEOUT_S, "Fetch it with `?original`.")
        await asyncio.to_thread(_keep, draft, copy, source.st_mtime_ns)
    finally:
        await asyncio.to_thread(draft.unlink, missing_ok=True)


def _keep(draft: Path, copy: Path, modified_ns: int) -> None:
    """The copy takes its clip's time, which tells whether it is current and when the caps delete it."""
    os.utime(draft, ns=(modified_ns, modified_ns))
    draft.replace(copy)
    with suppress(FileNotFoundError):
        copies = sorted(
            copy.parent.glob(_COPY_NAMES), key=lambda path: (path == copy, path.stat().st_ctime_ns)
        )
        for old in copies[:-MAX_COPIES]:
            old.unlink()


def _is_usable(copy: Path, clip: Path, seeking: bool) -> bool:
    try:
        status = copy.stat()
    except FileNotFoundError:
        return False
    return (
        seeking or status.st_mtime_ns == clip.stat().st_mtime_ns or time.time() - status.st_ctime < _FRESH_S
    )


def _start_s(request: web.Request) -> int:
    text = request.query.get("from", "0")
    if not (text.isdecimal() and len(text) < 6):
        raise UsageError("`from` must be a whole number of seconds.")
    return int(text)


def _missing(what: str) -> web.HTTPNotFound:
    return web.HTTPNotFound(text=f"that visit has no {what}: none was saved, or it has been deleted since.")
