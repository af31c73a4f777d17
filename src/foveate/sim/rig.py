"""A whole camera in virtual time: head, wire, the real driver, and frames that arrive late."""

import math
from dataclasses import dataclass
from functools import cached_property
from random import Random

from foveate.sim.camera import SimulatedCamera, Truth
from foveate.sim.head import VirtualHead
from foveate.sim.optics import Aim, Optics
from foveate.sim.scene import Scene
from foveate.sim.servers.memory import memory_link
from foveate.video.frame import Frame


@dataclass(frozen=True)
class Shot:
    """One frame and its truth. Each is worked out only if it is asked for."""

    camera: SimulatedCamera
    number: int
    exposed_ns: int
    arrived_ns: int
    aim: Aim

    @cached_property
    def frame(self) -> Frame:
        return self.camera.shoot(self.exposed_ns / 1e9, self.aim)

    @cached_property
    def truth(self) -> list[Truth]:
        return self.camera.truth(self.exposed_ns / 1e9, self.aim)


class Rig:
    """Time starts at 0 and passes only in `wait`. The caller polls `link` as it would a real one."""

    def __init__(
        self,
        scene: Scene,
        *,
        head: VirtualHead | None = None,
        optics: Optics | None = None,
        video_delay_s: float = 0.2,
        jitter_s: float = 0.004,
        seed: int = 0,
        url: str = "visca",
    ) -> None:
        """A frame arrives `video_delay_s`, give or take up to `jitter_s`, after mid-exposure."""
        self.head = head or VirtualHead(seed=seed)
        self.camera = SimulatedCamera(scene, optics, seed)
        self.link = memory_link(self.head, url)
        self.now_ns = 0
        self._delay_s, self._jitter_s, self._rng = video_delay_s, jitter_s, Random(seed)
        self._number = -1
        self._schedule()

    def _schedule(self) -> None:
        self._number += 1
        self._exposure_ns = round(self._number / self.camera.optics.fps * 1e9)
        delay_s = max(self._delay_s + self._rng.uniform(-self._jitter_s, self._jitter_s), 0)
        self._arrival_ns = self._exposure_ns + round(delay_s * 1e9)

    def wait(self, until_ns: float = math.inf) -> Shot | None:
        """Move `now_ns` on to the first of `until_ns`, the link's wake time and the next frame's arrival."""
        self.now_ns = max(self.now_ns, int(min(until_ns, self.link.wake_ns(), self._arrival_ns)))
        if self.now_ns < self._arrival_ns:
            return None
        aim = Aim.of(self.head, self._exposure_ns)
        shot = Shot(self.camera, self._number, self._exposure_ns, self.now_ns, aim)
        self._schedule()
        return shot

    def look(self, until_ns: int) -> tuple[int, tuple[int, Frame] | None]:
        """`wait`, in the form that calibration takes: `calibrate(rig.link, "main", rig.look)`."""
        shot = self.wait(until_ns)
        return self.now_ns, (shot.arrived_ns, shot.frame) if shot else None
