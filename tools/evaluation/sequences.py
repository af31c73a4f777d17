"""Finds labelled sequences: a video or a folder of images, with a ground-truth file beside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from foveate.errors import UsageError
from foveate.tools.evaluation.scoring import labelled
from foveate.tools.evaluation.truth import Boxes, read_truth
from foveate.tools.pictures import IMAGES, VIDEOS, listing, read_image
from foveate.video.convert import to_bgr
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Pixels

TABLES = {".txt", ".csv", ".tsv"}
_TRUTH_STEM = re.compile(r"(ground[-_ ]?truth|gt)(_rect)?(\.(?P<target>\d+))?", re.IGNORECASE)

_MOT_TRUTH = "gt/gt.txt"
_OTB_STEM = "groundtruth_rect"
"""OTB's own files count pixels from 1."""
_OTB_PARTS = {
    ("david", 471): 299,
    ("diving", 215): 0,
    ("football1", 74): 0,
    ("freeman3", 460): 0,
    ("freeman4", 283): 0,
}
"""OTB labels only part of these. By name and number of rows: the frame at which the labels start."""


@dataclass(frozen=True)
class Sequence:
    name: str
    pictures: Path
    """A video, or a folder of images."""
    truth: Boxes
    first_frame: int | None
    """The frame of the first row. None demands exactly one row for each frame."""

    def images(self) -> Iterator[Pixels]:
        """One BGR image for each row of the ground truth."""
        first = self.first_frame or 0
        count = 0
        for count, image in enumerate(_read(self.pictures), 1):
            if first < count <= first + len(self.truth):
                yield image
            if self.first_frame is not None and count == first + len(self.truth):
                return
        if count != first + len(self.truth):
            raise UsageError(
                f"{self.pictures} has {count} frames, but its ground truth has {len(self.truth)} rows"
                + (f" from frame {first} on" if first else "")
                + ". Give each frame a row (0,0,0,0 where there is no target), or say with --first-frame"
                " where a shorter list starts"
            )


def find_sequences(path: Path, truth: Path | None = None, first_frame: int | None = None) -> list[Sequence]:
    """The sequences at `path`: a video, the folder of one sequence, or a folder of such."""
    return [_sequence(*pair, first_frame) for pair in find_labelled(path, truth)]


def find_labelled(path: Path, truth: Path | None = None) -> list[tuple[Path, Path]]:
    """The video or folder of each sequence at `path`, and its ground-truth file."""
    for given in filter(None, (path, truth)):
        if not given.exists():
            raise UsageError(f"{given} does not exist")
    path = path.resolve()
    if truth:
        return [(path, truth)]
    found = _own_truths(path)
    if not found and path.is_dir():
        parts = [part for part in listing(path) if part.is_dir() or part.suffix.lower() in VIDEOS]
        for part in parts:
            if not (own := _own_truths(part)) and _pictures(part):
                raise _no_truth(part)
            found += own
    if not found:
        raise _no_truth(path)
    return found


def _no_truth(path: Path) -> UsageError:
    wanted = "groundtruth.txt" if path.is_dir() else f"{path.stem}.txt"
    return UsageError(f"found no ground truth for {path}: add {wanted}, or name the file with --truth")


def _own_truths(path: Path) -> list[tuple[Path, Path]]:
    if (path / _MOT_TRUTH).is_file():
        return [(path, path / _MOT_TRUTH)]
    siblings = listing(path if path.is_dir() else path.parent)
    tables = [file for file in siblings if file.suffix.lower() in TABLES]
    truths = [file for file in tables if path.is_file() and file.stem == path.stem]
    if not truths and (path.is_dir() or sum(file.suffix.lower() in VIDEOS for file in siblings) <= 1):
        # OTB keeps an empty file for a target that it has withdrawn.
        truths = [
            file
            for file in tables
            if _TRUTH_STEM.fullmatch(file.stem) and (file.stat().st_size or not _target(file))
        ]
    if len({_target(file) for file in truths}) < len(truths):
        raise UsageError(f"{path} has several ground-truth files: choose one with --truth")
    return [(path, file) for file in truths]


def _target(truth: Path) -> str | None:
    """The number in `groundtruth_rect.2.txt`, which OTB uses where a sequence has two targets."""
    return named["target"] if (named := _TRUTH_STEM.fullmatch(truth.stem)) else None


def pictures_of(path: Path) -> Path:
    """The video, or the folder of images, of the sequence at `path`."""
    candidates = _pictures(path)
    if len(candidates) != 1:
        raise UsageError(f"{path} must hold one video or one folder of images, but holds {len(candidates)}")
    return candidates[0]


def name_of(path: Path) -> str:
    return path.name if path.is_dir() else path.stem


def _sequence(path: Path, truth: Path, first_frame: int | None) -> Sequence:
    pictures, name = pictures_of(path), name_of(path)
    boxes = read_truth(truth)
    if not labelled(boxes).any():
        raise UsageError(f"{truth} holds no box with a width and a height")
    if truth.stem.lower().startswith(_OTB_STEM):
        boxes[:, :2] -= 1
        part = _OTB_PARTS.get((name.lower(), len(boxes)))
        if first_frame is None and len(image_files(pictures)) > len(boxes):
            first_frame = part
    return Sequence("-".join(filter(None, (name, _target(truth)))), pictures, boxes, first_frame)


def _pictures(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    entries = listing(path)
    videos = [entry for entry in entries if entry.suffix.lower() in VIDEOS]
    return videos or [entry for entry in entries if image_files(entry)] or [path] * bool(image_files(path))


def image_files(folder: Path) -> list[Path]:
    return [file for file in listing(folder) if file.suffix.lower() in IMAGES] if folder.is_dir() else []


def _read(pictures: Path) -> Iterator[Pixels]:
    if not pictures.is_dir():
        with VideoFile(pictures, threads=1) as video:
            yield from (to_bgr(frame) for frame, _ in video)
        return
    yield from map(read_image, image_files(pictures))
