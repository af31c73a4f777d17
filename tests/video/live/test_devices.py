"""FFmpeg's real V4L2 input, on a stand-in for the kernel's driver."""

import json
import os
import subprocess
import sys

from support.v4l2 import GRABBER, WEBCAM, v4l2_library  # noqa: F401

_WATCH = """
import json, sys
from foveate.video.convert import to_bgr
from support.streams import watching

for device in sys.argv[1:]:
    with watching(device) as watcher:
        frame = watcher.frames(3)[-1].frame
    row = to_bgr(frame)[frame.height // 2].tolist()
    analogue = watcher.stream.decoding.connection.analogue
    print(json.dumps([frame.width, frame.height, frame.pixel_aspect, analogue, row[0], row[len(row) // 2]]))
"""


def test_a_webcam_and_a_grabber_give_the_right_geometry_and_greys(v4l2_library):  # noqa: F811
    environment = os.environ | {"LD_PRELOAD": str(v4l2_library), "PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", _WATCH, WEBCAM, GRABBER], env=environment)
    black, grey = [0] * 3, [127] * 3
    assert list(map(json.loads, output.splitlines())) == [
        [320, 240, 1, False, black, grey],
        [720, 576, 12 / 11, True, black, grey],
    ]
