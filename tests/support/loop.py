"""The controller in a closed loop in virtual time, with noisy ground truth and ways to inject faults."""

from random import Random

import msgspec
import pytest
from msgspec.structs import replace

from foveate.bus.messages import Command, Event, Pose
from foveate.calibration import Calibration
from foveate.control.controller import Controller
from foveate.control.inputs import Observation, OperatorRequest
from foveate.control.loop import ControlLoop
from foveate.control.settings import ControlSettings
from foveate.ptz.connect import link_over
from foveate.ptz.motion import Motion
from foveate.sim.art.appearance import random_appearances
from foveate.sim.camera import SimulatedCamera
from foveate.sim.head import EVI_D30, VirtualHead
from foveate.sim.optics import Aim
from foveate.sim.rig import Rig
from foveate.sim.routes import Route
from foveate.sim.scene import Person, Scene
from foveate.sim.servers.cameras import virtual_address
from foveate.sim.servers.memory import MemoryPort
from foveate.sim.servers.visca import ViscaCamera
from foveate.tools.rehearsal.closed_loop import CAMERA, ClosedLoop
from foveate.tools.rehearsal.direct import DirectLink
from foveate.tools.rehearsal.perception import NoisyGroundTruth

each_style = pytest.mark.parametrize("style", ["smooth", "tight"])


def person(pan_deg=0.0, distance_m=2.8, **options):
    return Route(pan_deg, distance_m, **options)


class _DistortedLoop(ControlLoop):
    def enqueue(self, camera, item):
        if item := self.distort(item) if isinstance(item, Observation) else item:
            super().enqueue(camera, item)


class Loop(ClosedLoop):
    """The head starts on the face. `known` is the calibration: by default the truth, and None for none."""

    def __init__(
        self, scene, delay_s=0.2, *, profile=EVI_D30, known=..., zoom=0.0, direct=False, rig=None, **settings
    ):
        if isinstance(scene, Route):
            scene = Scene((Person(random_appearances(Random(0), 1)[0], scene),), seconds=scene.seconds)
        face = SimulatedCamera(scene, (rig or {}).get("optics")).truth(0, Aim())[0]
        self.head = VirtualHead(profile, face.pan_deg, face.tilt_deg, zoom)
        rig = Rig(scene, head=self.head, video_delay_s=delay_s, **rig or {})
        self.visca, address = ViscaCamera(self.head), virtual_address("visca")
        self.port = MemoryPort(self.visca, address)
        rig.link = DirectLink(self.head) if direct else link_over(self.port, {CAMERA: address})
        if known is ...:
            known = Calibration(profile=self.head.profile, video_delay_s=delay_s)
        self.controller = Controller(ControlSettings(**settings), known)
        super().__init__(rig, _DistortedLoop(rig.link, {CAMERA: self.controller}), NoisyGroundTruth())
        self.distort()

    def distort(self, how=lambda observation: observation):
        """From now on, pass each observation through `how`. It drops one by returning None."""
        self.policy.distort = how
        return self

    def hide(self):
        return self.distort(lambda observation: replace(observation, subject=None))

    def until(self, t_s):
        self.run(t_s)
        return self

    def order(self, request):
        self.policy.enqueue(CAMERA, OperatorRequest(request))
        return self

    @property
    def pose(self):
        return self.head.pose(self.rig.now_ns)

    @property
    def moving(self):
        return self.head.moving(self.rig.now_ns)

    @property
    def magnification(self):
        return self.head.profile.magnification_at(self.pose.zoom_position)

    @property
    def last_pose(self):
        """The last pose that was published."""
        return self.seen(Pose)[-1]

    def seen(self, schema, from_s=0.0):
        return [m for m in self.messages if isinstance(m, schema) and m.t_ns >= from_s * 1e9]

    def motions(self, from_s=0.0):
        return [msgspec.convert(command.motion, Motion) for command in self.seen(Command, from_s)]

    def events(self, from_s=0.0):
        return [event.event for event in self.seen(Event, from_s)]

    def event(self, name):
        """The only event of that name."""
        (found,) = (event for event in self.seen(Event) if event.event == name)
        return found

    def pans(self, from_s=0.0):
        return [sample.aim.pan_deg for sample in self.scored(from_s)]

    def worst_deg(self, from_s):
        return max(sample.error_deg for sample in self.scored(from_s))
