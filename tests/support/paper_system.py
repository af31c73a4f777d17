"""The first paper's system in closed loop, by the daemon's pipeline and controller, against ground truth."""

from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from foveate.bus.messages import Tracks
from foveate.config import single_camera
from foveate.control.inputs import Observation
from foveate.sim.camera import Truth
from foveate.sim.optics import Aim
from foveate.sim.scenarios import LEAD_IN_S, scenario
from foveate.tools.demo import paper_system
from foveate.tools.rehearsal.cases import usual_camera
from foveate.tools.rehearsal.closed_loop import ClosedLoop
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.pipeline import Pipeline
from foveate.tracking.synchronous import SynchronousPipeline
from foveate.vision.detectors import detector_for
from foveate.vision.trackers.meanshift.face_model import sample_histogram
from foveate.vision.trackers.meanshift.model_file import RG_SIDE, VERSION, FaceModel

PAPER = paper_system(single_camera("/dev/video0"))
DELAY_MS = 70
EMPTY_FRAMES = 17
ON_FACE_IOU = 0.3
HELD_FRAMES = 10


class Look(NamedTuple):
    t_s: float
    truth: Truth
    tracks: Tracks

    @property
    def on_face(self):
        """Whether the target is tracked, and is the face."""
        tracked = (t.box for t in self.tracks.tracks if t.id == self.tracks.target and t.state == "tracked")
        return bool(self.truth.box) and any(box.iou(self.truth.box) > ON_FACE_IOU for box in tracked)


class PaperVision:
    """A search's result comes two frames late, which is the worse of the daemon's cases."""

    def __init__(self, face_model, empty_room=None):
        detection = msgspec.structs.replace(PAPER.detection, face_model=face_model)
        detector = detector_for(detection)
        self.pipeline = Pipeline(PAPER.cameras["main"].tracking, detector, detection=detection)
        self._synchronous = SynchronousPipeline(self.pipeline, DetectionScheduler(detector), late_frames=2)
        self.add_pose, self._empty_room, self.looks = self.pipeline.add_pose, empty_room, []
        self.had_target = False

    def look(self, shot):
        if self._empty_room and shot.number < EMPTY_FRAMES:
            shot = replace(shot, camera=self._empty_room)
        message = self._synchronous.step(shot.frame, shot.number, shot.arrived_ns)[0]
        if shot.truth:
            self.looks.append(Look(shot.exposed_ns / 1e9, shot.truth[0], message))
        self.had_target |= message.target is not None
        return Observation.of(message)


def play(name, seed, face_model="skin", *, seconds=None, appearing=False, **control):
    """With `appearing`, the room is empty at first, and the looks begin when the person is there."""
    camera = usual_camera(name, DELAY_MS, seed)
    rig = camera.rig(scenario(name, seed), seed)
    vision = PaperVision(face_model, camera.rig(scenario("empty"), seed).camera if appearing else None)
    settings = msgspec.structs.replace(PAPER.cameras["main"].control, **control)
    loop = ClosedLoop.following(rig, vision, camera.measured, settings)
    loop.run(seconds or rig.camera.scene.seconds)
    return loop, vision.looks


def learnt_model(name, seed, folder):
    """The mean histogram of that scene's face from three distances, as `foveate model learn` stores it."""
    camera = usual_camera(name, DELAY_MS, seed).rig(scenario(name, seed), seed + 1).camera
    samples = []
    for t_s, view_deg in (0.3, 48), (0.9, 30), (1.5, 15):
        truth = camera.truth(t_s, Aim(0, 0, 48))[0]
        aim = Aim(truth.pan_deg, truth.tilt_deg, view_deg)
        samples.append(sample_histogram(camera.shoot(t_s, aim), camera.truth(t_s, aim)[0].box))
    shares = np.mean(samples, 0).reshape(RG_SIDE, RG_SIDE)
    bins = [(r, g, float(shares[r, g])) for r, g in np.argwhere(shares > 0).tolist()]
    (path := folder / f"{name}-{seed}.json").write_bytes(msgspec.json.encode(FaceModel(VERSION, 3, bins)))
    return str(path)


def frames_to_track(looks):
    """The frames that pass before the face is the target and stays so. Infinite if it never is."""
    on = [look.on_face for look in looks]
    return next((n for n in range(len(on) - HELD_FRAMES) if all(on[n : n + HELD_FRAMES])), np.inf)


def frames_to_recover(looks):
    """For each full occlusion, counted from when half of the face is uncovered and in the picture."""
    waits, hidden = [], False
    for number, look in enumerate(looks):
        if look.truth.visible == 0:
            hidden = True
        elif hidden and look.truth.visible >= 0.5 and look.truth.box:
            hidden = False
            waits.append(frames_to_track(looks[number:]))
    return waits + [np.inf] * hidden


def face_sizes(looks, height=360):
    """The face's true height over the one that the zoom is to hold, once the first zoom has had its time."""
    sizes = (look.truth.box.h if look.truth.box else 0 for look in looks if look.t_s >= LEAD_IN_S + 2)
    return np.fromiter(sizes, float) / height / PAPER.cameras["main"].control.face_size
