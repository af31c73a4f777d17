"""Turns one camera's `track` messages into visits, and into the events of zones."""

from collections.abc import Sequence

import msgspec

from foveate.bus.messages import Event, Pose, Track, Tracks, Visit
from foveate.geometry.pose_history import PoseHistory
from foveate.geometry.view import View
from foveate.geometry.zones import Spot, Zone
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.visits.evidence import VisitEvidence
from foveate.tracking.visits.path import VisitPath
from foveate.tracking.visits.stay import PersonPlace, Stay
from foveate.tracking.visits.zone_presence import Crossing
from foveate.visits.ids import visit_id
from foveate.visits.settings import VisitSettings

LEFT_S = 2.0
"""How long after walking out of the picture someone's visit ends."""
MAX_ABSENCE_S = 120.0
"""The longest wait for someone who stood where the head no longer looks, or may be back under a new id."""

_CHECK_NS = 95_000_000
"""Zones and ends are checked ten times a second, however fast the video is."""
_FRAME_GAP_NS = 3_000_000_000
_MAX_HELD_CROSSINGS = 20
_CROWD, _CROWD_SCALE = 2, 2.0
"""More people than this in a box of this many times someone's are a crowd."""

VisitNews = list[Visit | Event]


class VisitTracker:
    """Give it each frame's tracks, and `poll` it while no frames come. It reads no clock."""

    def __init__(self, camera: str = "main", *, saved: bytes | None = None) -> None:
        """`saved` is what `save` gave before a restart."""
        self.wall_offset_ns = 0
        """From the clock of the messages to the wall clock."""
        self._camera = camera
        self._hidden_s = VisitSettings().hidden_s
        self._zones: dict[str, list[Zone]] = {}
        stays = msgspec.msgpack.decode(saved, type=list[Stay]) if saved else []
        self._stays = {stay.track: stay for stay in stays}
        self._held: dict[int, list[Crossing]] = {}
        """The crossings of tracks that are no visits yet."""
        self._evidence = VisitEvidence()
        self._frame_ns: int | None = None
        self._gap_ns: float = _FRAME_GAP_NS
        """A longer wait for the next frame is an outage."""
        self._checked_ns = -_CHECK_NS
        self._news: VisitNews = []

    def configure(self, settings: VisitSettings, zones: Sequence[Zone]) -> None:
        """Whoever is in a zone that is gone leaves it."""
        self._hidden_s, self._zones = settings.hidden_s, {}
        for zone in zones:
            if zone.kind != "exclude":
                self._zones.setdefault(zone.name, []).append(zone)
        for stay in self._stays.values():
            self._report(stay, stay.zones.leave(but=[*self._zones]))

    @property
    def by_track(self) -> dict[int, str]:
        """The id of each open visit, by the person's present track."""
        return {track: stay.visit for track, stay in self._stays.items() if stay.visit}

    def open_visits(self) -> list[Visit]:
        return [self._message(stay) for stay in self._stays.values() if stay.visit]

    def save(self) -> bytes:
        return msgspec.msgpack.encode([stay for stay in self._stays.values() if stay.visit], enc_hook=float)

    def update(self, tracks: Tracks, view: View | None = None) -> VisitNews:
        """`view` is what the frame shows of the room, where the pose is known."""
        before_ns, geometry = self._frame_ns, FrameGeometry(tracks.width, tracks.height, view)
        # The time of exposure steps back when the estimate of the video's delay grows.
        time_ns = self._frame_ns = tracks.t_ns if before_ns is None else max(tracks.t_ns, before_ns)
        after_gap = before_ns is None or time_ns - before_ns > self._gap_ns
        self._gap_ns = _FRAME_GAP_NS + tracks.idle_s * 1e9
        if after_gap:
            self._expire_in_outage(time_ns)
            self._checked_ns = time_ns - _CHECK_NS
        self._evidence.watch(geometry, time_ns, after_gap=after_gap)
        seen = [track for track in tracks.tracks if track.state == "tracked"]
        for track in seen:
            placed = PersonPlace(time_ns, track.box, track.body or track.box, geometry)
            if (stay := self._stays.get(track.id)) and not stay.visit and stay.jumps_to(placed):
                self._end(stay)
            if track.id not in self._stays:
                path = VisitPath("degrees" if view else "shares")
                self._stays[track.id] = Stay(track.id, track.id, placed, placed, (placed, placed), path)
            self._stays[track.id].see(track, placed)
        if (elapsed_ns := time_ns - self._checked_ns) >= _CHECK_NS:
            self._checked_ns = time_ns
            for track in seen:
                self._evidence.note_gestures(self._stays[track.id], track, seen)
                self._check_seen(self._stays[track.id], track)
            for stay in [stay for stay in self._stays.values() if stay.last.time_ns < time_ns]:
                self._check_unseen(stay, geometry, time_ns, elapsed_ns / 1e9)
        return self._take_news()

    def poll(self, now_ns: int) -> VisitNews:
        """End the visits that an outage of the video has outlasted."""
        if self._frame_ns is None or now_ns - self._frame_ns > self._gap_ns:
            self._expire_in_outage(now_ns)
        return self._take_news()

    def close(self) -> VisitNews:
        """End every visit at its last sighting."""
        for stay in [*self._stays.values()]:
            self._end(stay)
        return self._take_news()

    def _check_seen(self, stay: Stay, track: Track) -> None:
        if not stay.visit and self._evidence.is_person(stay, track):
            stay = self._begin(stay)
        if stay.visit and not track.still:
            stay.moved = True
        due = stay.path.due(stay.seconds)
        if not (due or self._zones):
            return
        last, (feet, head) = stay.last, _feet_and_head(stay.last)
        if due:
            stay.path.add(stay.seconds, feet, head)
        size, view = last.head_box.h / last.geometry.width, last.geometry.view
        self._report(
            stay,
            stay.zones.update(self._zones, feet, head, size, view.view_deg if view else 1.0, last.time_ns),
        )

    def _check_unseen(self, stay: Stay, geometry: FrameGeometry, time_ns: int, elapsed_s: float) -> None:
        looked_away = stay.last.turned_by(geometry) and not stay.last.in_view_of(geometry)
        if stay.walking or not looked_away:
            stay.unseen_s += elapsed_s
        brief = stay.has_left(geometry) or (not stay.visit and stay.seconds < LEFT_S)
        limit_s = min(LEFT_S, self._hidden_s) if brief else self._hidden_s
        if time_ns - stay.last.time_ns > max(MAX_ABSENCE_S, self._hidden_s) * 1e9:
            self._end(stay)
        elif stay.unseen_s > limit_s:
            undecided = (new for new in self._stays.values() if not new.visit and new.last.time_ns == time_ns)
            if not (stay.visit and any(stay.misfit(new) < 1 for new in undecided)):
                self._end(stay)

    def _expire_in_outage(self, now_ns: int) -> None:
        for stay in [*self._stays.values()]:
            left = stay.has_left(stay.last.geometry)
            if now_ns - stay.last.time_ns > (LEFT_S if left else self._hidden_s) * 1e9:
                self._end(stay)

    def _begin(self, new: Stay) -> Stay:
        """The track is a person's: go on with the visit of whoever they replace, or start one."""
        held = self._held.pop(new.track, [])
        if old := self._continued_by(new):
            reason = f"it continues the visit of #{old.track}"
            del self._stays[old.track]
            old.track, old.last, old.earlier, old.unseen_s = new.track, new.last, new.earlier, 0.0
            self._stays[old.track] = old
            self._news.append(Event(event="rejoined", reason=reason, track=old.track, visit=old.visit))
            return old
        new.start_wall_ns = (new.first.time_ns + self.wall_offset_ns) // 1_000_000 * 1_000_000
        new.visit = visit_id(new.start_wall_ns, self._camera, new.track)
        self._news.append(self._message(new))
        self._report(new, held)
        return new

    def _continued_by(self, new: Stay) -> Stay | None:
        """The missed person whom `new` fits best, unless another young track fits that person better."""
        around = new.last.extent.scaled(_CROWD_SCALE)
        seen = [stay for stay in self._stays.values() if stay.last.time_ns == new.last.time_ns]
        crowded = sum(around.shared_area(stay.last.extent) > 0 for stay in seen) > _CROWD
        rivals = [stay for stay in seen if not stay.visit and stay is not new]
        missed = (old for old in self._stays.values() if old.visit and old.last.time_ns < new.last.time_ns)
        fitting = (
            old
            for old in missed
            if old.misfit(new, crowded=crowded) < min([1.0, *(old.misfit(rival) for rival in rivals)])
        )
        return min(fitting, key=lambda old: old.misfit(new, crowded=crowded), default=None)

    def _end(self, stay: Stay) -> None:
        if stay.visit:
            self._report(stay, stay.zones.leave())
            stay.path.add(stay.seconds, *_feet_and_head(stay.last))
            self._news.append(msgspec.structs.replace(self._message(stay), phase="ended"))
        if not stay.moved:
            self._evidence.note_picture(stay)
        del self._stays[stay.track]
        self._held.pop(stay.track, None)

    def _report(self, stay: Stay, crossings: list[Crossing]) -> None:
        if stay.visit:
            self._news += (_event(stay, crossing) for crossing in crossings)
        elif crossings:
            held = self._held.setdefault(stay.track, [])
            held += crossings
            if len(held) > _MAX_HELD_CROSSINGS:  # Only whole stays in a zone are forgotten.
                self._held[stay.track] = _since_last_left(held)

    def _message(self, stay: Stay) -> Visit:
        start_ns, end_ns = stay.first.time_ns, stay.last.time_ns
        return Visit(
            sender=self._camera,
            id=stay.visit,
            phase="started",
            track=stay.first_track,
            start_ns=start_ns,
            end_ns=end_ns,
            start_wall_ns=stay.start_wall_ns,
            end_wall_ns=stay.start_wall_ns + end_ns - start_ns,
            zones=stay.zones.seconds(),
            path=[*stay.path.points],
            path_unit=stay.path.unit,
        )

    def _take_news(self) -> VisitNews:
        news, self._news = self._news, []
        return news


def view_of(tracks: Tracks, poses: PoseHistory[Pose]) -> View | None:
    """What the frame of those tracks shows of the room, where the pose is known."""
    pose = poses.at(tracks.t_ns)
    return View.of(pose, tracks.width, tracks.height, tracks.pixel_aspect) if pose and pose.view_deg else None


def _feet_and_head(placed: PersonPlace) -> tuple[Spot, Spot]:
    """Without a body, the feet are taken to be at the chin."""
    x, y, w, h = placed.extent
    return placed.geometry.spot(x + w / 2, y + h), placed.geometry.spot(*placed.head_box.centre)


def _since_last_left(crossings: list[Crossing]) -> list[Crossing]:
    left = {crossing.zone: index for index, crossing in enumerate(crossings) if crossing.kind == "left"}
    return [crossing for index, crossing in enumerate(crossings) if index > left.get(crossing.zone, -1)]


def _event(stay: Stay, crossing: Crossing) -> Event:
    kind, zone, time_ns, seconds = crossing
    reason = f"the zone {zone!r}" + f", after {seconds:.0f} s in it" * (kind != "entered")
    return Event(t_ns=time_ns, event=kind, reason=reason, track=stay.track, visit=stay.visit, zone=zone)
