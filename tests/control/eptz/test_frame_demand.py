from foveate.bus.messages import Track, Tracks
from foveate.control.eptz.loop import EptzLoop
from foveate.control.inputs import Observation
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.ptz.drivers.digital.driver import DigitalLink


def test_a_crop_that_goes_home_lets_its_camera_idle():
    loop = EptzLoop(DigitalLink("main"), "main", ControlSettings(home_after_s=4))
    modes, needing = set(), set()
    for frame in range(10, 120):
        t_ns, tracks = frame * 10**8, [Track(1, "tracked", Box(450, 150, 30, 30), 1.0)] * (frame < 40)
        seen = Tracks(
            t_ns=t_ns,
            arrived_ns=t_ns,
            frame=frame,
            ready_ns=t_ns,
            width=640,
            height=360,
            target=1 if tracks else None,
            tracks=tracks,
        )
        loop.enqueue("main", Observation.of(seen))
        loop.tick(t_ns)
        modes.add(mode := loop.controllers["main"].mode)
        if loop.needs_frames("main"):
            needing.add(mode)
    assert needing and {"widen", "home"} <= modes - needing
