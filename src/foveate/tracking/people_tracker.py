"""Everyone in view, each under an id that stays with the person."""

from collections.abc import Callable, Container, Iterator
from itertools import count
from math import inf

from foveate.geometry.box import Box
from foveate.tracking.association import associate, former_selves, is_duplicate
from foveate.tracking.carrying import hides, renew_template, start_tracklet, update_tracklet
from foveate.tracking.occlusion import as_bodies
from foveate.tracking.recognition import Recogniser
from foveate.tracking.saved_person import SavedPerson
from foveate.tracking.scan import SURE_SCORE, Scan, Sighting
from foveate.tracking.scene_cut import CutDetector, layout_of
from foveate.tracking.track import PersonTrack, TrackState
from foveate.tracking.tracklet import BoxWarp, overlap
from foveate.video.frame import Frame
from foveate.vision.detector import Detector
from foveate.vision.tracker import Tracker

_CERTAIN_SCORE, _STILL_SCORE, _MOVING_SCORE = 0.75, 0.68, 0.55
"""What a body must score to get an id: at first sight, when seen again, and when it has moved too."""
_PART_SHARE = 0.8
"""A box that lies this far within someone else's may be their hand, or a picture behind them."""
_MIN_SLENDERNESS = 1.4
"""A squatter box is a close-up, which scores well, or else a star, a bird or a bag."""
_MAX_CARRY_GAP_S = 1.5
"""Between frames further apart, nobody is taken to be where they were."""
_CLOSE_UP_SHARE = 0.1
"""A face that is taller than this share of the picture is worth a single-target tracker."""
_DISPLACES = 2.0
"""Past the limit, a head needs this many times another's area to take its place, or they would take turns."""


class PeopleTracker:
    """For each frame call `step`, pass `tracks` on, and then call `learn`. Give it scans as they come.

    If a frame turns out torn, TornFrameError leaves every id as it was, and no bad pixel is learnt.
    """

    def __init__(
        self,
        faces: Detector,
        new_tracker: Callable[[], Tracker],
        ids: Iterator[int] | None = None,
        max_people: int = 20,
    ) -> None:
        """`new_tracker` makes the tracker for a head that is the target's, is large, or has no body."""
        self.faces = faces
        self.max_people = max_people
        self.target: int | None = None
        """The id that the camera follows. It is tracked more finely, and is never dropped or forgotten."""
        self.chosen: Container[int] = ()
        """The ids that the operator chose. They are treated as the target is."""
        self.unscanned: Container[int] = ()
        """The chosen whom an exclusion zone keeps out of the scans. Their trackers alone must carry them."""
        self.every_face = False
        """Whether each face gets a tracker from `new_tracker`, however small."""
        self.dropped = 0
        """How often someone went untracked because there were too many."""
        self.new_tracker = new_tracker
        self._ids = ids or count(1)
        self._tracks: list[TrackState] = []
        self._cuts = CutDetector()
        self._recogniser = Recogniser()
        self._picture, self._pixel_aspect = Box(0, 0, 0, 0), 1.0
        self._time_s = self._cut_s = -inf
        self._untested_s: float | None = None
        """The last frame's interval, if `learn` has to test that frame for a cut."""
        self._judged_s = -inf
        """Up to then, whoever is in view has had the chance to be seen."""

    def warp(self, warp: BoxWarp) -> None:
        """The camera has moved since the last frame."""
        self._cuts.reset()
        for track in self._tracks:
            track.warp(warp)

    def restart_trackers(self) -> None:
        """Give everyone new trackers, as when the method or the picture's size changes."""
        for track in self._tracks:
            track.drop_trackers()

    def step(self, frame: Frame, time_s: float) -> None:
        """Carry everyone into the next frame. If time runs backwards, everyone is forgotten."""
        if time_s < self._time_s:
            self._tracks, self._time_s, self._cut_s = [], -inf, -inf
        elapsed_s = time_s - self._time_s
        if elapsed_s > _MAX_CARRY_GAP_S:
            self.restart_trackers()
        for track in self._tracks:
            update_tracklet(track, frame, time_s)
        # Someone whose face is followed needs no template. If everyone's is, the test for a cut can wait.
        others = [track for track in self._tracks if not track.follows_face(time_s)]
        shifts = {t: t.template.find(frame, *t.motion.expected_shift(time_s)) for t in others if t.template}
        can_wait = len(others) < len(self._tracks) and not any(
            t.id and t.placed and t.evidence.expected(time_s, leaving=False) for t in others
        )
        layout = None if can_wait else layout_of(frame)

        # No pixel is read from here on.
        self._untested_s = elapsed_s if can_wait else None
        if self._cuts.is_cut(layout, elapsed_s):
            self._cut(time_s)
            shifts = {}
        for track in self._tracks:
            track.check_tracklet(frame.bounds, time_s)
            track.advance(shifts.get(track), time_s)
        # This frame's scan may be yet to come, so nobody is given up for want of it.
        self._judged_s = self._time_s if elapsed_s <= _MAX_CARRY_GAP_S else time_s
        self._time_s = time_s
        self._picture, self._pixel_aspect = frame.bounds, frame.pixel_aspect
        self._tracks = [
            track
            for track in self._tracks
            if self._is_target(track)
            or (track.evidence.remembered(self._judged_s) and (track.id is not None or track.placed))
        ]

    def correct(self, scan: Scan) -> None:
        """Take a scan of the last frame or of an earlier one, in the pixels of the last frame."""
        if not self._cut_s <= scan.time_s <= self._time_s:
            return
        self._judged_s = max(self._judged_s, scan.time_s)
        matched = associate(self._tracks, scan)
        if self.chosen:
            matched = self._recogniser.without_strangers(matched, scan)
        for young, old in former_selves(self._tracks, matched, scan):
            if not (
                old.id in self.chosen and self._recogniser.refuses(old, young.gallery.recent, scan.time_s)
            ):
                young.inherit(old)
                self._tracks.remove(old)
        for index, track in matched.items():
            track.correct(scan.people[index], scan)
        found = set(matched.values())
        for track in [track for track in found if not track.liveness.alive]:
            walkers = (other for other in self._tracks if other.displaced and other is not track)
            passed = any(other.box.shared_area(track.box) and self._tracked(other) for other in walkers)
            track.liveness.detected(track.head_box, passed=passed)
        for track in self._tracks:
            if track not in found:
                track.miss(scan)
                if track.evidence.missed_s and any(hides(other, track) for other in found):
                    track.drop_trackers()
        self._tracks = [t for t in self._tracks if t.id is not None or not t.evidence.missed_s]
        present = [track for track in self._tracks if self._tracked(track) and not track.evidence.missed_s]
        for index, seen in enumerate(scan.people):
            if index not in matched and seen.score >= SURE_SCORE and not is_duplicate(seen, scan, present):
                present.append(TrackState(seen, scan, self._time_s, self._pixel_aspect))
                self._tracks.append(present[-1])
        if self.chosen:
            for track, former in self._recogniser.match(self._tracks, self.chosen, scan.time_s):
                former.gallery = track.gallery  # Its own may be of someone on to whom it slipped.
                track.inherit(former)
                self._tracks.remove(former)
        self._limit()
        self._give_ids()

    def confirm_faces(self, frame: Frame) -> None:
        """Look in the frame last stepped for each lone face that has lost its tracker, or has had none yet.

        A scan may be some frames old. This puts a newcomer into the tracks of this very frame.
        """
        lone = [t for t in self._tracks if t.placed and not (t.has_body or t.tracklet)]
        for track in sorted(lone, key=lambda track: -track.head_box.area):
            if track.probed_s < track.evidence.face_s:
                self._start_tracklet(track, frame)

    def tracks(self) -> list[PersonTrack]:
        """Everyone who is tracked or coasting in the last frame, by id."""
        return sorted(
            track.report(track.id, tracked=tracked)
            for track in self._tracks
            if track.id is not None and ((tracked := self._tracked(track)) or self._coasting(track))
        )

    def learn(self, frame: Frame) -> None:
        """The work on the frame last stepped that can wait. TornFrameError from it does no harm."""
        if self._untested_s is not None and self._cuts.is_cut(layout_of(frame), self._untested_s):
            self._cut(self._time_s)
        bodies = as_bodies(t.box for t in self._tracks if t.template and not t.evidence.missed_s)
        for track in self._tracks:
            tracked = self._tracked(track)
            sought = tracked or (not track.has_body and self._coasting(track))
            if not (sought and self._needs_tracklet(track)) or not self._believed(track):
                track.tracklet = None
            if track.tracklet:
                track.tracklet.settle(frame)
            elif sought and self._needs_tracklet(track):
                self._start_tracklet(track, frame)
            if tracked and track.has_body:
                renew_template(track, frame, bodies)
            else:
                track.template = None

    def _cut(self, time_s: float) -> None:
        self._cut_s = time_s
        for track in self._tracks:
            track.vanish()

    def _start_tracklet(self, track: TrackState, frame: Frame) -> None:
        start_tracklet(track, frame, self.faces, self.new_tracker, self._tracks)
        if track.tracklet and track.id is None:
            track.id = next(self._ids)

    def saved(self, ids: Container[int]) -> list[SavedPerson]:
        """Those people, in view or not, for `restore` in another process."""
        return [
            SavedPerson.of(
                Sighting(t.box if t.has_body else None, t.head_box, 1.0, t.gallery.recent),
                t.evidence.seen_s,
                moved=t.liveness.alive,
            )
            for t in self._tracks
            if t.id in ids
        ]

    def restore(self, person: SavedPerson, number: int, warp: BoxWarp) -> None:
        """Remember someone under a new id. `warp` leads from their picture to that of the next `step`."""
        seen = person.observation(warp)
        track = TrackState(seen, Scan(person.seen_s, seen.box, 1.0, []), person.seen_s, self._pixel_aspect)
        track.id, track.evidence.trust, track.liveness.alive = number, 1.0, person.moved
        self._tracks.append(track)

    def _needs_tracklet(self, track: TrackState) -> bool:
        close_up = track.head_box.h > _CLOSE_UP_SHARE * self._picture.h
        return not track.has_body or close_up or self.every_face or self._is_target(track)

    def _is_target(self, track: TrackState) -> bool:
        return track.id is not None and (track.id == self.target or track.id in self.chosen)

    def _believed(self, track: TrackState) -> bool:
        if track.id in self.unscanned and track.evidence.supports_head(self._judged_s):
            return True
        return track.believed(self._picture, self._judged_s, patient=self._is_target(track))

    def _tracked(self, track: TrackState) -> bool:
        return track.placed and track.evidence.recent(self._judged_s) and self._believed(track)

    def _coasting(self, track: TrackState) -> bool:
        return track.coasting(self._picture, self._time_s)

    def _give_ids(self) -> None:
        new = [track for track in self._tracks if track.id is None and self._is_person(track)]
        for track in sorted(new, key=lambda track: -track.head_box.area):
            track.id = next(self._ids)

    def _is_person(self, track: TrackState) -> bool:
        evidence = track.evidence
        if not track.has_body:
            return False  # A lone face gets its id with its tracker.
        if evidence.face_s > -inf:
            return True
        part = any(
            other.id is not None and overlap(track.box, other.box) >= _PART_SHARE and self._tracked(other)
            for other in self._tracks
        )
        squat = track.box.h < _MIN_SLENDERNESS * track.box.w * self._pixel_aspect
        if evidence.detected_s == evidence.born_s:
            return evidence.best_score >= _CERTAIN_SCORE and not (part or (squat and track.clipped))
        if squat or (part and not track.displaced):
            return evidence.best_score >= _CERTAIN_SCORE
        return evidence.best_score >= (_MOVING_SCORE if track.displaced else _STILL_SCORE)

    def _limit(self) -> None:
        """Leave out the smallest and the longest unseen, and remember no more than as many again."""

        def importance(track: TrackState) -> tuple[bool, bool, float]:
            if not self._tracked(track):
                return self._is_target(track), False, track.evidence.seen_s
            return self._is_target(track), True, track.head_box.area * (_DISPLACES if track.id else 1)

        if len(self._tracks) > self.max_people:
            ranked = sorted(self._tracks, key=importance, reverse=True)
            for track in [t for t in ranked if self._tracked(t) or self._coasting(t)][self.max_people :]:
                self.dropped += self._tracked(track)
                track.vanish()
            kept = set([t for t in ranked if t.placed or t.id is not None][: 2 * self.max_people])
            self._tracks = [track for track in self._tracks if track in kept]
