"""Takes pictures from the frame ring for a recording. Each is a JPEG, so a file can be cut anywhere."""

from collections import Counter, defaultdict

import cv2

from foveate.bus.codec import pack, unpack
from foveate.bus.messages import FrameNotice
from foveate.bus.ring import RingReader
from foveate.recording.format import Picture, Record
from foveate.video.convert import to_bgr
from foveate.video.frame import TornFrameError

_JPEG_QUALITY = 80


class JpegRecorder:
    def __init__(self, fps: float, width: int, drops: Counter[str]) -> None:
        self._interval_ns = round(1e9 / fps)
        self._width = width
        self._drops = drops
        self._rings: defaultdict[str, RingReader] = defaultdict(RingReader)
        self._due_ns: Counter[str] = Counter()
        self._taken: Counter[str] = Counter()

    def capture(self, record: Record) -> Record | None:
        """The picture that a frame notice announces, if one is due and still in the ring."""
        notice = unpack(record.data, FrameNotice)
        camera = notice.sender
        if notice.t_ns < self._due_ns[camera]:
            return None
        try:
            frame = self._rings[camera].frame(notice)
            shown_width = frame.width * frame.pixel_aspect
            scale = min(1, self._width / shown_width)
            image = to_bgr(frame, max(1, round(shown_width * scale)), max(1, round(frame.height * scale)))
        except (TornFrameError, PermissionError):
            self._drops["picture"] += 1
            return None
        # Keeping to the schedule holds the mean rate, whatever the source's is.
        self._due_ns[camera] = (
            max(self._due_ns[camera], notice.t_ns - self._interval_ns // 2) + self._interval_ns
        )
        picture = Picture(
            sender=camera,
            seq=self._taken[camera],
            epoch=notice.epoch,
            t_ns=notice.t_ns,
            wall_ns=notice.wall_ns,
            frame=notice.frame,
            width=notice.width,
            height=notice.height,
            jpeg=cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes(),
        )
        self._taken[camera] += 1
        return Record(f"picture/{camera}/", record.time_ns, picture.seq, pack(picture))
