"""The neural detectors' model files: what they are, and where they are looked for.

Nothing here downloads. Only the command line does, in `foveate.tools.models.download`.
"""

import hashlib
import os
from pathlib import Path

from msgspec import Struct

from foveate import paths
from foveate.vision.settings import DetectionSettings, TrackingSettings


class ModelFile(Struct):
    """A model as its maker publishes it."""

    name: str
    title: str
    url: str
    file_name: str
    size: int
    sha256: str
    missed: str
    """What happens without it."""

    @property
    def path(self) -> Path:
        return paths.models_dir() / self.file_name

    @property
    def installed(self) -> bool:
        return os.path.isfile(self.path)  # noqa: PTH113 (Path's own raises for a closed folder)

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


FACE = ModelFile(
    name="yunet",
    title="YuNet",
    url="https://huggingface.co/opencv/face_detection_yunet/resolve/main/face_detection_yunet_2023mar.onnx",
    file_name="face_detection_yunet_2023mar.onnx",
    size=232_589,
    sha256="8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    missed="many faces are missed, dark-skinned ones most of all",
)
PERSON = ModelFile(
    name="yolox",
    title="YOLOX-nano",
    url="https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_nano.onnx",
    file_name="yolox_nano.onnx",
    size=3_659_407,
    sha256="c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
    missed="people are seen only while they face the camera from nearby",
)
"""Its checksum binds only the download: the detector takes any export of the same form."""
MODELS = (FACE, PERSON)


def person_model(named: str | None = None) -> Path | None:
    """The export of YOLOX to run, or None if none is named and the usual one is not installed."""
    if named:
        return named_model(named, Path()).absolute()
    return PERSON.path if PERSON.installed else None


def named_model(named: str, folder: Path) -> Path:
    """The file of that name in the models folder if there is one, or else that path from `folder`."""
    installed = paths.models_dir() / named
    return installed if os.path.lexists(installed) else folder / os.path.expanduser(named)  # noqa: PTH111 (Path's own raises for an unknown user)


def installed_models() -> tuple[str, ...]:
    return tuple(model.name for model in MODELS if model.installed)


def missing_models(detection: DetectionSettings, *tracking: TrackingSettings) -> list[ModelFile]:
    """The models that these settings would use, and that are not installed."""
    missing = []
    if detection.detector in ("auto", "yunet") and not FACE.installed:
        missing.append(FACE)
    if any(each.finds_bodies(detection) for each in tracking) and not person_model(detection.person_model):
        missing.append(PERSON)
    return missing


def missing_notice(detection: DetectionSettings, *tracking: TrackingSettings) -> str | None:
    """What is being missed for lack of a model, and how to mend that."""
    if not (missing := missing_models(detection, *tracking)):
        return None
    sudo = "sudo " * ("STATE_DIRECTORY" in os.environ)  # The service has a folder of its own.
    return f"{what_is_missed(missing)} Run `{sudo}foveate model fetch`, and reload a running daemon."


def what_is_missed(missing: list[ModelFile]) -> str:
    return " ".join(f"Without the model {model.title}, {model.missed}." for model in missing)
