"""Turns names such as `face:cascade`, `ratio+kalman` and `csrt` into functions that create trackers."""

from collections.abc import Callable, Iterable
from functools import partial

from foveate.errors import UsageError
from foveate.tools.evaluation.opencv_baselines import OPENCV_TRACKERS
from foveate.vision.detectors import create_detector
from foveate.vision.detectors.model_files import FACE
from foveate.vision.methods import METHODS, create_tracker
from foveate.vision.tracker import Tracker

TrackerFactories = dict[str, Callable[[], Tracker]]

PUBLISHED: list[str] = [method for method in METHODS if method not in ("face", "object")]
_KALMAN = "+kalman"


def tracker_factories(names: Iterable[str]) -> TrackerFactories:
    """Each name may be a list with commas, or a group: `all`, `published` or `opencv`."""
    faces = ["face:yunet"] * FACE.path.is_file() + ["face:cascade"]
    groups = {
        "all": [*faces, "object", *PUBLISHED, *OPENCV_TRACKERS],
        "published": PUBLISHED,
        "opencv": [*OPENCV_TRACKERS],
    }
    chosen: TrackerFactories = {}
    for name in ",".join(names).lower().replace(",", " ").split():
        plain = name.removesuffix(_KALMAN)
        for member in groups.get(plain, [plain]):
            label, factory = _named_factory(member, kalman=plain != name)
            chosen[label] = factory
    if not chosen:
        raise UsageError("name at least one tracker with --method")
    return chosen


def _named_factory(name: str, *, kalman: bool) -> tuple[str, Callable[[], Tracker]]:
    if name in OPENCV_TRACKERS:
        if kalman:
            raise UsageError(f"{name} is OpenCV's, and has no Kalman option")
        return name, OPENCV_TRACKERS[name]
    method, _, detector_name = name.partition(":")
    suffix = _KALMAN if kalman else ""
    if method == "face":
        detector = create_detector(detector_name or "auto")
        return f"face:{detector.name}{suffix}", partial(create_tracker, detector=detector, kalman=kalman)
    if name not in METHODS:
        raise UsageError(
            f"there is no tracker called {name!r}: choose from {', '.join([*METHODS, *OPENCV_TRACKERS])}, "
            "or the groups all, published and opencv"
        )
    return name + suffix, partial(create_tracker, name, kalman=kalman)
