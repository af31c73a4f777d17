"""Keeps the best picture of each subject in a file of its own, if the settings ask for it."""

import time
from concurrent.futures import Future
from math import inf
from pathlib import Path
from typing import Literal

import cv2

from foveate.atomic_write import replace_file
from foveate.background import BackgroundWriter
from foveate.bus.messages import Event, Track, Tracks
from foveate.clips.files import make_folder
from foveate.clips.retention import PICTURES_RESERVE, SCAN_S, Retention
from foveate.clips.settings import PictureSettings
from foveate.errors import FoveateError
from foveate.geometry.box import Box
from foveate.tracking.manual_track import clip_to_picture
from foveate.video.frame import Frame, Pixels
from foveate.video.sampling import patch
from foveate.vision.settings import BestPictureSettings

FACE_SPAN = 2.0
"""A picture is this many faces wide."""
MAX_SIDE_PX = 384
MIN_GAIN = 1.1
"""The factor by which a picture's quality must exceed that of the one that it replaces."""
_SHARPNESS_PX = 48
_WRITE_S = 1.0
"""The least time between writes, but for a subject's first picture."""
_CLOSE_S = 0.5
_MAX_REMEMBERED = 64
"""Targets whose best picture can still be improved on, and pictures that may wait for the disk."""
_NAMES = "????????-??????-*.jpg"


def face_quality(frame: Frame, track: Track) -> float:
    """Larger, sharper and surer is better. A small face is enlarged to be judged, and so looks soft."""
    grey = cv2.cvtColor(patch(frame, track.box.scaled(0.8), _SHARPNESS_PX, _SHARPNESS_PX), cv2.COLOR_BGR2GRAY)
    sharpness = float(cv2.Laplacian(grey, cv2.CV_32F).std()) / (float(grey.std()) + 8)
    return sharpness * track.score * min(track.box.h * FACE_SPAN, MAX_SIDE_PX)


class ShotStore:
    """A folder of private JPEGs under caps, written by a thread of its own. Call `poll` regularly."""

    def __init__(
        self,
        folder: Path,
        names: str,
        settings: BestPictureSettings | PictureSettings,
        cause: Literal["best_pictures", "pictures"],
    ) -> None:
        """The caps apply to the files that match the pattern `names`."""
        self.settings = settings
        self._folder, self._cause = folder, cause
        self._retention = Retention(folder, names, PICTURES_RESERVE)
        self._unwritten: dict[str, Pixels] = {}
        self._writer = BackgroundWriter("best shots", close_s=_CLOSE_S)
        self._job: Future[str | None] | None = None
        self._submitted_s = -inf
        self._failing = self._urgent = False

    def put(self, name: str, frame: Frame, box: Box, *, first: bool) -> bool:
        """Store that part of the frame in place of any earlier picture. False if it cannot be taken."""
        region = clip_to_picture(box, frame.width, frame.height)
        if region is None or len(self._unwritten) >= _MAX_REMEMBERED:
            return False
        width, height = region.w * frame.pixel_aspect, region.h
        scale = min(1.0, MAX_SIDE_PX / max(width, height))
        self._unwritten[name] = patch(
            frame, region, max(1, round(width * scale)), max(1, round(height * scale))
        )
        self._urgent |= first
        return True

    def poll(self) -> Event | None:
        """Start a write if one is due. Returns an event when writing starts to fail, or works again."""
        if self._job and not self._job.done():
            return None
        error = self._job.result() if self._job and self.settings.save else None
        if self._urgent or time.monotonic() - self._submitted_s >= (_WRITE_S if self._unwritten else SCAN_S):
            self._job, self._submitted_s = self._writer.submit(self._write), time.monotonic()
            self._urgent = False
        if bool(error) == self._failing:
            return None
        self._failing, what = bool(error), self._cause.replace("_", " ")
        if error:
            return Event(event="fault", reason=f"{what} are being lost: {error}", cause=self._cause)
        return Event(event="recovered", reason=f"{what} are no longer lost", cause=self._cause)

    def close(self) -> None:
        self._writer.submit(self._write)
        self._writer.close()

    def _write(self) -> str | None:
        """Runs on the writer's thread. Returns the error, if any."""
        error = None
        try:
            while self._unwritten:
                self._store(*self._unwritten.popitem())
        except (FoveateError, OSError) as failure:
            error = str(failure)
            self._retention.failed()
        try:
            if self.settings.save:  # Otherwise the caps are only defaults, which nobody chose.
                self._retention.enforce(self.settings)
        except OSError as failure:
            return error or str(failure)
        return error

    def _store(self, name: str, picture: Pixels) -> None:
        try:
            make_folder(self._folder)
            replace_file(self._folder / name, jpeg := cv2.imencode(".jpg", picture)[1].tobytes(), 0o600)
        except (FoveateError, OSError):
            if self.settings.save:  # It is tried again, unless a better one has come meanwhile.
                self._unwritten.setdefault(name, picture)
            raise
        self._retention.wrote(len(jpeg))


class BestShotWriter(ShotStore):
    """Of each followed face. Call `consider` each frame. A file's name is its first UTC time and the id."""

    def __init__(self, folder: Path, settings: BestPictureSettings) -> None:
        super().__init__(folder, _NAMES, settings, "best_pictures")
        self._best: dict[int, tuple[float, str]] = {}

    def consider(self, frame: Frame, tracks: Tracks, facing: bool) -> None:
        """Keep the target's picture if it is the best so far. `facing`: its face shows, and may be saved."""
        target = next((track for track in tracks.tracks if track.id == tracks.target), None)
        if target is None or not (facing and self.settings.save):
            return
        quality = face_quality(frame, target)
        best, name = self._best.get(
            target.id, (0.0, f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{target.id}.jpg")
        )
        if quality > best * MIN_GAIN and self.put(name, frame, target.box.scaled(FACE_SPAN), first=not best):
            self._best[target.id] = quality, name
        if len(self._best) > _MAX_REMEMBERED:
            del self._best[next(iter(self._best))]
