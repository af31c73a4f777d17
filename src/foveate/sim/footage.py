"""Real video in the loop: a virtual head that turns over labelled footage.

The footage is taken for the picture of a wider pinhole camera that stands where the head does.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.ptz.profile import HeadProfile
from foveate.sim.backdrops import VideoScreen
from foveate.sim.camera import SimulatedCamera
from foveate.sim.head import EVI_D30, VirtualHead
from foveate.sim.optics import Aim, Optics
from foveate.sim.picture.view import Matrix, edge_middles
from foveate.sim.rig import Rig
from foveate.sim.scene import FilmedPerson, Scene
from foveate.video.files.reader import VideoFile

MIN_VIEW_SHARE = 0.2
"""With less, the footage would span so wide an angle that people at its edges look squashed."""
MAX_WIDTH_PX = 1280
_FACE_HEIGHT, _FACE_CENTRE, _FACE_ASPECT = 0.12, 0.08, 0.78
"""A standing adult's face: its height and its middle's depth as shares of the body, and width over height."""


def face_of(body: Box, pixel_aspect: float = 1.0) -> Box:
    """Where the face of someone who stands is likely to be."""
    height = _FACE_HEIGHT * body.h
    return Box.around(
        body.centre[0], body.y + _FACE_CENTRE * body.h, _FACE_ASPECT * height / pixel_aspect, height
    )


class LabelledTrack(NamedTuple):
    boxes: Mapping[int, Box]
    """In the footage's pixels, by frame number from 0."""
    hidden: frozenset[int] = frozenset()
    """The frames in which the person is labelled, but mostly covered. Never all of them."""


class Footage:
    """A video file and its people by id. With `bodies`, the labels are whole bodies, and otherwise faces."""

    def __init__(self, video: Path, tracks: Mapping[int, LabelledTrack], *, bodies: bool) -> None:
        self.video, self.tracks, self.bodies = video, tracks, bodies
        self._frames = {person: sorted(track.boxes) for person, track in tracks.items()}
        with VideoFile(video) as file:
            frame, _ = next(iter(file))
            self.fps, frame_count = file.fps, file.frame_count
        self._width, self._height, self._pixel_aspect = frame.width, frame.height, frame.pixel_aspect
        picture = Box(0, 0, frame.width, frame.height)
        if not any(box.shared_area(picture) for track in tracks.values() for box in track.boxes.values()):
            raise UsageError(f"no label lies in the {frame.width}×{frame.height} picture of {video}")
        last = max(frames[-1] for frames in self._frames.values())
        if frame_count and last >= frame_count:
            raise UsageError(f"the labels run to frame {last + 1}, but {video} has {frame_count} frames")

    def _uncovered(self, person: int) -> list[int]:
        return [frame for frame in self._frames[person] if frame not in self.tracks[person].hidden]

    def seconds(self, person: int) -> float:
        """From the first frame in which the person is not covered to the last."""
        frames = self._uncovered(person)
        return (frames[-1] - frames[0]) / self.fps

    def people(self, min_seconds: float = 0) -> list[int]:
        return [person for person in sorted(self.tracks) if self.seconds(person) >= min_seconds]

    def check(self, person: int, view_share: float) -> None:
        """Raises UsageError for what `rig` cannot do."""
        if person not in self.tracks:
            raise UsageError(f"nobody has the id {person} in the labels of {self.video}")
        if not MIN_VIEW_SHARE <= view_share <= 1:
            raise UsageError(f"the view's share must be from {MIN_VIEW_SHARE} to 1, not {view_share:g}")

    def rig(
        self,
        person: int,
        *,
        view_share: float = 0.5,
        video_delay_s: float = 0.2,
        profile: HeadProfile = EVI_D30,
        exact: bool = False,
        backlash_deg: float | None = None,
        seed: int = 0,
        url: str = "visca",
    ) -> Rig:
        """A rig whose time starts when the person first shows, aimed at them. They come first in the truth.

        At its widest and straight ahead, the head sees `view_share` of the footage's width.
        """
        self.check(person, view_share)
        view_deg = VirtualHead(profile, exact=exact, seed=seed).view_deg(0)
        scene = self._scene(person, math.tan(math.radians(view_deg / 2)) / view_share, view_share)
        square_width = self._width * self._pixel_aspect
        scale = min(view_share, MAX_WIDTH_PX / square_width)
        width, height = (2 * round(side * scale / 2) for side in (square_width, self._height))
        optics = Optics(width=width, height=height, fps=self.fps, noise=0, distortion=0)
        start = SimulatedCamera(scene, optics).truth(0, Aim())[0]
        head = VirtualHead(
            profile, start.pan_deg, start.tilt_deg, exact=exact, seed=seed, backlash_deg=backlash_deg
        )
        return Rig(scene, head=head, optics=optics, video_delay_s=video_delay_s, seed=seed, url=url)

    def _scene(self, person: int, half_width: float, view_share: float) -> Scene:
        """`half_width` is the tangent of half the angle that the footage spans."""
        first = self._uncovered(person)[0]
        order = [person, *(other for other in self.people() if other != person)]
        width_deg = 2 * math.degrees(math.atan(half_width))
        screen = VideoScreen(self.video, width_deg, (first + 0.5) / self.fps, MAX_WIDTH_PX / view_share)

        def filmed(t_s: float) -> list[FilmedPerson]:
            return [self._person_at(each, first + t_s * self.fps, half_width) for each in order]

        return Scene(seconds=self.seconds(person), backdrop=screen, filmed=filmed)

    def _person_at(self, person: int, frame: float, half_width: float) -> FilmedPerson:
        """Between two frames that both have a label, the box is interpolated."""
        (boxes, hidden), frames, before = self.tracks[person], self._frames[person], math.floor(frame)
        if before in boxes and before + 1 in boxes:
            ends = zip(boxes[before], boxes[before + 1], strict=True)
            box = Box(*(start + (end - start) * (frame - before) for start, end in ends))
        else:
            index = bisect_left(frames, frame)
            box = boxes[min(frames[max(index - 1, 0) : index + 1], key=lambda number: abs(number - frame))]
        body = self._directions(box, half_width) if self.bodies else None
        box = face_of(box, self._pixel_aspect) if self.bodies else box
        visible = float(round(frame) not in hidden)
        return FilmedPerson(self._directions(box, half_width), body, visible, round(frame) in boxes)

    def _directions(self, box: Box, half_width: float) -> Matrix:
        across = 2 * half_width / self._width
        down = across / self._pixel_aspect
        left, top = (box.x - self._width / 2) * across, (self._height / 2 - box.y) * down
        return edge_middles(left, left + box.w * across, top, top - box.h * down)
