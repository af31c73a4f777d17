import numpy as np

from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Pose, Reframed
from foveate.bus.ring import RingReader
from foveate.video.convert import to_bgr
from foveate.video.frame import TornFrameError
from support.daemon import Daemon
from support.video import write_clip
from support.waiting import wait_for


def test_the_daemon_offers_the_crop_in_a_ring_and_lets_it_be_steered(runtime, tmp_path):
    image = np.zeros((180, 320, 3), np.uint8)
    image[:, 160:] = 255
    clip = write_clip(tmp_path / "halves.mp4", [image] * 15, fps=15)
    with Daemon("run", "--source", clip, "--loop", "--ptz", "digital?width=160") as daemon:
        assert daemon.wait(Reframed).crop == (0, 0, 320, 180)
        daemon.wait(Pose)
        ask(requests.Pause())
        ask(requests.Goto(pan=18, tilt=0, zoom=3))

        def picture():
            try:
                return to_bgr(RingReader().frame(daemon.next(Reframed, lambda notice: notice.crop.x > 170)))
            except TornFrameError:
                return None

        (seen,) = wait_for(lambda: (found := picture()) is not None and [found])
        assert seen.shape == (90, 160, 3) and seen.min() > 240
        assert {(pose.pan, pose.tilt, pose.zoom) for pose in daemon.seen(Pose)} == {(0, 0, 1)}
        assert daemon.interrupt() == 0 and not daemon.leftovers()
