"""One camera's tracking pipeline: frames, poses and detections in; tracks, a target and events out."""

from collections.abc import Sequence
from functools import partial
from itertools import count
from math import inf
from typing import Any

from foveate.bus.messages import Detections, Event, Pose, Track, Tracks
from foveate.errors import FoveateError
from foveate.geometry.box import Box
from foveate.geometry.view import View
from foveate.geometry.zones import Zone
from foveate.tracking.carrying import load_kernels
from foveate.tracking.cue_gate import passed_over
from foveate.tracking.exclusion import Exclusions, surround
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.manual_track import ManualTrack, clip_to_picture
from foveate.tracking.paper_tracker import PaperTracker
from foveate.tracking.people_tracker import PeopleTracker
from foveate.tracking.reacquire import POSE_WAIT_S, SavedTargets
from foveate.tracking.scan import Scan, scan_of
from foveate.tracking.target_selector import CROSSING_S, TargetSelector
from foveate.tracking.track import PersonTrack
from foveate.tracking.warm_up import warm_up_frames
from foveate.tracking.zone_faults import ZoneFaults
from foveate.video.frame import Frame
from foveate.vision.detector import Detector
from foveate.vision.methods import create_tracker
from foveate.vision.settings import DetectionSettings, TrackingSettings
from foveate.vision.tracker import CameraMotion, Result, Tracker
from foveate.vision.trackers.meanshift.model_file import EMBEDDED

_SAME_BOX_IOU = 0.4
"""A drawn box that overlaps someone's head or body this much means that person."""
_WARM_UP_STEPS = 12


class Pipeline:
    """Give it poses and detections as they come. `step` each frame, pass the result on, then call `learn`.

    It waits for nothing: a frame is paired with the best pose known so far.
    """

    def __init__(
        self,
        settings: TrackingSettings,
        detector: Detector,
        zones: Sequence[Zone] = (),
        *,
        first_id: int = 1,
        detection: DetectionSettings | None = None,
        saved: SavedTargets | None = None,
        frames_group: bool = False,
    ) -> None:
        """`first_id` and `saved` come from the worker that ran before a restart."""
        self._ids = count(first_id)
        self._new_tracker = _track_factory(settings, detector, detection)
        self._tracker = self._multi_tracker(settings, detector)
        self._people: dict[int, PersonTrack] = {}
        """Those of the last frame, by id."""
        self._people_before = self._people
        self._scans: list[tuple[Scan, FrameGeometry]] = []
        """Those that the tracker has yet to take, each with the geometry of its frame."""
        self._selector = TargetSelector(settings, frames_group=frames_group)
        self.exclusions = Exclusions(zones)
        self._poses = self.exclusions.poses
        self._zone_faults = ZoneFaults()
        self._target_clear_s = -inf
        """When the target was last known to be outside the exclusion zones."""
        self._manual: ManualTrack | None = None
        self._geometry: FrameGeometry | None = None
        self._last: list[Track] = []
        self._number, self._time_s = -1, 0.0
        self.target_confirmed = False
        """Whether a detector saw the target's face in the last frame, and a picture of it may be saved."""
        self._saved = saved
        """The targets from before a restart, until the tracker has been told of them."""
        self._first_s = inf

    @property
    def dropped_faces(self) -> int:
        return self._tracker.dropped

    def saved_targets(self) -> SavedTargets | None:
        """For the pipeline that runs after a restart. A drawn box is not kept, and a group forms anew."""
        selector = self._selector
        if self._saved or self._geometry is None:
            return self._saved
        one = () if selector.frames_group else selector.targets
        people = self._tracker.saved(selector.choice.held or one)
        return (
            SavedTargets(self._time_s, self._geometry, people, bool(selector.choice.held)) if people else None
        )

    def configure(
        self,
        settings: TrackingSettings,
        detector: Detector,
        zones: Sequence[Zone],
        detection: DetectionSettings | None = None,
        *,
        frames_group: bool = False,
    ) -> None:
        """Change settings between frames. Everyone keeps their id."""
        new_tracker = _track_factory(settings, detector, detection)
        if settings.follows_paper(detector.name) != isinstance(self._tracker, PaperTracker):
            self._hand_over(self._multi_tracker(settings, detector))
        self._tracker.faces, self._tracker.max_people = detector, settings.max_faces
        if isinstance(self._tracker, PeopleTracker):
            self._tracker.every_face = settings.method != "face"
        if new_tracker.keywords != self._new_tracker.keywords:
            self._new_tracker = self._tracker.new_tracker = new_tracker
            self._tracker.restart_trackers()
            self.warm_up()
        if zones != self.exclusions.zones:
            self._target_clear_s = -inf
        self._selector.settings, self._selector.frames_group = settings, frames_group
        self.exclusions.zones = zones

    def add_pose(self, pose: Pose) -> None:
        self._poses.add(pose)

    def add_detections(self, found: Detections, frame: Frame) -> None:
        """Take the result of a search of `frame`, which need not have been stepped yet.

        It may raise TornFrameError.
        """
        exposure_ns = self._poses.exposure_ns(found.t_ns)
        geometry = self._geometry_at(exposure_ns, frame.width, frame.height, frame.pixel_aspect)
        self._scans.append((scan_of(found, frame), geometry))
        if found.frame <= self._number:
            self._correct(self._time_s)

    def follow(self, tracks: Sequence[int]) -> None:
        """Follow those ids together, or with none choose afresh. Someone who is waited for may be named."""
        ids = [known.id for known in self._last]
        for track in tracks:
            if track not in ids and track not in self._selector.choice.held:
                now = f"The tracks in view are {', '.join(map(str, ids))}" if ids else "Nobody is in view"
                raise FoveateError(f"there is no track {track}. {now}.")
        self._saved = None
        self._selector.follow(tracks, self._time_s)

    def follow_box(self, box: Box, seen_from: tuple[float, float, float] | None = None) -> int:
        """Follow whatever is in that box, and return its id.

        The box is in the last frame, or in a picture with the pan, tilt and field of view `seen_from`.
        """
        if self._geometry is None:
            raise FoveateError("no picture has come from the camera yet.")
        width, height, view = self._geometry
        if seen_from and view:
            then = view._replace(pan_deg=seen_from[0], tilt_deg=seen_from[1], view_deg=seen_from[2])
            moved = then.warp(box, view)
            if moved is None or clip_to_picture(moved, width, height) is None:
                raise FoveateError("what was in the box has left the picture, because the head has turned.")
            box = moved
        if (inside := clip_to_picture(box, width, height)) is None:
            raise FoveateError(f"the box covers no part of the {width}×{height} picture.")
        self._saved = None
        for track in self._last:
            is_person = track.id in self._people and track.state == "tracked"
            if is_person and any(
                part and part.iou(inside) > _SAME_BOX_IOU for part in (track.box, track.body)
            ):
                self._selector.follow([track.id], self._time_s, "the operator drew a box around it")
                return track.id
        self._manual = ManualTrack(next(self._ids), inside, partial(create_tracker, "object"))
        self._selector.follow([self._manual.id], self._time_s, "the operator drew a box around it")
        return self._manual.id

    def step(
        self, frame: Frame, number: int, arrived_ns: int, ready_ns: int = 0
    ) -> tuple[Tracks, list[Event]]:
        """Track in the frame that reached this box at `arrived_ns`. It may raise TornFrameError."""
        exposure_ns = self._poses.exposure_ns(arrived_ns)
        # Trackers count in times of arrival, which do not jump when the estimate of the delay does.
        time_s = arrived_ns / 1e9
        geometry = self._geometry_at(exposure_ns, frame.width, frame.height, frame.pixel_aspect)
        self._move_to(geometry)
        if self._saved:
            self._restore(self._saved, geometry, time_s)
        selector = self._selector
        self._tracker.target, self._tracker.chosen = selector.target, selector.choice.held
        if self._manual and self._manual.id not in selector.choice.held:
            self._manual = None
        manual = self._manual.step(frame, time_s) if self._manual else None
        self._tracker.step(frame, time_s)
        self._correct(time_s)
        self._tracker.confirm_faces(frame)
        self._people_before, self._people = (
            self._people,
            {person.id: person for person in self._tracker.tracks()},
        )
        tracks = [as_track(p.id, p.head, geometry.view, p.body, face=p.face) for p in self._people.values()]
        for track, person in zip(tracks, self._people.values(), strict=True):
            track.still, track.headless = not person.moved, person.headless
        if self._manual and manual:
            tracks.append(as_track(self._manual.id, manual, geometry.view))
            tracks[-1].still = True

        excluded = self.exclusions.test_for(frame, arrived_ns)
        withheld = {track.id for track in tracks if excluded(track.box)}
        events = self._zone_faults.check(
            self.exclusions.zones, self._poses.latest, bool(geometry.view), time_s
        )
        events += self._choose(tracks, withheld, geometry, time_s, exposure_ns)
        target = self._tracker.target = selector.target
        self._tracker.unscanned = withheld.intersection(selector.choice.held)
        followed = next((track for track in tracks if track.id == target), None)
        self.target_confirmed = (
            followed is not None
            and self.saw_face(followed.id)
            and not (self.exclusions.in_force and any(map(excluded, surround(followed.box))))
        )
        if followed and followed.id not in withheld:
            self._target_clear_s = time_s
        elif followed and self._may_cross(followed, time_s):
            withheld.remove(followed.id)
        withheld.difference_update(selector.choice.held)
        tracks = [track for track in tracks if track.id not in withheld]
        self._last, self._number, self._time_s = tracks, number, time_s
        if not any(track.id == target for track in tracks):
            target = None
        message = Tracks(
            t_ns=exposure_ns,
            frame=number,
            ready_ns=ready_ns,
            arrived_ns=arrived_ns,
            width=frame.width,
            height=frame.height,
            pixel_aspect=frame.pixel_aspect,
            detector=self._tracker.faces.name,
            target=target,
            targets=tuple(track for track in selector.targets if track not in withheld),
            waiting_for=selector.choice.missing,
            tracks=tracks,
        )
        return message, events

    def saw_face(self, track: int) -> bool:
        """Whether a detector saw that person's face in the last frame."""
        now, before = self._people.get(track), self._people_before.get(track)
        return bool(now and before and now.face_s > before.face_s)

    def learn(self, frame: Frame) -> None:
        """The deferred part of `step`: update the models. TornFrameError from it does no harm."""
        if self._manual:
            self._manual.learn(frame)
        self._tracker.learn(frame)

    def warm_up(self) -> None:
        """Compile and load all that tracking may need, so that no frame has to wait for it."""
        frames = warm_up_frames()
        box = Box(60, 40, 40, 40)
        load_kernels(frames[0], self._tracker.faces)
        for tracker in self._new_tracker(), create_tracker("object"):
            tracker.init(frames[0], box)
            for frame in frames:
                for _ in range(_WARM_UP_STEPS):
                    tracker.update(frame, CameraMotion(0.5, 0.0, 1.01))

    def _multi_tracker(self, settings: TrackingSettings, detector: Detector) -> PeopleTracker | PaperTracker:
        arguments = detector, self._new_tracker, self._ids, settings.max_faces
        if settings.follows_paper(detector.name):
            return PaperTracker(*arguments)
        tracker = PeopleTracker(*arguments)
        tracker.every_face = settings.method != "face"
        return tracker

    def _hand_over(self, tracker: PeopleTracker | PaperTracker) -> None:
        """Go on with another kind of tracker, under the same ids."""
        for number in {*self._people, *self._selector.targets, *self._selector.choice.held}:
            in_view = number in self._people and not self._people[number].head.lost
            for person in self._tracker.saved([number]):
                if isinstance(tracker, PaperTracker):
                    tracker.restore(person, number, lambda box: box, in_view=in_view)
                else:
                    tracker.restore(person, number, lambda box: box)
        tracker.dropped, self._tracker = self._tracker.dropped, tracker

    def _correct(self, time_s: float) -> None:
        """Give the tracker the scans of frames up to this time, in the pixels of the last frame."""
        scans, self._scans = self._scans, []
        for scan, geometry in scans:
            if scan.time_s > time_s or self._geometry is None:
                self._scans.append((scan, geometry))
            elif geometry == self._geometry:
                self._tracker.correct(scan)
            else:
                self._tracker.correct(scan.warped(geometry.warp_to(self._geometry)))

    def _may_cross(self, target: Track, time_s: float) -> bool:
        """Whether to publish a target that is, or could be, in an exclusion zone."""
        placed = target.pan is not None or not self.exclusions.need_pose
        located = target.state == "tracked" and placed  # The selector times its crossing.
        return located or time_s - self._target_clear_s <= CROSSING_S

    def _restore(self, saved: SavedTargets, geometry: FrameGeometry, time_s: float) -> None:
        self._first_s = min(self._first_s, time_s)
        if saved.geometry.view and not geometry.view and time_s - self._first_s < POSE_WAIT_S:
            return
        self._saved = None
        if saved.worth_finding(time_s, self._selector.settings.wait_s):
            ids = [next(self._ids) for _ in saved.people]
            for person, number in zip(saved.people, ids, strict=True):
                self._tracker.restore(person, number, saved.geometry.warp_to(geometry))
            self._selector.resume(ids, time_s, chosen=saved.chosen)

    def _choose(
        self,
        tracks: list[Track],
        withheld: set[int],
        geometry: FrameGeometry,
        time_s: float,
        exposure_ns: int,
    ) -> list[Event]:
        if self._saved:
            return []
        people, zones = self._people.values(), self.exclusions.usable_zones
        unmoved = {person.id for person in people if not person.moved}
        barred = withheld | {person.id for person in people if person.headless}
        barred |= passed_over(tracks, self._poses, exposure_ns, geometry.view).difference(
            self._selector.targets
        )
        return self._selector.choose(tracks, zones, geometry, time_s, unmoved=unmoved, barred=barred)

    def _geometry_at(self, exposure_ns: int, width: int, height: int, pixel_aspect: float) -> FrameGeometry:
        pose = self._poses.at(exposure_ns)
        view = View.of(pose, width, height, pixel_aspect) if pose and pose.view_deg else None
        return FrameGeometry(width, height, view)

    def _move_to(self, geometry: FrameGeometry) -> None:
        before, self._geometry = self._geometry or geometry, geometry
        if before == geometry:
            return
        warp = before.warp_to(geometry)
        self._tracker.warp(warp)
        if self._manual:
            self._manual.warp(warp)
        if before[:2] != geometry[:2]:
            self._tracker.restart_trackers()
            if self._manual:
                self._manual.restart_tracker()


def _track_factory(
    settings: TrackingSettings, detector: Detector, detection: DetectionSettings | None
) -> partial[Tracker]:
    """Its trackers do not search the whole picture, which the detector does."""
    detection = detection or DetectionSettings()
    options: dict[str, Any] = {"face_model": detection.face_model, "detector": detector, "roam": False}
    if settings.method == "comaniciu-ramesh":
        options["detection_threshold"] = detection.threshold
        if detector.name == "colour":
            options["face_model"] = detection.face_model or EMBEDDED
    return tracker_factory(settings, **options)


def tracker_factory(settings: TrackingSettings, **options: Any) -> partial[Tracker]:
    """`create_tracker` with these settings, and any other of its options."""
    options |= {"kalman": settings.kalman, "failure_threshold": settings.failure_threshold}
    return partial(create_tracker, method=settings.method, **options)


def as_track(
    number: int, result: Result, view: View | None, body: Box | None = None, *, face: bool = False
) -> Track:
    pan, tilt = view.direction(*result.box.centre) if view else (None, None)
    return Track(
        number,
        "coasting" if result.lost else "tracked",
        result.box,
        result.score,
        pan,
        tilt,
        result.rho,
        result.phi,
        result.gamma,
        result.angle_deg,
        result.iterations,
        result.axes_px,
        body,
        face,
    )
