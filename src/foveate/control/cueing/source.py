"""Turns a fixed camera's tracks into cues for one head."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import hypot, inf
from typing import NamedTuple

from foveate.bus.messages import Track, Tracks
from foveate.control.cueing.geometry import Figure, Stature, line_through, shape_of
from foveate.control.cueing.pairing import Pairing
from foveate.control.inputs import CuedPerson, Cues
from foveate.control.settings import CueSettings
from foveate.errors import FoveateError
from foveate.geometry.zones import Spot, Zone, may_start

HISTORY_S = 0.7
"""A person's direction and pace come from a line through this much of their path: about one step."""
RATE_DAMPING_S2 = 0.01
"""So that the first few frames of a track give no wild pace."""
KEPT_S = 8.0
"""Someone who has crossed a zone, such as a doorway, is still cued for this long."""
REPORT_S = 0.1
STATURE_FRAMES = 1000
"""The usual stature is a mean over this many sights of whole people."""
FACE_SHARE = Stature().face_size_m / Stature().face_height_m
SHAPE_TOLERANCE = 0.03


class _HeadAngles(NamedTuple):
    exposed_s: float
    pan: float
    tilt: float
    face: float


@dataclass
class _Path:
    sightings: deque[_HeadAngles] = field(default_factory=deque)
    entered_s: float = -inf
    inside_s: float = -inf
    first: Figure | None = None
    moved: bool = False
    """Until then it may be a poster, which would hold the head for good."""


class CueSource:
    def __init__(
        self, camera: str, pairing: Pairing, zones: Sequence[Zone], head_zones: Sequence[Zone]
    ) -> None:
        """With no `zones` the whole picture cues. Nobody is cued where the head's own bar following."""
        self.pairing, self._camera, self._zones, self._head_zones = pairing, camera, zones, head_zones
        self._paths: dict[int, _Path] = {}
        self._usual, self._usual_frames = Stature(), STATURE_FRAMES * (pairing.method == "walk")
        self._reported: tuple[float, list[int]] = -inf, []

    def fits(self, message: Tracks) -> bool:
        """Whether the picture still has the shape with which it was paired."""
        return abs(shape_of(message) / self.pairing.geometry.shape - 1) < SHAPE_TOLERANCE

    def update(self, message: Tracks, position_scale: tuple[float, float] = (1.0, 1.0)) -> Cues | None:
        """None while there is nothing new to tell. `position_scale` is that of the head's calibration now."""
        pan, tilt = (
            now / then for now, then in zip(position_scale, self.pairing.position_scale, strict=True)
        )
        now_s = message.arrived_ns / 1e9 - self.pairing.video_delay_s
        self._paths = {track.id: self._paths.get(track.id) or _Path() for track in message.tracks}
        for track in message.tracks:
            if track.state == "tracked":
                self._extend(self._paths[track.id], track, message, now_s, (pan, tilt))
        cued = [track for track, path in self._paths.items() if now_s < path.inside_s + KEPT_S]
        reported_s, reported = self._reported
        if cued == reported and (not cued or now_s < reported_s + REPORT_S):
            return None
        self._reported = now_s, cued
        people = (_person(track, self._paths[track]) for track in cued)
        allowed = (each for each in people if may_start(self._head_zones, Spot(0, 0, (each.pan, each.tilt))))
        return Cues(self._camera, tuple(allowed))

    def _extend(
        self, path: _Path, track: Track, message: Tracks, now_s: float, rescale: tuple[float, float]
    ) -> None:
        place, figure = self.pairing.geometry, Figure.of(track, message)
        if self._usual_frames:
            figure = place.checked(figure, self._usual)
        face, stature = place.locate(figure, self._usual)
        if figure.feet and stature.face_height_m > 0:
            self._usual_frames = frames = min(self._usual_frames + 1, STATURE_FRAMES)
            pairs = zip(self._usual, stature, strict=True)
            self._usual = Stature(*(old + (new - old) / frames for old, new in pairs))
        size = FACE_SHARE * self._usual.face_height_m / max(hypot(*face), 1e-3)
        pan, tilt = place.direction(face)
        path.sightings.append(_HeadAngles(now_s, pan * rescale[0], tilt * rescale[1], size))
        while path.sightings[0].exposed_s < now_s - HISTORY_S:
            path.sightings.popleft()
        path.first = path.first or figure
        path.moved = path.moved or figure.stepped_from(path.first, place.shape)
        if path.moved and self._inside(track, message):
            if now_s > path.inside_s + KEPT_S:
                path.entered_s = now_s
            path.inside_s = now_s

    def _inside(self, track: Track, message: Tracks) -> bool:
        def spot(zone: Zone) -> Spot:
            body = track.body
            x, y = (body.centre[0], body.y + body.h) if body and zone.by_feet else track.box.centre
            return Spot(x / message.width, y / message.height)

        return not self._zones or any(zone.holds(spot(zone)) for zone in self._zones)


def cueing_zones(cue: CueSettings, fixed_zones: Mapping[str, Sequence[Zone]]) -> list[Zone]:
    """The zones that a cue names, out of those of each fixed camera. Raises FoveateError."""
    if cue.camera not in fixed_zones:
        raise FoveateError(f"`cues` names {cue.camera!r}, which is no fixed camera of this daemon.")
    zones = [zone for zone in fixed_zones[cue.camera] if zone.polygon and zone.kind != "exclude"]
    for name in sorted(set(cue.zones) - {zone.name for zone in zones}):
        raise FoveateError(f"`cues` names the zone {name!r}, but camera {cue.camera} has no such polygon.")
    return [zone for zone in zones if zone.name in cue.zones]


def _person(track: int, path: _Path) -> CuedPerson:
    sightings, seen_s = path.sightings, path.sightings[-1].exposed_s
    pan, pan_dps = line_through([(each.exposed_s - seen_s, each.pan) for each in sightings], RATE_DAMPING_S2)
    tilt = sum(each.tilt for each in sightings) / len(sightings)
    face = sum(each.face for each in sightings) / len(sightings)
    return CuedPerson(track, path.entered_s, seen_s, pan, tilt, pan_dps, face)
