"""Renders a virtual head's view in real time."""

import math
import threading
import time
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Self

import cv2

from foveate.sim.backdrops import backdrop_from
from foveate.sim.camera import SimulatedCamera
from foveate.sim.head import VirtualHead
from foveate.sim.live.protocol import Setup
from foveate.sim.live.stream import QueuedFrame, VideoServer
from foveate.sim.optics import Aim
from foveate.sim.scenarios import scenario
from foveate.sim.score import Score


class RenderLoop:
    """A thread that serves frames at `path`. It renders only while there is a viewer."""

    def __init__(
        self, head: VirtualHead, lock: AbstractContextManager[object], setup: Setup, path: Path
    ) -> None:
        """`lock` guards the head."""
        scene = scenario(setup.scenario, setup.seed, setup.gait)
        if setup.room:
            scene = replace(scene, backdrop=backdrop_from(Path(setup.room)))
        cv2.setNumThreads(1)
        self.camera = SimulatedCamera(scene, setup.optics, setup.seed)
        self.camera.shoot(0, Aim.of(head, time.monotonic_ns()))  # Fills the drawing caches.
        self.score = Score(setup.optics)
        self.scene_s = 0.0
        self.stalled = False
        self._head, self._lock, self._setup = head, lock, setup
        in_flight = math.ceil((setup.video_delay_s + setup.jitter_s) * setup.optics.fps) + 2
        self._server = VideoServer(path, setup.optics, in_flight)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _run(self) -> None:
        setup, rng = self._setup, Random(self._setup.seed)
        period_ns, delay_ns = round(1e9 / setup.optics.fps), round(setup.video_delay_s * 1e9)
        exposed_ns, began_ns = time.monotonic_ns(), setup.start_ns
        try:
            while not self._stopped.wait(max(exposed_ns - time.monotonic_ns(), 0) / 1e9):
                if self._server.accept_viewers():
                    began_ns = began_ns or exposed_ns
                    self.scene_s = max(exposed_ns - began_ns, 0) / 1e9
                    jitter_ns = round(rng.uniform(-1e9, 1e9) * setup.jitter_s)
                    self._expose(exposed_ns, exposed_ns + delay_ns + jitter_ns)
                # After a hitch, catch up on the frames that can still be on time, and skip the others.
                missed = (time.monotonic_ns() - delay_ns - exposed_ns) // period_ns
                exposed_ns += period_ns * max(missed, 1)
        finally:
            self._server.close()

    def _expose(self, exposed_ns: int, due_ns: int) -> None:
        with self._lock:
            aim = Aim.of(self._head, exposed_ns)
        self.score.add(self.camera.truth(self.scene_s, aim), aim)
        if not self.stalled:
            planes = self.camera.shoot(self.scene_s, aim).planes
            self._server.send(QueuedFrame(b"".join(plane.data for plane in planes), exposed_ns, due_ns))
