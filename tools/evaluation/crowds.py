"""Finds sequences in which everyone is labelled, as in MOTChallenge, and tracks the people in them."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2

from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.tools.evaluation.mot_files import Labels, is_crowd, read_mot
from foveate.tools.evaluation.runs import WARM_UP_FRAMES
from foveate.tools.evaluation.sequences import TABLES, find_labelled, image_files, name_of, pictures_of
from foveate.tools.pictures import listing, read_image
from foveate.tracking.multi_tracker import MultiTracker
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame

ASSUMED_FPS = 30.0
_FRAME_RATE = re.compile(r"^\s*frameRate\s*=\s*(\d+\.?\d*)\s*$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Crowd:
    name: str
    pictures: Path
    """A video, or a folder of images."""
    fps: float | None
    """Of the images, where `seqinfo.ini` gives it."""
    truth: Labels
    results: Labels | None
    """Another run's tracks, to be scored in place of ours."""

    def frames(self) -> Iterator[tuple[Frame, float]]:
        """Each with its time in seconds."""
        if self.pictures.is_dir():
            for number, file in enumerate(image_files(self.pictures)):
                yield Frame.from_bgr(read_image(file)), number / (self.fps or ASSUMED_FPS)
        else:
            with VideoFile(self.pictures, threads=1) as video:
                yield from video


class CrowdRun(NamedTuple):
    bodies: dict[int, dict[int, Box]]
    """By frame, and then by id."""
    frames: int
    width: int
    height: int
    cpu_s: float | None


def find_crowds(path: Path, truth: Path | None, results: Path | None) -> list[Crowd]:
    """The crowds at `path`, or none if its sequences have single targets."""
    found = find_labelled(path, truth)
    singles = [file for _, file in found if not is_crowd(file)]
    if len(singles) == len(found):
        return []
    if singles:
        raise UsageError(f"{path} holds crowds, but {singles[0]} has no ids: evaluate the two kinds apart")
    if results and len(found) > 1 and not results.is_dir():
        raise UsageError(
            f"{path} holds several sequences, so --results must be a folder with a file for each"
        )
    return [
        Crowd(
            name=name_of(place),
            pictures=(pictures := pictures_of(place)),
            fps=_frame_rate(pictures) if pictures.is_dir() else None,
            truth=read_mot(file),
            results=read_mot(_results_file(results, name_of(place)), results=True) if results else None,
        )
        for place, file in found
    ]


def run_crowd(crowd: Crowd, settings: Mapping[str, object]) -> CrowdRun:
    """`settings` are the keywords of `MultiTracker`."""
    if crowd.results is not None:
        bodies = {n: {key: label.box for key, label in row.items()} for n, row in crowd.results.items()}
        frame, _ = next(crowd.frames())
        return CrowdRun(bodies, max(crowd.truth) + 1, frame.width, frame.height, None)

    cv2.setNumThreads(1)
    tracker = MultiTracker(**settings)
    for frame, time_s in islice(crowd.frames(), WARM_UP_FRAMES):
        tracker.update(frame, time_s)
    tracker, bodies, cpu_s = MultiTracker(**settings), {}, 0.0
    for number, (frame, time_s) in enumerate(crowd.frames()):
        start_s = time.process_time()
        tracks = tracker.update(frame, time_s)
        cpu_s += time.process_time() - start_s
        bodies[number] = {track.id: track.body for track in tracks if track.body and track.state == "tracked"}
    if (last := max(crowd.truth) + 1) > len(bodies):
        raise UsageError(
            f"{crowd.pictures} has {len(bodies)} frames, but its ground truth labels frame {last}"
        )
    return CrowdRun(bodies, len(bodies), frame.width, frame.height, cpu_s)


def _frame_rate(images: Path) -> float | None:
    for file in (images / "seqinfo.ini", images.parent / "seqinfo.ini"):
        if file.is_file():
            stated = _FRAME_RATE.search(file.read_text(encoding="utf-8-sig", errors="replace"))
            if not (stated and float(stated[1])):
                raise UsageError(f"{file} gives no frame rate: add a line such as frameRate=30")
            return float(stated[1])
    return None


def _results_file(results: Path, name: str) -> Path:
    if not results.is_dir():
        return results
    files = [file for file in listing(results) if file.stem == name and file.suffix.lower() in TABLES]
    if len(files) != 1:
        raise UsageError(f"{results} must hold one of {name}.txt and {name}.csv, but holds {len(files)}")
    return files[0]
