"""The thresholds that act while their settings are unset. Importing them loads no numerical library."""

from foveate.vision.settings import DetectorName, Method

DETECTION: dict[DetectorName, float] = {"yunet": 0.75, "cascade": 0.84, "colour": 0.45}
"""The least score of a face that starts a track."""

_CORRELATION, _CAMSHIFT = 0.35, 0.2
FAILURE: dict[Method, float] = {
    "face": _CORRELATION,
    "object": _CORRELATION,
    "comaniciu-ramesh": 0.3,
    "camshift": _CAMSHIFT,
    "weighted": _CAMSHIFT,
    "ratio": _CAMSHIFT,
    "candidate": _CAMSHIFT,
}
"""The score below which a tracker has lost its target."""
