"""What users can set about finding and tracking people."""

import os
from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct, convert

DetectorName = Literal["auto", "yunet", "cascade", "colour"]
Method = Literal["face", "object", "comaniciu-ramesh", "camshift", "weighted", "ratio", "candidate"]
Subjects = Literal["people", "faces"]
TargetRule = Literal["largest", "central", "first", "manual"]

Share = Annotated[float, Meta(ge=0, le=1)]


class DetectionSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    detector: DetectorName = "auto"
    """`auto` is YuNet where its model is installed, and the embedded cascades otherwise."""
    threshold: Share | None = None
    """The least score of a face that starts a track. Unset, each detector has its own."""
    face_model: str | None = None
    """A model from `foveate model learn`, for the `colour` detector and the `comaniciu-ramesh` method."""
    person_model: str | None = None
    """Another export of YOLOX: a path, or a file's name in the models folder."""


class BestPictureSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    save: bool = False
    """Keep the best picture of each followed face in the state folder."""
    max_mb: Annotated[float, Meta(gt=0, le=1e6)] = 100.0
    """The oldest pictures of a camera go when together they take more than this."""
    max_age_days: Annotated[float, Meta(gt=0, le=36_500)] = 7.0


class TrackingSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    subjects: Subjects = "people"
    """`people` finds bodies as well as faces, where the person model is installed."""
    method: Method = "face"
    kalman: bool = False
    """Start each search where a Kalman filter expects the target."""
    failure_threshold: Share | None = None
    """A tracker whose score falls below this has lost its target. Unset, each method has its own."""
    max_faces: Annotated[int, Meta(ge=1, le=200)] = 20
    """Past this many, the least important people are dropped and counted."""
    choose: TargetRule = "largest"
    """Which face becomes the target when there is none. `manual` waits for `foveate follow`."""
    wait_s: Annotated[float, Meta(ge=0, le=86_400)] = 60.0
    """How long the operator's choice is waited for while unseen, before the rule picks. 0 has no end."""
    best_pictures: BestPictureSettings = BestPictureSettings()

    def follows_paper(self, detector: str) -> bool:
        """Whether Comaniciu and Ramesh's rules start and end tracks. Naming either part asks for that."""
        return detector == "colour" or self.method == "comaniciu-ramesh"

    def finds_bodies(self, detection: DetectionSettings) -> bool:
        return self.subjects == "people" and not self.follows_paper(detection.detector)


def settings_from_options(options: Mapping[str, object]) -> tuple[TrackingSettings, DetectionSettings]:
    """Both groups from one mapping of their names. Raises msgspec.ValidationError, which is a ValueError."""
    tracking = {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in options.items()}
    detection = {name: tracking.pop(name) for name in DetectionSettings.__struct_fields__ if name in tracking}
    return convert(tracking, TrackingSettings), convert(detection, DetectionSettings)
