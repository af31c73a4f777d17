"""The closed loop in virtual time: a rig, perception and a policy, scored against the ground truth."""

from foveate.bus.messages import Message, Pose
from foveate.calibration import Calibration
from foveate.control.controller import Controller
from foveate.control.loop import ControlLoop
from foveate.control.settings import ControlSettings
from foveate.ptz.link import Link
from foveate.sim.optics import Aim
from foveate.sim.rig import Rig
from foveate.sim.scenarios import LEAD_IN_S
from foveate.tools.rehearsal.measures import Measures, Sample, measure, samples_at
from foveate.tools.rehearsal.perception import Perception

CAMERA = "main"


class ClosedLoop:
    def __init__(self, rig: Rig, policy: ControlLoop, perception: Perception) -> None:
        self.rig, self.policy, self.perception = rig, policy, perception
        self.samples: list[Sample] = []
        self.messages: list[Message] = []

    @classmethod
    def following(
        cls,
        rig: Rig,
        perception: Perception,
        calibration: Calibration | None = None,
        settings: ControlSettings | None = None,
        link: Link | None = None,
    ) -> "ClosedLoop":
        """Foveate's controller on the rig's own link, or on any other that leads to `rig.head`."""
        rig.link = link or rig.link
        controller = Controller(settings or ControlSettings(), calibration)
        return cls(rig, ControlLoop(rig.link, {CAMERA: controller}), perception)

    def run(self, until_s: float) -> None:
        rig, until_ns = self.rig, round(until_s * 1e9)
        while rig.now_ns < until_ns:
            if shot := rig.wait(min(self.policy.wake_ns(), until_ns)):
                self.policy.enqueue(CAMERA, self.perception.look(shot))
                self.samples += samples_at(rig.camera, rig.now_ns / 1e9, Aim.of(rig.head, rig.now_ns))
            for _, message in self.policy.tick(rig.now_ns):
                self.messages.append(message)
                if isinstance(message, Pose):
                    self.perception.add_pose(message)

    def scored(self, from_s: float = LEAD_IN_S) -> list[Sample]:
        return [sample for sample in self.samples if sample.t_s >= from_s]

    def measures(self, from_s: float = LEAD_IN_S) -> Measures:
        return measure(self.scored(from_s))

    def rms_deg(self, from_s: float = LEAD_IN_S) -> float:
        return self.measures(from_s).rms_deg

    def fovea_share(self, from_s: float = LEAD_IN_S) -> float:
        return self.measures(from_s).fovea_share
