import cv2

from foveate.bus.messages import Detected, Detections, Track, Tracks
from foveate.geometry.box import Box
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim
from foveate.sim.scenarios import scenario
from foveate.tracking.frame_demand import FrameDemand
from foveate.video.activity import KeyframeChange, PacketGrowth
from foveate.video.convert import to_bgr
from support.idle_camera import play
from support.video import write_clip

COAT, DOOR = Box(100, 50, 40, 120), Box(400, 50, 40, 120)
SIZE = {"frame": 0, "width": 640, "height": 360}


class Camera:
    def __init__(self):
        self.demand, self.t_ns = FrameDemand(), 0

    def frames(self, seconds, *tracks):
        """Whether frames are wanted after that long."""
        for _ in range(seconds):
            self.t_ns += 10**9
            self.demand.on_tracks(
                Tracks(arrived_ns=self.t_ns, ready_ns=0, target=None, tracks=tracks, **SIZE)
            )
        return self.demand.wanted

    def detect(self, box, score):
        found = Detections(t_ns=self.t_ns, detector="", faces=[], bodies=[Detected(box, score)], **SIZE)
        self.demand.on_detections(found)
        return self.demand.wanted


def test_frames_are_wanted_at_the_start_and_while_there_is_a_track():
    camera = Camera()
    assert [camera.frames(1), camera.frames(1)] == [True, False]
    assert camera.frames(9, Track(1, "coasting", DOOR, 0.5))
    assert not camera.frames(1)


def test_a_detection_that_came_to_nothing_asks_again_only_if_it_is_surer_or_elsewhere_or_much_later():
    camera = Camera()
    camera.frames(2)
    assert not camera.detect(COAT, 0.25)
    assert camera.detect(COAT, 0.55)
    assert not camera.frames(2)
    assert not camera.detect(COAT, 0.6)
    for wait_s, box, score in (2, COAT, 0.8), (2, DOOR, 0.55), (600, COAT, 0.55):
        assert not camera.frames(wait_s)
        assert camera.detect(box, score)


def test_someone_who_stands_where_the_last_person_did_is_not_dismissed():
    camera = Camera()
    camera.detect(DOOR, 0.9)
    camera.frames(1, Track(1, "tracked", DOOR, 0.9))
    assert not camera.frames(2)
    assert camera.detect(DOOR, 0.9)


def test_someone_who_came_too_slowly_to_show_as_a_change_is_found_in_a_keyframe(tmp_path, monkeypatch):
    monkeypatch.setattr(KeyframeChange, "changed", lambda *_: False)
    monkeypatch.setattr(PacketGrowth, "grown", lambda *_: False)
    empty, there = (
        to_bgr(SimulatedCamera(scenario(name, 1)).shoot(0, Aim(view_deg=40))) for name in ("empty", "still")
    )
    shares = [min(max(number / 5 - 5, 0) / 30, 1) for number in range(5 * 45)]
    images = [cv2.addWeighted(empty, 1 - share, there, share, 0) for share in shares]
    messages = [tracks for tracks, _ in play(write_clip(tmp_path / "slow.mp4", images, fps=5, g="5"))]
    assert sum(tracks.idle_s > 0 for tracks in messages) >= 5
    assert all(tracks.tracks and not tracks.idle_s for tracks in messages[-10:])
