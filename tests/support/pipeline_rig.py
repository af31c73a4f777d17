"""Runs the pipeline on a simulated scene in virtual time, with searches that come back late."""

import math
from random import Random
from typing import NamedTuple

from foveate.bus.messages import Event, Pose, Tracks
from foveate.sim.art.appearance import random_appearances
from foveate.sim.camera import SimulatedCamera, Truth
from foveate.sim.optics import Aim
from foveate.sim.scene import Person, Scene
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.pipeline import Pipeline
from foveate.tracking.synchronous import SynchronousPipeline
from foveate.video.frame import Frame
from foveate.vision.settings import TrackingSettings

FPS = 30
VIDEO_DELAY_S = 0.1
SEARCH_LATE_FRAMES = 2


class FrameResult(NamedTuple):
    t_s: float
    frame: Frame
    tracks: Tracks
    events: list[Event]
    truths: list[Truth]

    def id_on(self, person=0):
        """The id that is being tracked on a person's face, or None."""
        truth = self.truths[person].box
        near = [
            (math.dist(track.box.centre, truth.centre), track.id)
            for track in self.tracks.tracks
            if truth and track.state == "tracked"
        ]
        return min(near)[1] if near and min(near)[0] < 0.7 * truth.w else None


def scene_of(*routes, props=(), seed=0):
    people = tuple(map(Person, random_appearances(Random(seed), len(routes)), routes))
    return Scene(people, props, max(route.seconds for route in routes))


def following(scene):
    """An aim that trails the first person, as a head under control would."""
    return lambda t_s: scene.people[0].route.at(t_s - 0.3).pan_deg


class PipelineRig:
    def __init__(self, scene, detector, *, pan=lambda t_s: 0.0, zones=(), seed=0, optics=None, **settings):
        self.camera = SimulatedCamera(scene, optics, seed)
        self.number = 0
        self.link_up = True
        self.delay_error_s = 0.0
        """How much longer than the true video delay the poses say that it is."""
        self._pan = pan
        self._arguments = TrackingSettings(**settings), detector, zones
        self._start()

    def restart(self, gap_s):
        """Lose that much time, and all that tracking knew but for what the supervisor keeps."""
        self.number += round(gap_s * FPS)
        self._start(first_id=100, saved=self.pipeline.saved_targets())

    def _start(self, **kept):
        self.pipeline = Pipeline(*self._arguments, **kept)
        self._synchronous = SynchronousPipeline(
            self.pipeline, DetectionScheduler(self._arguments[1]), SEARCH_LATE_FRAMES
        )
        self._first_number = self.number

    def step(self, alter=lambda frame: frame):
        number, self.number = self.number, self.number + 1
        t_s = number / FPS
        arrived_ns = round((t_s + VIDEO_DELAY_S) * 1e9)
        aim, now = self._aim(t_s), self._aim(t_s + VIDEO_DELAY_S)
        if number == self._first_number and self.link_up:
            self.pipeline.add_pose(self._pose(aim, round(t_s * 1e9)))
        if self.link_up:
            self.pipeline.add_pose(self._pose(now, arrived_ns))
        frame = alter(self.camera.shoot(t_s, aim))
        tracks, events = self._synchronous.step(frame, number, arrived_ns)
        return FrameResult(t_s, frame, tracks, events, self.camera.truth(t_s, aim))

    def until(self, t_s, alter=lambda frame: frame):
        return [self.step(alter) for _ in range(self.number, round(t_s * FPS))]

    def _aim(self, t_s):
        return Aim(self._pan(t_s), 2.0, pan_dps=(self._pan(t_s + 0.01) - self._pan(t_s - 0.01)) / 0.02)

    def _pose(self, aim, t_ns):
        return Pose(
            t_ns=t_ns,
            pan=aim.pan_deg,
            tilt=aim.tilt_deg,
            zoom=1.0,
            pan_dps=aim.pan_dps,
            view_deg=aim.view_deg,
            video_delay_s=VIDEO_DELAY_S + self.delay_error_s,
        )


def target_results(scene, detector, seed=0, *, follow=False):
    """The scene from half a second in, when the operator picks the first person's track."""
    rig = PipelineRig(scene, detector, seed=seed, **({"pan": following(scene)} if follow else {}))
    first = rig.until(0.5)[-1]
    rig.pipeline.follow([first.id_on()])
    return [first, *rig.until(scene.seconds)]


def kept_target(results):
    """Whether the first person ends as the target, under the id that they had at first."""
    return results[0].id_on() == results[-1].id_on() == results[-1].tracks.target is not None
