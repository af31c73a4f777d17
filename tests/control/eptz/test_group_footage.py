"""Group shots in real video. The heads are the tracker's own boxes, grown to take in the hair."""

import numpy as np
import pytest
from msgspec.structs import replace

from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.tools.offline.tracking import PeopleRun
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame
from foveate.vision.settings import DetectionSettings, TrackingSettings
from support.live_crop import Reframer

SETTLED_S = 6.0


@pytest.fixture
def tracks_of(footage, models, monkeypatch):
    monkeypatch.setenv("FOVEATE_MODELS", str(models))

    def tracks_of(name):
        with VideoFile(footage / "rooms" / name) as file:
            run = PeopleRun(file, TrackingSettings(), DetectionSettings(), frames_group=True)
            return [tracks for _, tracks in run]

    return tracks_of


def crops_of(messages):
    """The crop of each frame in source pixels. Only its place matters, so the picture is blank."""
    reframer, first = Reframer(ControlSettings(frame="group"), width=16), messages[0]
    blank, crops = Frame.from_bgr(np.zeros((18, 32, 3), np.uint8)), []
    for message in messages:
        reframer(blank, message)
        crops.append(Box(*np.multiply(reframer.cropper.aim, (first.width, first.height) * 2)))
    return crops


def assert_whole_heads_and_a_still_shot(messages):
    crops = crops_of(messages)
    for message, crop in zip(messages, crops, strict=True):
        picture = Box(0, 0, message.width, message.height)
        for head in (track.box.scaled(1.4) for track in message.tracks if track.id in message.targets):
            assert crop.shared_area(head) > 0.999 * picture.shared_area(head), (message.frame, crop, head)
    settled = [crop for crop, message in zip(crops, messages, strict=True) if message.t_ns > SETTLED_S * 1e9]
    assert np.ptp(settled, axis=0).max() < 1
    return crops[-1]


def test_four_at_a_table_are_framed_together_and_so_are_two_of_them(tracks_of):
    messages = tracks_of("meeting.mp4")
    assert len(messages[-1].targets) == 4
    assert_whole_heads_and_a_still_shot(messages)
    left = tuple(sorted(track.id for track in sorted(messages[-1].tracks, key=lambda track: track.box.x)[:2]))
    pair = assert_whole_heads_and_a_still_shot([replace(message, targets=left) for message in messages])
    assert pair.w < 0.8 * messages[0].width


def test_two_speakers_on_a_stage_are_framed_together(tracks_of):
    messages = tracks_of("debate.avi")
    assert len(messages[-1].targets) == 2
    assert_whole_heads_and_a_still_shot(messages)
