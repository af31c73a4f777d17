"""Selects whom the camera follows: the operator's choice, else one person or a group by a stated rule."""

from collections.abc import Collection, Container, Sequence
from math import hypot

from foveate.bus.messages import Event, EventKind, Track
from foveate.geometry.zones import Spot, Zone, can_place, excluding, may_start
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.group import Group
from foveate.tracking.operator_choice import OperatorChoice
from foveate.vision.settings import TrackingSettings

LOST_TIMEOUT_S = 4.0
"""How long someone unseen is still framed. The rule then considers others, but for the operator's choice."""
CROSSING_S = 3.0
"""How long a target may take to cross an exclusion zone."""
PICTURE_S = 4.0
"""A track that has been watched for this long and has never moved is taken for a picture or a mannequin."""

_REASONS = {
    "largest": "the largest {}",
    "central": "the {} nearest the centre",
    "first": "the first {} seen",
}


class TargetSelector:
    """`settings` and `frames_group` may be changed between frames."""

    def __init__(self, settings: TrackingSettings, *, frames_group: bool = False) -> None:
        self.settings, self.frames_group = settings, frames_group
        self.choice = OperatorChoice()
        self.target: int | None = None
        """One of those followed. It stays set for as long as they are waited for."""
        self.targets: tuple[int, ...] = ()
        """Everyone who is being framed."""
        self._group = Group()
        self._seen_s = 0.0
        self._last_outside: tuple[float, Spot] | None = None
        """When and where the target was last outside all exclusion zones."""
        self._unmoved_since_s: dict[int, float] = {}
        self._last_living: int | None = None
        """The latest target that had moved."""
        self._events: list[Event] = []

    def follow(self, tracks: Sequence[int], time_s: float, reason: str = "the operator asked for it") -> None:
        """The operator's choice overrides the rule and the zones. With no `tracks` it ends."""
        self.choice, self._group = OperatorChoice(tracks, time_s), Group()
        if tracks:
            self._select(tracks[0], time_s, reason)
        elif self.target is not None:
            self._release("released", "the operator asked for a new choice")

    def resume(self, tracks: Sequence[int], time_s: float, *, chosen: bool) -> None:
        """Go on with the targets from before a restart, which the operator may have `chosen`."""
        if chosen:
            self.choice = OperatorChoice(tracks, time_s)
        self._select(tracks[0], time_s, "it is sought where the target was before tracking restarted")

    def choose(
        self,
        tracks: Sequence[Track],
        zones: Sequence[Zone],
        geometry: FrameGeometry,
        time_s: float,
        *,
        unmoved: Collection[int] = (),
        barred: Container[int] = (),
    ) -> list[Event]:
        """Consider one frame's tracks, and return an event for each change since the last call.

        The rule ranks the `unmoved` last. It never picks the `barred`, nor with `zones` anyone whose
        direction is unknown.
        """
        seen = {track.id: track for track in tracks if track.state == "tracked"}
        self._unmoved_since_s = {track: self._unmoved_since_s.get(track, time_s) for track in unmoved}
        before, was_held = self.targets, self.choice.held
        self._events += self.choice.update(seen, time_s, self.settings.wait_s)
        if self.choice.held:
            self._keep_choice(time_s)
        else:
            if was_held:  # The choice has given its own `lost` event.
                self.target = None
            allowed = [track for track in seen.values() if track.id not in barred]
            if self.frames_group and self.settings.choose != "manual":
                self._keep_group(allowed, zones, geometry, time_s)
            else:
                eligible = [t for t in allowed if not zones or may_start(zones, _spot(t, geometry))]
                self._keep_one(seen, eligible, zones, geometry, time_s)
        if self.target in seen:
            self._seen_s = time_s
            if self.target not in unmoved:
                self._last_living = self.target
        if self.targets and self.targets != before and max(len(before), len(self.targets)) > 1:
            reason = f"framing {', '.join(map(str, self.targets))}"
            self._events.append(Event(event="regrouped", reason=reason, track=self.target))
        events, self._events = self._events, []
        return events

    def _keep_choice(self, time_s: float) -> None:
        choice = self.choice
        framed = [track for track in choice.held if time_s - choice.seen_s[track] <= LOST_TIMEOUT_S]
        if self.target not in (framed or choice.held):
            unseen = self.target in choice.seen_s
            reason = "another of the operator's choice" if unseen else "the operator's choice is back in view"
            self._select((framed or choice.held)[0], time_s, reason)
        self.targets, self._group.members = tuple(sorted(framed)), {}

    def _keep_one(
        self,
        seen: dict[int, Track],
        eligible: Sequence[Track],
        zones: Sequence[Zone],
        geometry: FrameGeometry,
        time_s: float,
    ) -> None:
        if self.target in seen:
            self._check_zones(_spot(seen[self.target], geometry), zones, time_s)
        elif self.target is not None and not 0 <= time_s - self._seen_s <= LOST_TIMEOUT_S:
            self._release("lost", f"unseen for {LOST_TIMEOUT_S:g} s")
        rule = self.settings.choose
        if rule != "manual" and (rivals := self._rivals(eligible, time_s)):
            best = min(rivals, key=lambda track: self._rank(track, geometry))
            where = " in a start zone" if any(zone.kind == "start" for zone in zones) else ""
            reason = _REASONS[rule].format("face" if best.face else "person") + where
            self._select(best.id, time_s, reason if self.target is None else "it has never moved")
            self._check_zones(_spot(best, geometry), zones, time_s)
        self.targets, self._group.members = () if self.target is None else (self.target,), {}

    def _rivals(self, eligible: Sequence[Track], time_s: float) -> Sequence[Track]:
        """Those who may take the target's place. Only a target that has never moved has any."""
        if self.target is None:
            return eligible
        if self.target not in self._unmoved_since_s:
            return ()
        living = [track for track in eligible if track.id not in self._unmoved_since_s]
        if self._is_picture(self.target, time_s):
            return living
        return [track for track in living if track.id == self._last_living]

    def _keep_group(
        self, allowed: Sequence[Track], zones: Sequence[Zone], geometry: FrameGeometry, time_s: float
    ) -> None:
        group = self._group
        eligible = [
            track
            for track in allowed
            if may_start(zones, spot := _spot(track, geometry))
            or (track.id in group.members and not can_place(zones, spot))
        ]
        if any(track not in self._unmoved_since_s for track in group.members):
            eligible = [track for track in eligible if not self._is_picture(track.id, time_s)]
        group.update({track.id: track.box for track in eligible}, geometry, time_s)
        self.targets = tuple(sorted(group.members))
        if not group.members:
            if self.target is not None:
                self._release("lost", "nobody is left in the group")
        elif self.target not in group.members:
            in_view = [track for track in eligible if track.id in group.members]
            ranked = sorted(in_view, key=lambda track: self._rank(track, geometry))
            self._select(ranked[0].id if ranked else self.targets[0], time_s, "a member of the group")

    def _is_picture(self, track: int, time_s: float) -> bool:
        return time_s - self._unmoved_since_s.get(track, time_s) >= PICTURE_S

    def _rank(self, track: Track, geometry: FrameGeometry) -> tuple[bool, float]:
        unmoved, (x, y) = track.id in self._unmoved_since_s, track.box.centre
        if self.settings.choose == "central":
            return unmoved, hypot(x - geometry.width / 2, y - geometry.height / 2)
        return unmoved, -track.box.area if self.settings.choose == "largest" else track.id

    def _check_zones(self, head: Spot, zones: Sequence[Zone], time_s: float) -> None:
        if not can_place(zones, head):
            return
        zone = excluding(zones, head)
        if zone is None:
            self._last_outside = (time_s, head)
        elif self._last_outside is None or excluding(zones, self._last_outside[1]):
            self._release("released", f"it is in the exclusion zone {zone.name!r}")
        elif time_s - self._last_outside[0] > CROSSING_S:
            self._release("released", f"it has been in the exclusion zone {zone.name!r} for {CROSSING_S:g} s")

    def _select(self, track: int, time_s: float, reason: str) -> None:
        if self.target is None:
            self._events.append(Event(event="acquired", reason=reason, track=track))
        elif self.target != track:
            self._events.append(Event(event="switched", reason=f"from {self.target}: {reason}", track=track))
        self.target, self._seen_s, self._last_outside = track, time_s, None

    def _release(self, event: EventKind, reason: str) -> None:
        self._events.append(Event(event=event, reason=reason, track=self.target))
        self.target = None


def _spot(track: Track, geometry: FrameGeometry) -> Spot:
    x, y = track.box.centre
    direction = None if track.pan is None or track.tilt is None else (track.pan, track.tilt)
    return Spot(x / geometry.width, y / geometry.height, direction)
