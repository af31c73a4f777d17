"""The table of tracking methods. Importing it loads no numerical library."""

from typing import TYPE_CHECKING

from foveate.errors import UsageError
from foveate.vision.settings import DetectorName, Method

if TYPE_CHECKING:
    from foveate.vision.detector import Detector
    from foveate.vision.tracker import Tracker

METHODS: dict[Method, str] = {
    "face": "the default for faces: colour and shape, anchored by a face detector",
    "object": "the default for a box around anything else",
    "comaniciu-ramesh": "mean shift on normalised colour, with the border's gradient for scale",
    "camshift": "Bradski's CAMShift on 16 hues",
    "weighted": "CAMShift on a kernel-weighted HSV histogram",
    "ratio": "`weighted`, with the colours of the surround played down",
    "candidate": "mean shift between an adapting model and a candidate histogram",
}


class SettingError(UsageError, ValueError):
    """No tracker can be made with these arguments."""


def create_tracker(
    method: str = "face",
    *,
    detector: "DetectorName | Detector" = "auto",
    kalman: bool = False,
    failure_threshold: float | None = None,
    detection_threshold: float | None = None,
    face_model: str | None = None,
    roam: bool = True,
) -> "Tracker":
    """Make a tracker for one target: call its `init` with an image and a box, then `update` with each image.

    Args:
        method: One of METHODS.
        detector: The face detector of `face`, by name or as an object that several trackers share.
        kalman: Start each search where a Kalman filter expects the target.
        failure_threshold: Below this score the target counts as lost. Each method has its own default.
        detection_threshold: The least score at which `comaniciu-ramesh`, or a detector given by name, finds
            a face.
        face_model: The name or path of a colour model, for `comaniciu-ramesh` and the `colour` detector.
            Without it `comaniciu-ramesh` takes its model from the first box.
        roam: Let `face` and `comaniciu-ramesh` search the whole picture for a target that they have lost.
    """
    if method not in METHODS:
        raise SettingError(f"there is no tracking method {method!r}: choose from {', '.join(METHODS)}")
    for name, threshold in ("failure", failure_threshold), ("detection", detection_threshold):
        if threshold is not None and not 0 <= threshold <= 1:
            raise SettingError(f"the {name} threshold must lie between 0 and 1, not {threshold}")

    tracker: Tracker
    if method == "face":
        from foveate.vision.detectors import create_detector
        from foveate.vision.trackers.correlation.face import FaceTracker

        if isinstance(detector, str):
            detector = create_detector(detector, detection_threshold, face_model)
        tracker = FaceTracker(detector, roam=roam, failure_threshold=failure_threshold)
    elif method == "object":
        from foveate.vision.trackers.correlation.object import ObjectTracker

        tracker = ObjectTracker(failure_threshold=failure_threshold)
    elif method == "comaniciu-ramesh":
        from foveate.vision.trackers.meanshift.comaniciu_ramesh import ComaniciuRamesh

        tracker = ComaniciuRamesh(failure_threshold, detection_threshold, face_model, roam=roam)
    else:
        from foveate.vision.trackers.meanshift.camshift import FAMILY

        tracker = FAMILY[method](failure_threshold)

    if kalman:
        from foveate.vision.trackers.meanshift.kalman import KalmanTracker

        return KalmanTracker(tracker)
    return tracker
