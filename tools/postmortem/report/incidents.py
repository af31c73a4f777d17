"""Picks the incidents out of a stream of messages."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from foveate.bus.codec import split_worker_name
from foveate.bus.messages import Event, Track, Tracks
from foveate.recording.format import Manifest
from foveate.tools.bus import format

TITLES = {
    "lost": "Target lost",
    "hidden": "Target hidden",
    "switched": "Target switched",
    "released": "Target released",
    "stall": "Video stalled",
    "restart": "Worker restarted",
    "daemon": "Daemon restarted",
    "head": "Head error",
    "manual": "Manual takeover",
    "recording": "Recording interrupted",
    "gap": "Messages missing",
    "clock": "Clock changed",
    "fault": "Fault",
}
MAX_INCIDENTS = 5000
"""The latest are kept, and the others only counted."""

_SECOND_NS = 1_000_000_000
_HIDDEN_NS = 2 * _SECOND_NS  # Someone passing in front takes less.
_STALL_NS = _SECOND_NS
_STALL_FRAMES = 4  # For a source so slow that a second is no stall.
_REPEAT_NS = 60 * _SECOND_NS  # The same reason within this time is the same incident.
_MAX_NOTES = 5
_FAULT_KINDS = {"control": "head", "capture": "stall", "recorder": "recording"}


@dataclass
class Incident:
    kind: str
    camera: str
    """Empty where the whole daemon is concerned."""
    start_ns: int
    end_ns: int | None
    """None while it lasts."""
    notes: list[str]
    track: int | None = None
    times: int = 1
    outcome: str = ""

    @property
    def title(self) -> str:
        return TITLES[self.kind]

    def overlaps(self, since_ns: int, until_ns: int) -> bool:
        return self.start_ns <= until_ns and (self.end_ns is None or self.end_ns >= since_ns)


@dataclass
class _CameraHistory:
    frame_ns: int | None = None
    interval_ns: float | None = None
    idle_ns: float = 0.0
    """If the camera idles, how long the last frame said that the next may take."""
    target: int | None = None
    """Kept until a `lost` or `released` event. A `track` message names no target once its track has ended."""
    unseen_ns: tuple[int, int] | None = None
    """The first and the last frame of those in a row without the target."""
    former: dict[int | None, int] = field(default_factory=dict)
    """Since when the previous target was unseen, for an event that comes after the next frame."""

    def give_up(self, track: int | None) -> int | None:
        """Forget that target. Returns since when it was unseen, if it was."""
        if track != self.target:
            return self.former.pop(track, None)
        unseen_ns, self.target, self.unseen_ns = self.unseen_ns, None, None
        return unseen_ns[0] if unseen_ns else None

    def stalled(self, time_ns: int) -> bool:
        if self.frame_ns is None or self.interval_ns is None:
            return False
        return time_ns - self.frame_ns > self.idle_ns + max(_STALL_NS, _STALL_FRAMES * self.interval_ns)


def target_in(tracks: Tracks) -> Track | None:
    """The target's track, if it was seen in this frame."""
    for track in tracks.tracks:
        if track.id == tracks.target and track.state == "tracked":
            return track
    return None


class IncidentDetector:
    """Takes a recording's messages in order. Stalls are found from frame times, with or without an event."""

    def __init__(self) -> None:
        self.incidents: list[Incident] = []
        self.unlisted = 0
        self._open: dict[tuple[str, str], Incident] = {}
        self._latest: dict[tuple[str, ...], Incident] = {}
        self._cameras: defaultdict[str, _CameraHistory] = defaultdict(_CameraHistory)
        self._manifest: Manifest | None = None
        self._epoch: int | None = None
        self._daemon_ns = 0
        self._stopping: str | None = None

    def on_manifest(self, manifest: Manifest, last_ns: int) -> None:
        before, self._manifest = self._manifest, manifest
        if before and before.epoch != manifest.epoch:
            self._cameras.clear()
            if (
                before.boot == manifest.boot
                and abs(jump_ns := manifest.clock_ns - before.clock_ns) > _SECOND_NS
            ):
                way = f"{format.duration(abs(jump_ns) / 1e9)} {'forward' if jump_ns > 0 else 'back'}"
                self._add("clock", "", last_ns, last_ns, f"the wall clock was set {way}")

    def on_gap(self, topic_ns: int, last_ns: int, time_ns: int) -> None:
        """A topic lacks messages since `topic_ns`. `last_ns` is the time of the last of any topic."""
        self._cameras.clear()
        known = self._latest.get(("gap",))
        if not (known and known.overlaps(topic_ns - _SECOND_NS, time_ns)):
            why = "the recorder was down or fell behind, so what happened meanwhile is unknown"
            self._latest["gap",] = self._add("gap", "", last_ns, time_ns, why)

    def on_daemon_alive(self, epoch: int, time_ns: int) -> None:
        """For each event and health message: their epoch is that of the daemon's run."""
        if self._epoch not in (None, epoch):
            for key in list(self._open):
                self._close(key, self._daemon_ns, "the daemon ended")
            self._cameras.clear()
            why = f"it was stopped: {self._stopping}" if self._stopping else "it ended without warning"
            self._add("daemon", "", self._daemon_ns, time_ns, why).outcome = "it runs again"
            self._stopping = None
        self._epoch, self._daemon_ns = epoch, time_ns

    def on_frame(self, name: str, time_ns: int, idle_s: float = 0.0) -> None:
        camera = self._cameras[name]
        self.on_capture_alive(name, time_ns + _STALL_NS)
        self._close((name, "stall"), time_ns, "frames come again")
        if camera.frame_ns is not None and not (camera.idle_ns and camera.interval_ns):
            took_ns = min(time_ns - camera.frame_ns, 10 * _STALL_NS)
            usual_ns = took_ns if camera.interval_ns is None else camera.interval_ns
            camera.interval_ns = usual_ns + (took_ns - usual_ns) / 8
        camera.frame_ns, camera.idle_ns = time_ns, idle_s * 1e9

    def on_capture_alive(self, name: str, time_ns: int) -> None:
        """Begin a stall if frames are overdue by one more second, in which a recording gap would show."""
        camera = self._cameras[name]
        if camera.stalled(time_ns - _STALL_NS) and not self._stopping and (name, "stall") not in self._open:
            self._stall(name, time_ns, "no frame came")

    def on_tracks(self, name: str, time_ns: int, target: int | None, seen: bool) -> None:
        camera = self._cameras[name]
        if target not in (None, camera.target):
            camera.former = {camera.target: camera.unseen_ns[0]} if camera.unseen_ns else {}
            camera.target, camera.unseen_ns = target, None
        if camera.target is None:
            return
        if not seen:
            camera.unseen_ns = camera.unseen_ns[0] if camera.unseen_ns else time_ns, time_ns
        elif camera.unseen_ns:
            (first_ns, last_ns), camera.unseen_ns = camera.unseen_ns, None
            if last_ns - first_ns >= _HIDDEN_NS:
                hidden = self._add(
                    "hidden", name, first_ns, time_ns, f"target #{target} was out of sight", target
                )
                hidden.outcome = "it was seen again, and stayed the target"

    def on_event(self, camera: str, time_ns: int, event: Event) -> None:
        reason, worker = event.reason, split_worker_name(event.worker)[0]
        fault_kind = _FAULT_KINDS.get(worker, "fault")
        what = event.worker if fault_kind == "fault" else fault_kind
        fault = camera, what if fault_kind == "stall" else f"{what} {event.cause}"
        match event.event:
            case "lost" if self._is_fixed(camera):  # A visit has ended, as they all do.
                self._cameras[camera].give_up(event.track)
            case "lost":
                why = f"target #{event.track} was given up at {format.clock(time_ns, 1)}: {reason}"
                since_ns = self._cameras[camera].give_up(event.track) or time_ns
                self._close((camera, "lost"), since_ns, "")
                self._open[camera, "lost"] = self._add("lost", camera, since_ns, None, why, event.track)
            case "acquired":
                lost = self._open.get((camera, "lost"))
                again = lost and lost.track == event.track
                self._close(
                    (camera, "lost"), time_ns, f"#{event.track} is followed{' again' if again else ''}"
                )
            case "switched":
                self._add("switched", camera, time_ns, time_ns, f"to #{event.track} {reason}", event.track)
            case "released":
                self._cameras[camera].give_up(event.track)
                self._add("released", camera, time_ns, time_ns, f"#{event.track}: {reason}", event.track)
            case "manual" | "yielded" | "paused":
                paused = "following was paused: " * (event.event == "paused")
                self._begin((camera, "manual"), "manual", time_ns, paused + reason)
            case "resumed":
                self._close((camera, "manual"), time_ns, f"following resumed: {reason}")
            case "fault" | "recovered" if fault_kind == "stall" and self._cameras[camera].frame_ns:
                if event.event == "fault":  # The next frame ends it, before or after its event.
                    self._stall(camera, time_ns, reason)
            case "fault" | "stall":
                self._begin(fault, fault_kind, time_ns, reason)
            case "recovered":
                self._close(fault, time_ns, reason)
            case "restart":
                self._repeat("restart", camera, time_ns, reason)
            case "refused" if fault_kind == "head":  # Refused settings changed nothing, and are no incident.
                self._repeat("head", camera, time_ns, reason)
            case "overload":
                self._repeat("head" if fault_kind == "head" else "fault", camera, time_ns, reason)
            case "stopping":
                self._stopping = reason

    def may_idle(self, camera: str) -> bool:
        return bool(self._settings_of(camera).get("video", {}).get("idle") == "keyframes")

    def _is_fixed(self, camera: str) -> bool:
        return bool(self._settings_of(camera).get("ptz") == "none")

    def _settings_of(self, camera: str) -> Any:
        return (self._manifest.config.get("cameras", {}) if self._manifest else {}).get(camera, {})

    def _stall(self, name: str, time_ns: int, reason: str) -> None:
        ended = self._latest.get(("stall", name))
        if ended and ended.end_ns and ended.start_ns <= time_ns <= ended.end_ns:
            ended.notes.append(reason)
        else:
            self._begin((name, "stall"), "stall", self._cameras[name].frame_ns or time_ns, reason)

    def _begin(self, key: tuple[str, str], kind: str, time_ns: int, reason: str) -> None:
        known = self._open.get(key)
        if known and reason in known.notes:
            return
        if known and (kind in ("stall", "manual") or time_ns - known.start_ns < _REPEAT_NS):
            known.notes = [*known.notes, reason][:_MAX_NOTES]
        else:
            self._close(key, time_ns, "another fault followed")
            self._open[key] = self._add(kind, key[0], time_ns, None, reason)

    def _repeat(self, kind: str, camera: str, time_ns: int, reason: str) -> None:
        known = self._latest.get((kind, camera))
        if known and known.notes == [reason] and known.overlaps(time_ns - _REPEAT_NS, time_ns):
            known.times, known.end_ns = known.times + 1, time_ns
        else:
            self._latest[kind, camera] = self._add(kind, camera, time_ns, time_ns, reason)

    def _close(self, key: tuple[str, str], time_ns: int, outcome: str) -> None:
        if incident := self._open.pop(key, None):
            self._latest[incident.kind, key[0]] = incident
            incident.end_ns, incident.outcome = max(time_ns, incident.start_ns), outcome

    def _add(
        self, kind: str, camera: str, start_ns: int, end_ns: int | None, note: str, track: int | None = None
    ) -> Incident:
        self.incidents.append(incident := Incident(kind, camera, start_ns, end_ns, [note], track))
        if len(self.incidents) > MAX_INCIDENTS:
            del self.incidents[0]
            self.unlisted += 1
        return incident
