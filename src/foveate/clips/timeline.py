"""Turns whatever timestamps a source has into ones that MP4 accepts."""

from heapq import heappushpop

from foveate.video.packet_buffer import CodedPacket, CodedStream

TICKS_PER_S = 90_000
_REORDER_DEPTH = 5
"""The most pictures that are decoded before one and shown after it. x264 needs 2, a deep hierarchy 5."""
_MAX_LEAP = 2 * TICKS_PER_S
"""A timestamp that gains this much on the time of arrival has jumped."""
_MIN_STEP = TICKS_PER_S // 200
_LEAD_STEP = TICKS_PER_S // 30


class ClipTimeline:
    """Gives each packet a time to be shown, from 0, and a time to be decoded, which RTP does not carry.

    The source's own spacing is kept. Where timestamps are missing, repeat or jump, and at a new connection,
    the time of arrival bridges the step. The times of decoding are the times of showing, sorted and delayed.
    """

    def __init__(self) -> None:
        self._latest = [0]
        """A heap of the highest times so far."""
        self._stream: CodedStream | None = None
        self._offset = self._dts = self._arrival_ns = 0
        self._opening_pts: int | None = None
        """That of the keyframe at which decoding starts, until a later picture has come."""

    @property
    def newest(self) -> int:
        """The latest time of showing so far."""
        return max(self._latest)

    def place(self, packet: CodedPacket) -> tuple[int, int] | None:
        """The pts and dts in ticks, or None for a picture that refers to others from before the start."""
        stamp = None if packet.pts_ns is None else _ticks(packet.pts_ns)
        first, fresh = self._stream is None, packet.stream is not self._stream
        waited = 0 if first else max(_ticks(packet.arrival_ns - self._arrival_ns), _MIN_STEP)
        newest = self.newest
        pts = None if stamp is None or fresh else stamp + self._offset
        if pts is not None and self._opening_pts is not None and 0 < self._opening_pts - pts < _MAX_LEAP:
            return None
        if pts is None or pts <= self._dts or pts in self._latest or pts > newest + waited + _MAX_LEAP:
            pts = newest + waited
            self._offset = pts - (stamp or 0)
        if fresh:  # A gap then counts as the length of the picture before it, and players seek across it.
            step = _LEAD_STEP if first else min(_LEAD_STEP, waited // (_REORDER_DEPTH + 1))
            self._latest = [pts - step * ahead for ahead in range(_REORDER_DEPTH, 0, -1)]
        self._opening_pts = pts if fresh else None
        self._stream, self._arrival_ns = packet.stream, packet.arrival_ns
        self._dts = heappushpop(self._latest, pts)
        return pts, self._dts


def _ticks(ns: int) -> int:
    return round(ns * TICKS_PER_S / 1e9)
