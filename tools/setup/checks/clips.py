"""For how long a camera's pictures and clips will really be kept."""

import os
import select
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

import av

from foveate import paths
from foveate.clips import files, retention
from foveate.clips.encoder import ClipEncoder
from foveate.clips.settings import ClipSettings
from foveate.clips.writer import MAX_OPEN, SHARE_NS
from foveate.config import Camera, Config
from foveate.errors import FoveateError
from foveate.tools.setup.checks.finding import Finding
from foveate.tools.setup.checks.source import SourceCheck
from foveate.video.feed import Feed
from foveate.video.files.playback import Playback
from foveate.video.live.stream import LiveStream
from foveate.visits.ids import start_ms_of
from foveate.visits.search import VisitFilter, VisitSearch

MIN_WATCH_S, MAX_WATCH_S = 2.0, 12.0
"""The bit rate is taken from one keyframe to another, which are at least the first apart."""
_DAY_S = 86_400
_PAST_S, _MIN_PAST_S = 7 * _DAY_S, 3600
_MAX_PAST_VISITS, _RECENT_CLIPS = 20_000, 20
_USUAL_PICTURE_BYTES = 25_000
_LEAVING_S = 3.0
"""About how long after the last sighting a visit is known to have ended."""


class _BitRate(NamedTuple):
    bytes_per_s: float
    keyframes_seen: bool = True


class _Traffic(NamedTuple):
    """A day's average."""

    visits: float
    clip_s: float


def check_clips(name: str, config: Config, source: SourceCheck) -> Iterator[Finding]:
    camera = config.cameras[name]
    if not (camera.pictures.save or camera.clips.save):
        return
    traffic = _traffic(name, camera.clips)
    if camera.pictures.save:
        yield _pictures(name, camera, traffic)
    if not camera.clips.save:
        return
    if any(zone.kind == "exclude" for zone in camera.zones):
        advice = "Use the camera's privacy masks for what must not be filmed."
        yield Finding(
            "privacy", "warning", f"clips show the whole picture, `exclude` zones included. {advice}"
        )
    rate = _measured(camera) if source.frame else _of_stored_clips(name)
    flowing = source.held and source.findings[0].state == "ok"  # Or each try may be a failed login.
    if rate is None and flowing and camera.source_address.kind != "device":
        rate = _measured(camera)
    if rate is None:
        yield Finding(
            "clips", "skipped", "the bit rate is unknown until the camera is free, or has made a clip."
        )
        return
    yield _clips(name, config, rate.bytes_per_s, traffic)
    if not rate.keyframes_seen:
        advice = "Set the camera to send one every 1 to 4 s, and turn its smart codec off."
        yield Finding("clips", "warning", f"keyframes are far apart, so clips start early or late. {advice}")


def _pictures(name: str, camera: Camera, traffic: _Traffic | None) -> Finding:
    settings = camera.pictures
    stored = retention.stored_files(files.pictures_folder(paths.state_dir(), name), files.PICTURE_NAMES)
    size = sum(file.size for file in stored) / len(stored) if stored else 0
    count = settings.max_mb * 1e6 / (size or _USUAL_PICTURE_BYTES)
    days = min(count / traffic.visits if traffic else inf, settings.max_age_days)
    return Finding(
        "pictures",
        "warning" if days < min(settings.max_age_days, 1) else "ok",
        f"`pictures.max_mb` holds about {float(f'{count:.2g}'):,.0f} pictures. "
        + (f"At {traffic.visits:,.0f} visits a day they last" if traffic else "They last at most")
        + f" {_spoken(days * _DAY_S)}.",
    )


def _clips(name: str, config: Config, bytes_per_s: float, traffic: _Traffic | None) -> Finding:
    settings = config.cameras[name].clips
    cap, on_disk = settings.max_mb * 1e6, _disk_share(config) * settings.max_mb * 1e6
    room, limit = min((cap, "`clips.max_mb`"), (on_disk, "the disk"), key=lambda pair: pair[0])
    video_s, age_s = room / bytes_per_s, settings.max_age_days * _DAY_S
    mbit_per_s, gb = (float(f"{value:.3g}") for value in (bytes_per_s * 8 / 1e6, room / 1e9))
    text = f"at {mbit_per_s:g} Mbit/s, {limit} holds {_spoken(video_s)} of clips ({gb:,g} GB)."
    if traffic:
        lasts_s = min(video_s / traffic.clip_s * _DAY_S, age_s)
        text += (
            f" At the recent {traffic.visits:,.0f} visits a day, or {_spoken(traffic.clip_s)} of clips, they"
            f" last {_spoken(lasts_s)}{', which is `clips.max_age_days`' * (lasts_s == age_s)}."
        )
    else:
        lasts_s = min(video_s * 24, age_s)
        text += f" With few past visits to go by: at an hour of clips a day, they last {_spoken(lasts_s)}."
    if lasts_s < age_s and (on_disk < cap or lasts_s < _DAY_S):
        fix = "Free some space" if on_disk < cap else "Raise `clips.max_mb`"
        return Finding("clips", "warning", f"{text} {fix}, or lower the camera's bit rate.")
    return Finding("clips", "ok", text)


def _disk_share(config: Config) -> float:
    """The share of all cameras' caps on clips for which the disk has room, beside what else may grow."""
    state_dir = paths.state_dir()
    there = next(path for path in (state_dir, *state_dir.parents) if os.path.exists(path))  # noqa: PTH110
    total, _, free = shutil.disk_usage(there)
    room, wanted = free - retention.reserve_bytes(total), 0.0
    if config.recording.enabled:
        room -= max(config.recording.max_mb * 1e6 - _bytes_in(state_dir / "recordings", "*.mcap"), 0)
    for name, camera in config.cameras.items():
        if camera.clips.save:
            room += _bytes_in(files.clips_folder(state_dir, name), files.CLIP_NAMES)
            wanted += camera.clips.max_mb * 1e6
    return max(room, 0) / wanted if total else inf


def _bytes_in(folder: Path, pattern: str) -> float:
    return sum(file.size for file in retention.stored_files(folder, pattern))


def _measured(camera: Camera) -> _BitRate | None:
    """Of what a clip would hold: the camera's packets or, for a raw source, our encoder's."""
    source = camera.source_address
    with suppress(FoveateError):
        feed: Feed = (
            Playback(source.location, camera.video, loop=True)
            if source.is_file
            else LiveStream(source, camera.video)
        )
        with closing(feed), closing(ClipEncoder(feed.packets)) as encoder:
            return _watch(feed, encoder)
    return None


def _watch(feed: Feed, encoder: ClipEncoder) -> _BitRate | None:
    feed.packets.keep(MAX_WATCH_S)
    deadline_s, first_ns, size, rate, wanted = time.monotonic() + MAX_WATCH_S, None, 0, None, 0
    while time.monotonic() < deadline_s:
        select.select(feed.filenos, [], [], feed.sleep_s())
        if (captured := feed.read()) and feed.stream and not feed.stream.kept:
            encoder.submit(captured.frame, captured.t_ns)
        for packet in feed.packets.read(wanted):
            first_ns = packet.arrival_ns if first_ns is None else first_ns
            if (seconds := (packet.arrival_ns - first_ns) / 1e9) >= MIN_WATCH_S:
                rate = _BitRate(size / seconds, keyframes_seen=packet.key)
                if packet.key:
                    return rate
            size, wanted = size + len(packet.data), packet.number + 1
    return rate


def _of_stored_clips(name: str) -> _BitRate | None:
    size = seconds = 0.0
    stored = retention.stored_files(files.clips_folder(paths.state_dir(), name), files.CLIP_NAMES)
    for file in sorted(file for file in stored if files.COPY_MARK not in file.path)[-_RECENT_CLIPS:]:
        with suppress(av.FFmpegError, OSError), av.open(f"file:{file.path}", format="mp4") as clip:
            size, seconds = size + (clip.size or 0), seconds + (clip.duration or 0) / av.time_base
    return _BitRate(size / seconds) if seconds else None


def _traffic(name: str, settings: ClipSettings) -> _Traffic | None:
    """From the last week's visits. Those that would share a file count once."""
    now_s = time.time()
    visits = _past_visits(name, now_s - _PAST_S)
    if not visits or now_s - visits[0][0] < _MIN_PAST_S:
        return None
    clips: dict[float, float] = {}
    began_s = -inf
    for start_s, end_s in visits:
        began_s = start_s if start_s - began_s > SHARE_NS / 1e9 else began_s
        length_s = min(end_s - began_s + max(settings.after_s, _LEAVING_S), settings.max_minutes * 60)
        clips[began_s] = max(clips.get(began_s, 0), settings.before_s + length_s)
    days = (now_s - visits[0][0]) / _DAY_S
    return _Traffic(len(visits) / days, min(sum(clips.values()) / days, MAX_OPEN * _DAY_S))


def _past_visits(name: str, since_s: float) -> list[tuple[float, float]]:
    """The starts and ends of the latest, in order."""
    with suppress(FoveateError):
        wanted = VisitFilter(round(since_s * 1000), camera=name)
        found = VisitSearch(paths.state_dir()).page(wanted, _MAX_PAST_VISITS, newest_first=True)
        return sorted((start_s := start_ms_of(visit.id) / 1000, start_s + visit.seconds) for visit in found)
    return []


def _spoken(seconds: float) -> str:
    unit, unit_s = next(
        pair
        for pair in (("day", _DAY_S), ("hour", 3600), ("minute", 60))
        if seconds >= 2 * pair[1] or pair[1] == 60
    )
    count = round(seconds / unit_s)
    return f"{count:,} {unit}{'s' * (count != 1)}"
