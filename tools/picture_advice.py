"""Names the setting that would fix a picture which is squeezed, on its side or upside down."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from foveate.video.convert import to_bgr
from foveate.video.frame import Frame
from foveate.video.settings import VideoSettings
from foveate.vision.detector import Detector

_SQUEEZED = {
    **dict.fromkeys([(640, 720), (944, 1080), (960, 1080), (1280, 1440), (1344, 1520), (1920, 2160)], 2.0),
    **dict.fromkeys([(1280, 1944), (1296, 1944)], 2.0),
    **dict.fromkeys([(704, 240), (704, 288), (720, 240), (720, 288)], 0.5),
}
"""Sizes at which recorders store every other column (720N, 1080N and their like) or row (2CIF)."""
_TURNED = {90: "on its side", 180: "upside down", 270: "on its side"}
_SEARCH_PX = 640
_BETTER, _SURE = 0.03, 0.85
"""By how much the best face's score must rise when the picture is turned, and to what. YuNet finds faces that
are upside down too, and scores them only 0.05 to 0.09 lower."""
_MAX_SAMPLES = 4


def as_option(name: str, value: float) -> str:
    return f"--{name.replace('_', '-')} {value:g}"


def as_setting(name: str, value: float) -> str:
    return f"`video.{name} = {value:g}`"


class Samples:
    """Keeps a few small frames, evenly spread over however many it is given."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self._count, self._every = 0, 1

    def add(self, frame: Frame) -> None:
        if self._count % self._every == 0:
            self.frames.append(_small(frame))
            if len(self.frames) > _MAX_SAMPLES:
                self.frames, self._every = self.frames[::2], 2 * self._every
        self._count += 1


def shape_advice(frame: Frame, settings: VideoSettings, spell: Callable[[str, float], str]) -> Iterator[str]:
    size = (frame.height, frame.width) if settings.rotate % 180 else (frame.width, frame.height)
    if settings.pixel_aspect is None and frame.pixel_aspect == 1 and (aspect := _SQUEEZED.get(size)):
        yield (
            f"recorders squeeze their picture into {size[0]}×{size[1]}. If people look too"
            f" {'thin' if aspect > 1 else 'wide'}, give {spell('pixel_aspect', aspect)}."
        )


def turn_advice(
    frames: Sequence[Frame], settings: VideoSettings, faces: Detector, spell: Callable[[str, float], str]
) -> Iterator[str]:
    """A turn is advised if it shows a clearly better face in most frames, and a worse one in none."""
    if faces.name == "colour":  # It finds skin whichever way up.
        return
    gains: dict[int, list[float]] = {turn: [] for turn in _TURNED}
    for frame in map(_small, frames):
        upright = _best_score(frame, faces) if gains else 0
        for turn, found in gains.items():
            score = _best_score(_turned(frame, turn), faces)
            found.append(score - upright if score >= _SURE else min(score - upright, 0))
        gains = {turn: found for turn, found in gains.items() if found[-1] > -_BETTER}
    likely = {turn: sum(found) for turn, found in gains.items() if np.median(found) > _BETTER}
    if likely:
        turn = max(likely, key=likely.__getitem__)
        fix = spell("rotate", (settings.rotate + turn) % 360)
        yield f"the picture seems to be {_TURNED[turn]}. Give {fix}."


def _small(frame: Frame) -> Frame:
    scale = min(_SEARCH_PX / max(frame.width * frame.pixel_aspect, frame.height), 1)
    sides = frame.width * frame.pixel_aspect, frame.height
    return Frame.from_bgr(to_bgr(frame, *(max(round(side * scale), 1) for side in sides)))


def _turned(frame: Frame, degrees: int) -> Frame:
    return Frame.from_bgr(np.rot90(frame.planes[0], -degrees // 90))


def _best_score(frame: Frame, faces: Detector) -> float:
    return max((face.score for face in faces.search(frame)), default=0.0)
