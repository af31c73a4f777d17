"""Pictures to run new detectors and trackers on, so that no real frame waits for code to be compiled."""

from random import Random

import numpy as np

from foveate.video.frame import Frame, Pixels


def warm_up_frames() -> tuple[Frame, Frame]:
    """Noise, and then a blank, in which a tracker loses its target and runs other code."""
    noise = np.frombuffer(Random(0).randbytes(120 * 160), np.uint8).reshape(120, 160)
    return _read_only_frame(noise), _read_only_frame(np.full_like(noise, 128))


def _read_only_frame(luma: Pixels) -> Frame:
    chroma = luma[::2, ::2].copy()
    luma.flags.writeable = chroma.flags.writeable = False
    return Frame((luma, chroma, chroma), 160, 120, "bt601")
