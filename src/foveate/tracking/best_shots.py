"""Saves the best picture of each followed face, if the settings ask for it."""

import time
from concurrent.futures import Future
from math import inf
from pathlib import Path
from typing import Final

import cv2

from foveate.atomic_write import replace_file
from foveate.background import BackgroundWriter
from foveate.bus.messages import Event, Tracks
from foveate.errors import FoveateError
from foveate.tracking.manual_track import clip_to_picture
from foveate.video.frame import Frame, Pixels
from foveate.video.sampling import patch
from foveate.vision.settings import BestPictureSettings

_SPAN = 2.0
"""A picture is this many faces wide."""
_MAX_SIDE_PX = 384
_SHARPNESS_PX = 48
_MIN_GAIN = 1.1
"""The factor by which a picture's quality must exceed that of the one that it replaces."""
_WRITE_S = 1.0
"""The least time between writes."""
_PRUNE_S = 600.0
_CLOSE_S = 0.5
_MAX_REMEMBERED = 64
"""Targets whose best picture can still be improved on."""
_NAMES = "????????-??????-*.jpg"
_CAUSE: Final = "best_pictures"


class BestShotWriter:
    """Call `consider` each frame, and `poll` regularly. A file's name is its first UTC time and the id."""

    def __init__(self, folder: Path, settings: BestPictureSettings) -> None:
        self.settings = settings
        self._folder = folder
        self._best: dict[int, tuple[float, str]] = {}
        self._unwritten: dict[str, Pixels] = {}
        self._writer = BackgroundWriter("best shots", close_s=_CLOSE_S)
        self._job: Future[str | None] | None = None
        self._submitted_s = -inf
        self._failing = False

    def consider(self, frame: Frame, tracks: Tracks, facing: bool) -> None:
        """Keep the target's picture if it is the best so far. `facing`: its face shows, and may be saved."""
        target = next((track for track in tracks.tracks if track.id == tracks.target), None)
        if target is None or not (facing and self.settings.save):
            return
        # Larger, sharper and surer is better. A small face is enlarged to be judged, and so looks soft.
        grey = cv2.cvtColor(
            patch(frame, target.box.scaled(0.8), _SHARPNESS_PX, _SHARPNESS_PX), cv2.COLOR_BGR2GRAY
        )
        sharpness = float(cv2.Laplacian(grey, cv2.CV_32F).std()) / (float(grey.std()) + 8)
        quality = sharpness * target.score * min(target.box.h * _SPAN, _MAX_SIDE_PX)
        best, name = self._best.get(
            target.id, (0.0, f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{target.id}.jpg")
        )
        if quality <= best * _MIN_GAIN:
            return
        region = clip_to_picture(target.box.scaled(_SPAN), frame.width, frame.height)
        if region is None:
            return
        width, height = region.w * frame.pixel_aspect, region.h
        scale = min(1.0, _MAX_SIDE_PX / max(width, height))
        picture = patch(frame, region, max(1, round(width * scale)), max(1, round(height * scale)))
        if len(self._unwritten) < _MAX_REMEMBERED:
            self._unwritten[name] = picture
            self._best[target.id] = quality, name
        if len(self._best) > _MAX_REMEMBERED:
            del self._best[next(iter(self._best))]

    def poll(self) -> Event | None:
        """Start a write if one is due. Returns an event when writing starts to fail, or works again."""
        if self._job and not self._job.done():
            return None
        error = self._job.result() if self._job and self.settings.save else None
        if time.monotonic() - self._submitted_s >= (_WRITE_S if self._unwritten else _PRUNE_S):
            self._job, self._submitted_s = self._writer.submit(self._write), time.monotonic()
        if bool(error) == self._failing:
            return None
        self._failing = bool(error)
        if error:
            return Event(event="fault", reason=f"best pictures are being lost: {error}", cause=_CAUSE)
        return Event(event="recovered", reason="best pictures are no longer lost", cause=_CAUSE)

    def close(self) -> None:
        self._writer.submit(self._write)
        self._writer.close()

    def _write(self) -> str | None:
        """Runs on the writer's thread. Returns the error, if any."""
        try:
            while self._unwritten:
                name, picture = self._unwritten.popitem()
                replace_file(self._folder / name, cv2.imencode(".jpg", picture)[1].tobytes(), 0o600)
            if self.settings.save:  # Otherwise the caps are only defaults, which nobody chose.
                self._prune()
        except (FoveateError, OSError) as error:
            return str(error)
        return None

    def _prune(self) -> None:
        oldest_kept = time.time() - self.settings.max_age_days * 86_400
        room = self.settings.max_mb * 1e6
        files = [(path.stat(), path) for path in self._folder.glob(_NAMES)]
        for stat, path in sorted(files, key=lambda file: -file[0].st_mtime):
            room -= stat.st_size
            if room < 0 or stat.st_mtime < oldest_kept:
                path.unlink(missing_ok=True)
