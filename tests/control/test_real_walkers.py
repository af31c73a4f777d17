"""Steering on real video at 7 frames a second, where a walker's steps are as slow as the loop."""

import pytest

from foveate.bus.messages import Event, Pose
from foveate.control.settings import ControlSettings
from foveate.tools.rehearsal.cases import Case, usual_camera
from foveate.tools.rehearsal.closed_loop import ClosedLoop
from foveate.tools.rehearsal.labelled_video import filmed_cases
from foveate.tools.rehearsal.perception import Vision
from foveate.vision.detectors import body_detector_for, create_detector
from foveate.vision.settings import DetectionSettings


@pytest.mark.parametrize("walker", [9, 17, 18])
def test_a_walkers_steps_are_not_taken_for_another_video_delay(footage, yunet, walker):
    folder = footage / "crowds" / "PETS09-S2L1"
    (filmed,) = filmed_cases(folder / "video.mp4", folder / "gt.txt", [walker])
    case = Case(filmed.name, "foveate", 40, usual_camera("walk", 200, 40), filmed=filmed)
    vision = Vision(create_detector(), body_detector_for(DetectionSettings()), pick=True)
    loop = ClosedLoop.following(case.rig(), vision, case.camera.measured, ControlSettings(style="tight"))
    loop.run(4)
    delays_s = [message.video_delay_s for message in loop.messages if isinstance(message, Pose)]
    assert 0.15 < min(delays_s) <= max(delays_s) < 0.25
    assert loop.samples[-1].held
    assert not [message for message in loop.messages if isinstance(message, Event)]
