"""Makes a face colour model as Comaniciu and Ramesh did: the mean histogram of samples of a face."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from msgspec import Struct

from foveate.errors import FoveateError, UsageError
from foveate.geometry.box import Box
from foveate.tools.pictures import IMAGES, VIDEOS, listing, read_image
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame
from foveate.vision.detectors import create_detector
from foveate.vision.trackers.meanshift.face_model import sample_histogram
from foveate.vision.trackers.meanshift.model_file import RG_SIDE, VERSION, FaceModel

Locate = Callable[[Frame], Box | None]
"""Says where the face is."""

SAMPLE_PERIOD_S = 0.5
"""Frames of a video that lie closer together show the same light and the same pose."""
_GREY = slice(RG_SIDE // 3 - 1, RG_SIDE // 3 + 2)
"""The bins around r = g = ⅓."""
_MAX_GREY_SHARE = 0.9
"""A sample with more grey than this is from night mode or a black-and-white photo, and would teach walls."""


class SampleSource(Struct):
    """What became of the pictures of one file."""

    path: str
    samples: int = 0
    without_face: int = 0
    without_colour: int = 0


def largest_face() -> Locate:
    detector = create_detector()
    return lambda frame: max((f.box for f in detector.search(frame)), key=lambda box: box.area, default=None)


def whole_picture(frame: Frame) -> Box:
    return Box(0, 0, frame.width, frame.height)


def learn(paths: Iterable[Path], locate: Locate) -> tuple[FaceModel, list[SampleSource]]:
    """Every sample counts the same, whatever the size of its face."""
    total, sources = np.zeros((RG_SIDE, RG_SIDE)), []
    for file in _files(paths):
        sources.append(source := SampleSource(str(file)))
        for frame in _frames(file):
            if (box := locate(frame)) is None:
                source.without_face += 1
                continue
            if not whole_picture(frame).shared_area(Box.around(*box.centre, 1, 1)):
                raise UsageError(f"the box lies outside {file}, which is {frame.width}×{frame.height}")
            histogram = sample_histogram(frame, box).reshape(total.shape)
            if histogram[_GREY, _GREY].sum() > _MAX_GREY_SHARE:
                source.without_colour += 1
                continue
            total += histogram
            source.samples += 1

    if not (samples := sum(source.samples for source in sources)):
        if any(source.without_colour for source in sources):
            raise FoveateError("the faces in the samples are grey: a colour model needs pictures in colour")
        raise FoveateError("found no face in the samples: say where it is with --box, or use --cropped")
    shares = total / total.sum()
    bins = [(r, g, float(f"{shares[r, g]:.6g}")) for r, g in np.argwhere(shares > 0).tolist()]
    return FaceModel(VERSION, samples, bins), sources


def _files(paths: Iterable[Path]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in paths:
        try:
            path.stat()
            inside = listing(path) if path.is_dir() else None
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        found = [path] if inside is None else [f for f in inside if f.suffix.lower() in IMAGES | VIDEOS]
        if not found:
            raise UsageError(f"{path} holds no images or videos")
        files |= {file.resolve(): file for file in found}
    return list(files.values())


def _frames(file: Path) -> Iterator[Frame]:
    if file.suffix.lower() in IMAGES:
        yield Frame.from_bgr(read_image(file))
        return
    due_s = 0.0
    with VideoFile(file) as video:
        for frame, time_s in video:
            if time_s >= due_s:
                due_s = (time_s // SAMPLE_PERIOD_S + 1) * SAMPLE_PERIOD_S
                yield frame
