import time
from contextlib import closing
from pathlib import Path

import av
import psutil
import pytest

from foveate.errors import UsageError
from foveate.sim.live import Setup, VirtualCamera
from foveate.sim.optics import Optics


def test_no_frame_comes_sooner_than_the_video_delay_and_nothing_is_left_behind():
    with VirtualCamera(Setup(optics=Optics(width=160, height=90), video_delay_s=0.25)) as camera:
        assert camera.status().frames == 0
        with closing(av.open(camera.source, format="nut", timeout=60)) as stream:
            for _, frame in zip(range(10), stream.decode(video=0), strict=False):
                assert (frame.width, frame.height) == (160, 90)
                assert time.monotonic() - frame.time >= 0.249
        assert camera.status().frames >= 10
    assert not psutil.pid_exists(camera.pid)
    assert not Path(camera.source.removeprefix("unix://")).parent.exists()


def test_a_bad_room_is_reported_to_the_caller(tmp_path):
    with (
        pytest.raises(UsageError, match="does not exist"),
        VirtualCamera(Setup(room=str(tmp_path / "a.jpg"))),
    ):
        pass


def test_a_camera_joins_a_scene_that_began_at_a_set_time():
    setup = Setup(optics=Optics(width=160, height=90), start_ns=time.monotonic_ns() - 100 * 10**9, seed=2)
    with VirtualCamera(setup) as camera, closing(av.open(camera.source, format="nut", timeout=60)) as stream:
        next(stream.decode(video=0))
        assert camera.status().scene_s >= 100
        assert camera.status().view_deg == setup.head().view_deg(0) != setup.profile.view_at(0)
