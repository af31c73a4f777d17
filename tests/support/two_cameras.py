"""A fixed camera and a head 3 m apart in one simulated room, in virtual time."""

import math
from functools import cache
from random import Random
from typing import NamedTuple

from foveate.bus.messages import Event, Pose, Track, Tracks
from foveate.calibration import Calibration
from foveate.control.controller import Controller
from foveate.control.cueing.fit import Correspondence, fit_clicks
from foveate.control.cueing.source import CueSource
from foveate.control.cueing.walk import Walk
from foveate.control.inputs import Observation, OperatorRequest
from foveate.control.loop import ControlLoop
from foveate.control.settings import ControlSettings, CueSettings
from foveate.geometry.box import Box
from foveate.geometry.pose_history import PoseHistory
from foveate.geometry.view import View
from foveate.geometry.zones import Spot, Zone
from foveate.sim.art.appearance import random_appearances
from foveate.sim.camera import SimulatedCamera
from foveate.sim.head import VirtualHead
from foveate.sim.optics import Aim, Optics
from foveate.sim.placement import Placement
from foveate.sim.rig import Rig, Shot
from foveate.sim.routes import Route
from foveate.sim.scene import Person, Scene
from foveate.tracking.cue_gate import passed_over
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.manual_track import clip_to_picture
from foveate.tracking.pipeline import Pipeline
from foveate.tracking.target_selector import TargetSelector
from foveate.vision.settings import DetectionSettings, TrackingSettings

CUES = (CueSettings("wide", ("floor",)),)
ZONE_CORNERS_M = (-2.2, 1.5), (2.2, 1.5), (2.2, 4.8), (-2.2, 4.8)
WALK_M = (0, 2), (2.8, 2), (2.8, 5.5), (-2.8, 5.5), (-2.8, 2), (0, 3.7), (2.5, 3.7), (-1, 1.2), (-1, 5)
MEDIUM_FACE = 0.134, 0.245
"""Of the picture's height: nearer to a medium shot's 20% than to a full shot's 9% or a close one's 30%."""
FOUND_AFTER_S = 0.3


class Site(NamedTuple):
    """How the two cameras are built and hung."""

    seed: int
    head: Optics
    fixed: Optics
    aim: Aim
    delays_s: tuple[float, float]

    @classmethod
    def random(cls, seed):
        rng = Random(f"site {seed}")
        side = rng.choice((-1.5, 1.5))
        head = Optics(placement=Placement(side, -2.5, rng.uniform(2.0, 2.7), rng.uniform(-15, 15)))
        place = Placement(-side, -2.5, rng.uniform(2.2, 2.8), 8 * side + rng.uniform(-5, 5))
        fixed = Optics(placement=place, fps=15, distortion=rng.uniform(0.03, 0.15))
        aim = Aim(0, rng.uniform(-22, -14), rng.uniform(75, 95))
        return cls(seed, head, fixed, aim, (rng.uniform(0.1, 0.3), rng.uniform(0.1, 0.3)))

    def feet(self, x_m, z_m):
        """Where the fixed camera sees a spot of the floor, in shares of its picture."""
        body = SimulatedCamera(scene_of(0, Route.from_point(x_m, z_m)), self.fixed).truth(0, self.aim)[0].body
        return body.centre[0] / self.fixed.width, (body.y + body.h) / self.fixed.height

    def direction(self, x_m, z_m):
        """The head's pan and tilt to that spot."""
        place = self.head.placement
        x, z = x_m - place.x_m, z_m - place.z_m
        tilt = -math.atan2(place.height_m, math.hypot(x, z))
        return math.degrees(math.atan2(x, z)) - place.heading_deg, math.degrees(tilt)


@cache
def zone_of(site):
    return Zone(name="floor", kind="count", polygon=tuple(site.feet(*corner) for corner in ZONE_CORNERS_M))


def scene_of(seed, *routes):
    return Scene(tuple(map(Person, random_appearances(Random(seed), len(routes)), routes)))


def walk_through(points_m, speed_mps, wait_s=1.0):
    route = Route.from_point(*points_m[0]).stand(wait_s)
    for point in points_m[1:]:
        route.walk_to_point(*point, speed_mps)
    return route


class NoisyTracks:
    """The truth as a tracker might give it: late, jittery and biased. The product chooses the target."""

    def __init__(self, seed):
        self.hidden = ()
        self._random, self._poses = Random(seed), PoseHistory()
        self._selector = TargetSelector(TrackingSettings())
        self._since_s, self._size = {}, self._random.uniform(0.9, 1.1)

    def add_pose(self, pose):
        self._poses.add(pose)

    def step(self, shot):
        optics, now_s, gauss = shot.camera.optics, shot.arrived_ns / 1e9, self._random.gauss
        sharp = abs(shot.aim.pan_dps) < 1.5 * shot.aim.view_deg
        seen = {
            n: t for n, t in enumerate(shot.truth, 1) if t.box and t.visible > 0.5 and n not in self.hidden
        }
        self._since_s = {number: self._since_s.get(number, now_s) for number in seen if sharp}
        exposure_ns = self._poses.exposure_ns(shot.arrived_ns)
        pose = self._poses.at(exposure_ns)
        view, tracks = pose and View.of(pose, optics.width, optics.height), []
        for number in (
            number for number, since_s in self._since_s.items() if now_s > since_s + FOUND_AFTER_S
        ):
            face, body = seen[number].box, seen[number].body
            x, y = (at + gauss(0, 0.02 * face.h + 0.3) for at in face.centre)
            box = Box.around(x, y, face.w * self._size, face.h * self._size)
            body = clip_to_picture(body._replace(h=body.h * gauss(1, 0.02)), optics.width, optics.height)
            direction = view.direction(x, y) if view else ()
            tracks.append(Track(number, "tracked", box, 1.0, *direction, body=body, face=True))
        barred = passed_over(tracks, self._poses, exposure_ns, view)
        self._selector.choose(
            tracks, (), FrameGeometry(optics.width, optics.height, view), now_s, barred=barred
        )
        return Tracks(
            t_ns=exposure_ns,
            frame=shot.number,
            ready_ns=0,
            arrived_ns=shot.arrived_ns,
            width=optics.width,
            height=optics.height,
            target=self._selector.target,
            targets=self._selector.targets,
            tracks=tracks,
        )


class RealTracks:
    """Rendered frames through the daemon's detectors and trackers, with searches one frame late."""

    def __init__(self, seed):
        from foveate.tracking.detection_scheduler import DetectionScheduler
        from foveate.tracking.synchronous import SynchronousPipeline

        faces, bodies = _detectors()
        pipeline = Pipeline(TrackingSettings(), faces)
        self._pipeline = SynchronousPipeline(pipeline, DetectionScheduler(faces, bodies), late_frames=1)
        self.add_pose = pipeline.add_pose

    def step(self, shot):
        return self._pipeline.step(shot.frame, shot.number, shot.arrived_ns)[0]


@cache
def _detectors():
    from foveate.vision.detectors import body_detector_for, detector_for

    return detector_for(DetectionSettings()), body_detector_for(DetectionSettings())


class TwoCameras:
    def __init__(
        self, site, scene, pairing=None, *, pan_deg=0, tracks=NoisyTracks, calibrated=True, **settings
    ):
        self.site, self.head = site, VirtualHead(pan_deg=pan_deg, tilt_deg=-8, seed=site.seed)
        self.rig = Rig(
            scene, head=self.head, optics=site.head, video_delay_s=site.delays_s[0], seed=site.seed
        )
        known = Calibration(profile=self.head.profile, video_delay_s=site.delays_s[0]) if calibrated else None
        self.controller = Controller(ControlSettings(cues=CUES if pairing else (), **settings), known)
        self.loop = ControlLoop(self.rig.link, {"main": self.controller})
        self.source = pairing and CueSource("wide", pairing, [zone_of(site)], ())
        self.fixed = SimulatedCamera(scene, site.fixed, site.seed)
        self.head_tracks, self.fixed_tracks = tracks(site.seed), tracks(site.seed + 1)
        self.walk, self.messages, self._fixed_frames = Walk(), [], 0
        self.on_target = False
        """Whether the head's own tracking has the scene's first person as its target."""

    def until(self, t_s):
        rig, until_ns, site = self.rig, round(t_s * 1e9), self.site
        while rig.now_ns < until_ns:
            exposed_ns = round(self._fixed_frames / site.fixed.fps * 1e9)
            arrives_ns = exposed_ns + round(site.delays_s[1] * 1e9)
            if shot := rig.wait(min(self.loop.wake_ns(), until_ns, arrives_ns)):
                self.walk.add_head(message := self.head_tracks.step(shot))
                self.loop.enqueue("main", Observation.of(message))
                face, boxes = shot.truth[0].box, [t.box for t in message.tracks if t.id == message.target]
                self.on_target = bool(face and boxes and math.dist(face.centre, boxes[0].centre) < face.h)
            if rig.now_ns >= arrives_ns:
                shot = Shot(self.fixed, self._fixed_frames, exposed_ns, arrives_ns, site.aim)
                self._fixed_frames += 1
                self.walk.add_fixed(message := self.fixed_tracks.step(shot))
                if self.source and (cues := self.source.update(message)):
                    self.loop.enqueue("main", cues)
            for _, message in self.loop.tick(rig.now_ns):
                self.messages.append(message)
                if isinstance(message, Pose):
                    self.head_tracks.add_pose(message)
        return self

    def order(self, request):
        self.loop.enqueue("main", OperatorRequest(request))
        return self

    def events(self):
        return [message.event for message in self.messages if isinstance(message, Event)]

    def face(self, person=0):
        """Where the head's picture truly has a face now, in shares of its sides."""
        optics, now_ns = self.site.head, self.rig.now_ns
        box = self.rig.camera.truth(now_ns / 1e9, Aim.of(self.head, now_ns))[person].box
        return box and Box(
            *(n / side for n, side in zip(box, (optics.width, optics.height) * 2, strict=True))
        )

    def in_medium_shot(self):
        """The head follows the first person by its own tracking, with their whole face well inside."""
        face, following = self.face(), self.on_target and self.controller.activity.state == "following"
        placed = face and 0.15 < face.centre[0] < 0.85 and face.y > 0 and face.centre[1] < 0.55
        return bool(following and placed and MEDIUM_FACE[0] < face.h < MEDIUM_FACE[1])


def paired_by_walk(site, tracks=NoisyTracks, points_m=WALK_M, **options):
    route = walk_through(points_m, 0.9, 2.0)
    pan_deg = site.direction(*points_m[0])[0]
    room = TwoCameras(site, scene_of(site.seed, route), pan_deg=pan_deg, tracks=tracks, **options)
    return room.until(route.seconds).walk.fit()


def clicks_on(site, spots_m=(*ZONE_CORNERS_M, (0, 3), (0.5, 6))):
    """Each misses by a pixel in the fixed picture, and by 0.1° in the head's."""
    rng, matches = Random(site.seed), []
    for spot in spots_m:
        (x, y), (pan, tilt) = site.feet(*spot), site.direction(*spot)
        point = x + rng.gauss(0, 1 / site.fixed.width), y + rng.gauss(0, 1 / site.fixed.height)
        matches.append(Correspondence(point, (pan + rng.gauss(0, 0.1), tilt + rng.gauss(0, 0.1))))
    return matches


def paired_by_clicks(site):
    return fit_clicks(clicks_on(site), 9 / 16, inverted=False)


def entry(site, pairing, seed, **options):
    """Someone walks in from a side or from the back and crosses the zone, while the head looks away.

    In every other one, a bystander stands behind the zone. Returns the room, and when the feet enter.
    """
    rng = Random(f"entry {seed}")
    side, speed_mps = rng.choice((-1, 1)), rng.uniform(0.7, 1.5)
    start = (side * 3.6, rng.uniform(2.2, 4.4)) if rng.random() < 0.7 else (side * rng.uniform(0, 2), 6.2)
    goal = -side * rng.uniform(0, 3.5), rng.uniform(1.6, 4.2)
    bystanders = [Route.from_point(rng.uniform(-3, 3), rng.uniform(5.4, 6.2))] * (seed % 2)
    scene = scene_of(seed, walk_through((start, goal), speed_mps, 0.5), *bystanders)
    side = rng.choice((-1, 1))
    pans = [site.direction(x, z)[0] for x, z in (start, (-3, 5.4), (3, 5.4))]
    room = TwoCameras(site, scene, pairing, pan_deg=(max if side > 0 else min)(pans) + side * 35, **options)
    for step in range(500):
        body = room.fixed.truth(step / 50, site.aim)[0].body
        feet = body and Spot(body.centre[0] / site.fixed.width, (body.y + body.h) / site.fixed.height)
        if feet and zone_of(site).holds(feet):
            return room, step / 50
    raise AssertionError("the walker never enters the zone")


def seconds_to_medium_shot(room, entered_s, most_s=3.0, held_s=0.5):
    """From the entry until a medium shot that then lasts. None if that takes too long."""
    since_s, step = None, 0
    while since_s is not None or step / 20 <= most_s:
        good = room.until(entered_s + step / 20).in_medium_shot()
        since_s = (step / 20 if since_s is None else since_s) if good else None
        if good and step / 20 >= since_s + held_s:
            return since_s
        step += 1
    return None
