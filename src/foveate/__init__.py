"""Foveate detects and tracks people, and steers a pan/tilt/zoom camera to follow one."""

import importlib
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foveate.bus.client import subscribe
    from foveate.tracking.multi_tracker import MultiTracker, track_video
    from foveate.vision.methods import create_tracker

__version__ = "0.2.0"
__all__ = ["MultiTracker", "create_tracker", "subscribe", "track_video"]

# onnxruntime reads this as it loads. Otherwise it stores a device id and reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Imported on first use, so that a subscriber loads no vision code and a tracker no sockets.
_HOMES = {
    "create_tracker": "foveate.vision.methods",
    "subscribe": "foveate.bus.client",
    "MultiTracker": "foveate.tracking.multi_tracker",
    "track_video": "foveate.tracking.multi_tracker",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'foveate' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
