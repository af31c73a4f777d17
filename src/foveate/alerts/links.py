"""Completes an alert's visit just before it is sent: its latest state, and links to its picture and clip."""

import socket
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from foveate.clips.files import clips_of, picture_of
from foveate.clips.links import clip_url, picture_url
from foveate.console.settings import ConsoleSettings
from foveate.console.tokens import token_for
from foveate.errors import FoveateError
from foveate.visits.search import StoredVisit, VisitSearch

_FILES_S, _POLL_S = 1.5, 0.05

_token = lru_cache(maxsize=1)(token_for)


def console_url(console: ConsoleSettings, listening_at: str) -> str:
    """A console on all addresses reports loopback, which no other machine could use."""
    if console.address.is_unspecified:
        return f"http://{socket.gethostname()}:{urlsplit(listening_at).port}"
    return listening_at


def await_files(visit: StoredVisit, state_dir: Path, *, picture: bool, clip: bool) -> None:
    """Those of a visit that has just begun are still being written."""
    deadline_s, place = time.monotonic() + _FILES_S, (state_dir, visit.camera, visit.id)
    while time.monotonic() < deadline_s and (
        (picture and not picture_of(*place)) or (clip and not clips_of(*place))
    ):
        time.sleep(_POLL_S)


def latest(visit: StoredVisit, state_dir: Path) -> StoredVisit:
    """The bus has a visit's path and times only at its two ends. The store renews them every second."""
    with suppress(FoveateError):
        if visit.open and (stored := VisitSearch(state_dir).by_id(visit.id)):
            return replace(stored, zones=visit.zones | stored.zones, picture=None, clip=None, more_clips=[])
    return visit


def linked(visit: StoredVisit, state_dir: Path, console: ConsoleSettings, url: str) -> StoredVisit:
    try:
        token = _token(console, state_dir)
    except FoveateError:  # The console reports it.
        return visit
    url, camera = url.strip().rstrip("/"), visit.camera
    parts = range(1, len(clips_of(state_dir, camera, visit.id)) + 1)
    clips = [url + clip_url(camera, visit.id, token, part) for part in parts]
    picture = url + picture_url(camera, visit.id, token) if picture_of(state_dir, camera, visit.id) else None
    return replace(visit, picture=picture, clip=next(iter(clips), None), more_clips=clips[1:])
