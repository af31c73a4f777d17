"""Tracks that start, fail and start again by Comaniciu and Ramesh's rules, in place of `PeopleTracker`'s.

A detected face starts a track. It lasts until its tracker's score falls below the failure threshold, whether
or not the detector sees it meanwhile. After a failure, detection starts it again.
"""

from collections.abc import Callable, Container, Iterator
from math import inf

from foveate.geometry.box import Box
from foveate.tracking.evidence import COAST_S, REMEMBER_S
from foveate.tracking.face_track import LOCAL_SEARCH_S, FaceTrack
from foveate.tracking.saved_person import SavedPerson
from foveate.tracking.scan import Scan, Sighting
from foveate.tracking.track import FACE_S, PersonTrack
from foveate.tracking.tracklet import BoxWarp, Tracklet, normalised_distance, overlap
from foveate.video.frame import Frame
from foveate.vision.detector import Detector
from foveate.vision.tracker import Result, Tracker

_SAME_FACE_OVERLAP = 0.3
_MERGED_OVERLAP = 0.6
"""Of the smaller box: a detection is of a tracked face, and two trackers are on one face."""
_UNASSIGNED = 0


class PaperTracker:
    """It is called as `PeopleTracker` is, and its attributes mean the same."""

    def __init__(
        self, faces: Detector, new_tracker: Callable[[], Tracker], ids: Iterator[int], max_people: int
    ) -> None:
        self.faces, self.new_tracker, self.max_people = faces, new_tracker, max_people
        self.target: int | None = None
        self.chosen: Container[int] = ()
        self.unscanned: Container[int] = ()
        self.dropped = 0
        self._ids = ids
        self._tracks: list[FaceTrack] = []
        self._scan: Scan | None = None
        """The latest, until `confirm_faces` has a frame for it."""
        self._time_s = -inf

    def warp(self, warp: BoxWarp) -> None:
        self._scan = self._scan and self._scan.warped(warp)
        for track in self._tracks:
            track.warp(warp)

    def restart_trackers(self) -> None:
        for track in self._tracks:
            track.tracklet = None

    def step(self, frame: Frame, time_s: float) -> None:
        if time_s < self._time_s:
            self._tracks, self._scan = [], None
        for track in self._tracks:
            if not track.box.shared_area(frame.bounds) or (
                track.lost and time_s - track.seen_s > LOCAL_SEARCH_S
            ):
                track.tracklet, track.lost = None, True
            elif track.tracklet:
                track.tracklet.update(frame, time_s)
            elif not track.lost:
                track.tracklet = Tracklet(self.new_tracker(), frame, track.box, 1.0, time_s)
        self._time_s = time_s
        found: list[Box] = []
        # Of two trackers on one face, the one that had it in the last frame keeps it, or else the target's.
        for track in sorted(self._tracks, key=lambda track: (track.lost, not self._is_target(track))):
            if track.tracklet:
                result = track.tracklet.result
                if any(overlap(result.box, box) > _MERGED_OVERLAP for box in found):
                    track.tracklet = None
                track.lost = result.lost or not track.tracklet
            if track.tracklet and not track.lost:
                track.box, track.seen_s = track.tracklet.box, time_s
                found.append(track.box)
        self._tracks = [t for t in self._tracks if self._is_target(t) or time_s - t.seen_s <= REMEMBER_S]

    def correct(self, scan: Scan) -> None:
        if scan.time_s <= self._time_s and (faces := [s._replace(body=None) for s in scan.people if s.face]):
            self._scan = scan._replace(people=faces)

    def confirm_faces(self, frame: Frame) -> None:
        """Take the last scan's faces, the largest first. A new one gets a tracker where it is now."""
        if (scan := self._scan) is None:
            return
        for seen in sorted(scan.people, key=lambda seen: -seen.box.area):
            track = self._track_on(seen.box)
            if (
                track
                and track.is_on_part_of(seen.box, scan.time_s)
                and (whole := self._tracklet(seen, frame))
            ):
                track.tracklet, track.box = whole, whole.box
            if track := track or self._start(seen, frame):
                track.note_detection(seen, scan.time_s, frame)
                self._identify(track)
        self._scan = None

    def tracks(self) -> list[PersonTrack]:
        return [
            PersonTrack(
                track.id,
                track.tracklet.result if track.tracklet and not track.lost else Result(track.box, 0.0, True),
                body=None,
                face=self._detected(track),
                face_s=track.detected_s,
                moved=track.established or self.faces.name != "colour",
                headless=False,
            )
            for track in sorted(self._tracks, key=lambda track: track.id)
            if self._time_s - track.seen_s <= COAST_S
        ]

    def learn(self, frame: Frame) -> None:
        for track in self._tracks:
            if track.tracklet:
                track.tracklet.settle(frame)

    def saved(self, ids: Container[int]) -> list[SavedPerson]:
        return [
            SavedPerson.of(
                Sighting(None, track.box, 1.0, track.gallery.recent), track.seen_s, moved=track.established
            )
            for track in self._tracks
            if track.id in ids
        ]

    def restore(self, person: SavedPerson, number: int, warp: BoxWarp, *, in_view: bool = False) -> None:
        """Someone `in_view` gets a tracker in the next frame. Anyone else waits to be detected."""
        track = FaceTrack(number, person.observation(warp)._replace(body=None), person.seen_s)
        track.lost, track.established = not in_view, person.moved
        self._tracks.append(track)

    def _tracklet(self, seen: Sighting, frame: Frame) -> Tracklet | None:
        """A scan may be some frames old, so the face is looked for again."""
        found = self.faces.near(frame, seen.box) if seen.box.shared_area(frame.bounds) else []
        face = min(found, key=lambda face: normalised_distance(face.box, seen.box), default=None)
        if face and face.box.shared_area(frame.bounds):
            return Tracklet(self.new_tracker(), frame, *face, self._time_s)
        return None

    def _start(self, seen: Sighting, frame: Frame) -> FaceTrack | None:
        if (tracklet := self._tracklet(seen, frame)) is None or self._track_on(tracklet.box):
            return None
        track = FaceTrack(_UNASSIGNED, seen._replace(face=tracklet.box), self._time_s)
        track.tracklet, track.lost = tracklet, False
        return track

    def _identify(self, track: FaceTrack) -> None:
        """Give a face that has just been detected the id of its former self, or a new one if it has none."""
        others = [other for other in self._tracks if other is not track]
        if self.faces.name == "colour":
            if track.id == _UNASSIGNED and any(other.has_limb(track) for other in others):
                return
            # An arm may come into sight before the face does, and be taken for it.
            limbs = [other for other in others if track.has_limb(other) and other.id not in self.chosen]
        else:
            limbs = []
        lost = [other for other in others if other.may_go_on_as(track, chosen=other.id in self.chosen)]
        former = min(
            lost + [limb for limb in limbs if limb.id == self.target],
            key=lambda other: (not self._is_target(other), normalised_distance(other.box, track.box)),
            default=None,
        )
        if former and (track.id == _UNASSIGNED or (self._is_target(former) and not self._is_target(track))):
            track.id, track.established = former.id, former.established or track.established
        others = [other for other in others if other.id != track.id and other not in limbs]
        if self._make_room(others) or self._is_target(track):
            track.id = track.id or next(self._ids)
            others.append(track)
        else:
            self.dropped += 1
        self._tracks = others

    def _make_room(self, tracks: list[FaceTrack]) -> bool:
        """At the limit, a track that is no longer detected gives way. Whether there is room for one more."""
        spare = sorted(
            (t for t in tracks if not self._is_target(t) and (t.lost or not self._detected(t))),
            key=lambda track: track.detected_s,
        )
        shown = [track for track in tracks if self._time_s - track.seen_s <= COAST_S]
        for track in [track for track in spare if track in shown][: max(len(shown) + 1 - self.max_people, 0)]:
            tracks.remove(track)
            shown.remove(track)
        return len(shown) < self.max_people

    def _detected(self, track: FaceTrack) -> bool:
        return self._time_s - track.detected_s <= FACE_S

    def _track_on(self, face: Box) -> FaceTrack | None:
        on = (t for t in self._tracks if not t.lost and overlap(t.box, face) > _SAME_FACE_OVERLAP)
        return max(on, key=lambda track: track.box.iou(face), default=None)

    def _is_target(self, track: FaceTrack) -> bool:
        return track.id == self.target or track.id in self.chosen
