"""Read the camera's frames from shared memory, without decoding the stream again: python ring_reader.py"""

import foveate
from foveate.bus.messages import FrameNotice
from foveate.bus.ring import RingReader
from foveate.video.convert import to_bgr
from foveate.video.frame import TornFrameError

ring = RingReader()
for notice in foveate.subscribe("frame", camera="main"):
    assert isinstance(notice, FrameNotice)
    try:
        image = to_bgr(ring.frame(notice))  # Yours to keep: a NumPy array, as OpenCV takes it.
    except TornFrameError:
        continue  # The writer never waits, so a slow reader skips frames.
    print(f"frame {notice.frame}: shape {image.shape}, mean {image.mean():.0f}", flush=True)
