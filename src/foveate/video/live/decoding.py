"""The decoding of one connection."""

import math
import time

import av

from foveate.video.feed import MAX_AGE_NS
from foveate.video.frame import Frame
from foveate.video.idle import IdleDecoder
from foveate.video.live.clock import ArrivalClock
from foveate.video.live.packet_queue import ReceivedPacket
from foveate.video.normalise import Normaliser
from foveate.video.settings import VideoSettings

_SMOOTHING = 0.05


class StreamDecoder:
    """One connection's decoder and arrival clock, with running means of the cost of decoding."""

    def __init__(self, first: ReceivedPacket, settings: VideoSettings) -> None:
        self.connection, self.stream = first.connection, first.stream
        self.began_ns = self._arrival_ns = first.arrival_ns
        self.decoder = IdleDecoder()
        self.decoder.attach(self.connection.decoder)
        self.clock = ArrivalClock()
        self.clock.settled = not self.connection.tick_ns
        self.late_since_ns = math.inf
        """Since when frames have been arriving too late."""
        self.period_ns = self.wall_ns = self.cpu_ns = 0.0
        self._count = 0
        self._aspect = settings.pixel_aspect
        grabbed = settings.deinterlace is None and self.connection.analogue
        self._normalise = Normaliser(grabbed or settings.deinterlace, settings.rotate)

    def put(self, received: ReceivedPacket) -> None:
        if self.clock.settled:
            self._count += 1
            weight = max(_SMOOTHING, 1 / self._count)
            self.period_ns += weight * (received.arrival_ns - self._arrival_ns - self.period_ns)
        self._arrival_ns = received.arrival_ns
        self.decoder.put(received.packet, received.arrival_ns)

    def decode(self) -> list[av.VideoFrame] | None:
        """One packet of the decoder's backlog. None if it is damaged."""
        if self.decoder.idle:  # The cost of a keyframe says nothing of the others.
            return self.decoder.decode()
        if self.decoder.repeating:  # Its keyframes came out sooner than they will now.
            self.clock.restart()
        wall_ns, cpu_ns = time.monotonic_ns(), time.process_time_ns()
        if (pictures := self.decoder.decode()) is None:
            return None
        # Costs rise from nothing, so that an expensive first keyframe does not look like overload.
        self.wall_ns += _SMOOTHING * (time.monotonic_ns() - wall_ns - self.wall_ns)
        cpu_ns = (time.process_time_ns() - cpu_ns) // self.connection.decoder.thread_count
        self.cpu_ns += _SMOOTHING * (cpu_ns - self.cpu_ns)
        return pictures

    def place(self, picture: av.VideoFrame, arrival_ns: int) -> int:
        tick_ns = self.connection.tick_ns
        pts_ns = round(picture.pts * tick_ns) if tick_ns and picture.pts is not None else None
        t_ns = self.clock.place(pts_ns, arrival_ns)
        self.late_since_ns = (
            min(self.late_since_ns, arrival_ns) if arrival_ns - t_ns > MAX_AGE_NS else math.inf
        )
        return t_ns

    def frame(self, picture: av.VideoFrame) -> Frame:
        stated = self.connection.decoder.sample_aspect_ratio
        frame = self._normalise(picture, self._aspect or float(stated or self.connection.pixel_aspect))
        self.stream.describe(frame, self._normalise.turns)
        return frame
