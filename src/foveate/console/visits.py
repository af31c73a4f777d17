"""`/api/visits`: the stored visits, newest first, a page at a time."""

import asyncio
import re
from datetime import datetime

from aiohttp import web
from msgspec.structs import replace

from foveate import paths
from foveate.clips.links import clip_url, picture_url
from foveate.console.api import query_number, reply
from foveate.errors import UsageError
from foveate.visits.ids import start_ms_of
from foveate.visits.search import StoredVisit, VisitFilter, VisitSearch

PAGE, MAX_PAGE = 100, 1000
_PARAMETERS = ("since", "until", "camera", "zone", "limit", "before", "signed")


class VisitRoutes:
    def __init__(self, token: str | None) -> None:
        """On request, the addresses of pictures and clips are signed with `token`."""
        self._token = token
        self._search = VisitSearch(paths.state_dir())

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/visits", self._list), web.get("/api/visits/{visit}", self._one)]

    async def _list(self, request: web.Request) -> web.Response:
        query = request.query
        for name in query.keys() - _PARAMETERS:
            raise UsageError(f"there is no parameter {name[:40]!r}. Choose from {', '.join(_PARAMETERS)}.")
        times = {f"{name}_ms": _time_ms(name, query[name]) for name in ("since", "until") if query.get(name)}
        wanted = VisitFilter(**times, camera=query.get("camera") or None, zone=query.get("zone") or None)
        if wanted.until_ms < wanted.since_ms:
            raise UsageError("`until` comes before `since`.")
        limit, before = query_number(request, "limit", PAGE, MAX_PAGE), query.get("before")
        try:
            if before:
                start_ms_of(before)
        except ValueError:
            raise UsageError("`before` must be the id of a visit: the last of the page before.") from None
        token = self._signing_token(request)
        found = await asyncio.to_thread(self._search.page, wanted, limit + 1, before, newest_first=True)
        response = reply([_linked(visit, token) for visit in found[:limit]])
        response.headers["X-Total-Count"] = str(await asyncio.to_thread(self._search.count, wanted))
        if len(found) > limit:
            following = request.rel_url.update_query(before=found[limit - 1].id)
            response.headers["Link"] = f'<{following}>; rel="next"'
        return response

    async def _one(self, request: web.Request) -> web.Response:
        if visit := await asyncio.to_thread(self._search.by_id, request.match_info["visit"]):
            return reply(_linked(visit, self._signing_token(request)))
        raise web.HTTPNotFound(text="there is no such visit. It may be past `visits.max_days`.")

    def _signing_token(self, request: web.Request) -> str | None:
        """Lists get saved and passed on, so one holds keys only if it was asked to."""
        if (signed := request.query.get("signed", "0")) not in ("0", "1"):
            raise UsageError("`signed` must be 0 or 1.")
        return self._token if signed == "1" else None


def _linked(visit: StoredVisit, token: str | None) -> StoredVisit:
    return replace(
        visit,
        picture=visit.picture and picture_url(visit.camera, visit.id, token),
        clip=visit.clip and clip_url(visit.camera, visit.id, token),
        more_clips=[clip_url(visit.camera, visit.id, token, n + 2) for n in range(len(visit.more_clips))],
    )


def _time_ms(name: str, text: str) -> int:
    if re.fullmatch(r"[0-9]{9,11}(\.[0-9]{1,9})?|0", text):
        return round(float(text) * 1000)
    try:
        # In an address, the + of an offset that was not encoded has become a space.
        moment = datetime.fromisoformat(re.sub(r"(?<=:\d\d)([.\d]*) (?=\d\d:?\d\d$)", r"\1+", text[:50]))
        return round(moment.timestamp() * 1000)
    except (ValueError, OverflowError):
        raise UsageError(
            f"`{name}` must be a time such as 2026-05-30T14:00:00+02:00, or seconds since 1970."
        ) from None
