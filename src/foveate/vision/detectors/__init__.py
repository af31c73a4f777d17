"""Detectors of faces and of people. Importing this package loads none of them."""

from foveate.errors import UsageError
from foveate.vision.detector import BodyDetector, Detector
from foveate.vision.detectors.model_files import FACE, missing_notice, person_model
from foveate.vision.detectors.yunet_model import prepared_model
from foveate.vision.settings import DetectionSettings, TrackingSettings

_FACE_DETECTORS = {
    "yunet": "YuNet",
    "cascade": "OpenCV's embedded cascades",
    "colour": "the skin colour model",
}


def create_detector(
    name: str = "auto", threshold: float | None = None, face_model: str | None = None
) -> Detector:
    """`threshold` is the least score of a face that `search` reports; each detector has a default.

    `face_model` is the file of skin colours for the colour detector.
    """
    options = {} if threshold is None else {"threshold": threshold}
    match resolved(name):
        case "yunet":
            from foveate.vision.detectors.yunet import YuNetDetector

            return YuNetDetector(prepared_model(), **options)
        case "cascade":
            from foveate.vision.detectors.cascade import CascadeDetector

            return CascadeDetector(**options)
        case "colour":
            from foveate.vision.detectors.colour import ColourDetector

            return ColourDetector(threshold=threshold, face_model=face_model)
    raise UsageError(f"there is no detector called {name!r}: choose auto, yunet, cascade or colour")


def detector_for(settings: DetectionSettings) -> Detector:
    return create_detector(settings.detector, settings.threshold, settings.face_model)


def body_detector_for(settings: DetectionSettings) -> BodyDetector | None:
    """None if no person model is named or installed. Raises UsageError for a damaged or foreign one."""
    if (model := person_model(settings.person_model)) is None:
        return None
    from foveate.vision.detectors.yolox import YoloxDetector

    return YoloxDetector(model)


def prepare(name: str = "auto") -> None:
    """Do the detector's one-time work, and report a missing or damaged model, before any worker starts."""
    if resolved(name) == "yunet":
        prepared_model()


def describe(detection: DetectionSettings, *tracking: TrackingSettings) -> str:
    """One line on the detectors that these settings run, and on what is missed for lack of a model."""
    people = any(each.finds_bodies(detection) for each in tracking) and person_model(detection.person_model)
    sentences = [
        f"Detecting people with {people.name}." if people else None,
        f"Detecting faces with {_FACE_DETECTORS[resolved(detection.detector)]}.",
        missing_notice(detection, *tracking),
    ]
    return " ".join(filter(None, sentences))


def resolved(name: str) -> str:
    """The face detector that a setting stands for."""
    if name != "auto":
        return name
    return "yunet" if FACE.installed else "cascade"
