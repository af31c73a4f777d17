"""What the capture loop needs of a source, whether it is a camera or a file played at its own rate."""

from collections import Counter
from typing import Literal, NamedTuple, Protocol

from foveate.video.frame import Frame
from foveate.video.packet_buffer import CodedStream, PacketBuffer

FeedState = Literal["connecting", "running", "stalled", "ended"]

MAX_AGE_NS = 500_000_000
"""Older frames are of no use for steering, and are dropped."""
MAX_SKIP_NS = 100_000_000
"""While catching up, frames are passed over for newer ones, but for no longer than this."""


class Captured(NamedTuple):
    frame: Frame
    number: int
    """Counts the source's frames from 0, those that were skipped included."""
    t_ns: int
    """When the frame reached this box, with the network's jitter taken out."""
    idle_s: float = 0.0
    """While only keyframes are decoded, the longest that the next frame may take."""


class SourceEvent(NamedTuple):
    event: Literal["fault", "recovered", "overload"]
    reason: str


class Feed(Protocol):
    state: FeedState
    """One word for `status`. It is `ended` once nothing more will come."""
    drops: Counter[str]
    """Frames that were not handed out, by cause. This and `events` are for the caller to empty."""
    events: list[SourceEvent]
    filenos: tuple[int, ...]
    packets: PacketBuffer
    """Every packet as it came, whether or not it was decoded. It is empty until asked to `keep` some."""
    stream: CodedStream | None
    """The one that the last frame came from."""

    @property
    def idle(self) -> bool:
        """Whether only keyframes are being decoded."""

    def sleep_s(self) -> float:
        """How long the caller may sleep before `read`, unless one of `filenos` becomes readable."""

    def allow_idle(self, allowed: bool) -> None:
        """Say whether only keyframes need be decoded for as long as nothing happens. At first, not."""

    def read(self) -> Captured | None:
        """Do at most one frame's work, and never wait."""

    def close(self) -> None: ...
