"""What the visits screen needs beyond the list: the visits as CSV, and the pieces in which a clip plays."""

import asyncio
import tempfile
from math import ceil
from pathlib import Path

from aiohttp import web

from foveate.clips.files import clips_of
from foveate.clips.header import plays_in_browsers
from foveate.console.api import reply
from foveate.console.downloads import TIMEOUT_S, run_program
from foveate.console.visit_media import STRETCH_S
from foveate.errors import FoveateError, UsageError
from foveate.visits.search import VisitSearch

_OPTIONS = ("since", "until", "camera", "zone")
_SHORTEST_STRETCH_S = 0.5
"""A shorter rest of a clip may hold no picture."""


class VisitExports:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._exporting = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/visits.csv", self._table, allow_head=False),
            web.get("/api/visits/{visit}/playlist", self._playlist),
        ]

    async def _table(self, request: web.Request) -> web.Response:
        """The CLI makes it, so the two agree, and the memory goes with its process."""
        for name, value in request.query.items():
            if name not in _OPTIONS:
                raise UsageError(f"there is no parameter {name[:40]!r}. Choose from {', '.join(_OPTIONS)}.")
            if "\0" in value:
                raise UsageError(f"`{name}` cannot hold a null character.")
        if self._exporting.locked():
            raise web.HTTPTooManyRequests(text="another table is being made. Try again when it is done.")
        options = [f"--{name}={value}" for name, value in request.query.items() if value]
        async with self._exporting:
            with tempfile.NamedTemporaryFile(prefix="foveate-visits-") as table:
                command = ["foveate", "visits", "--csv", *options]
                await run_program(command, TIMEOUT_S, "Ask for a shorter time.", table)
                file = Path(table.name).open("rb")  # noqa: SIM115 - The response closes it.
        headers = {"Content-Disposition": 'attachment; filename="visits.csv"'}
        return web.Response(body=file, content_type="text/csv", charset="utf-8", headers=headers)

    async def _playlist(self, request: web.Request) -> web.Response:
        return reply(await asyncio.to_thread(self._pieces, request.match_info["visit"]))

    def _pieces(self, visit_id: str) -> list[dict[str, int]]:
        """One for each part that browsers play, and one for each stretch of a part that is converted."""
        if not (visit := VisitSearch(self._state_dir).by_id(visit_id)):
            raise web.HTTPNotFound(text="there is no such visit. It may be past `visits.max_days`.")
        pieces = []
        for part, clip in enumerate(clips_of(self._state_dir, visit.camera, visit.id), 1):
            try:
                converted = not plays_in_browsers(clip)
            except OSError as error:
                raise FoveateError(f"the clip cannot be read: {error.strerror}.") from None
            count = ceil((_seconds_of(clip) - _SHORTEST_STRETCH_S) / STRETCH_S) if converted else 1
            pieces += [
                {"part": part, "from_s": n * STRETCH_S, "converted": converted} for n in range(max(count, 1))
            ]
        return pieces


def _seconds_of(clip: Path) -> float:
    """0 for a damaged file, whose conversion will say what is wrong."""
    import av  # Most boxes have no clip to convert.

    try:
        with av.open(f"file:{clip}", format="mp4") as container:
            return (container.duration or 0) / av.time_base
    except av.FFmpegError:
        return 0.0
