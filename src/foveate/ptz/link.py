"""The one interface behind which every protocol's driver sits."""

from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from foveate.ptz.motion import Motion
from foveate.ptz.profile import HeadProfile


class _HeadReport(Struct, frozen=True, tag_field="input", tag=str.lower):
    """A report that is also an input of the controller. Recordings store its tag and field names."""

    camera: str
    t_ns: int


class Ready(_HeadReport, frozen=True):
    """The head is stopped and takes motions: at the start, and again after each outage."""

    profile: HeadProfile


class Reading(_HeadReport, frozen=True):
    """Where the head was at `t_ns`: the driver's best estimate of when the head looked, not of the reply."""

    pan_deg: float
    tilt_deg: float
    zoom_position: float

    @property
    def pose(self) -> tuple[float, float, float]:
        return self.pan_deg, self.tilt_deg, self.zoom_position


class Sent(_HeadReport, frozen=True):
    """A motion left for the head at `t_ns`. One that a newer motion replaced while it waited never does."""

    motion: Motion


class Receipt(NamedTuple):
    """What became of a motion that was sent with a ticket.

    Without `error`, the head has confirmed a Stop or a stored preset, or accepted any other motion. On a
    one-way line, the motion has left. A Stop never fails: its receipt comes when the head is back.
    """

    camera: str
    t_ns: int
    ticket: int
    error: str = ""
    reply: bytes = b""
    """The body of the head's reply to a Verbatim."""


class Exchange(NamedTuple):
    """Bytes on the wire, without credentials."""

    camera: str
    t_ns: int
    direction: Literal["tx", "rx"]
    data: bytes
    protocol: str


class LinkError(_HeadReport, frozen=True, tag="trouble"):
    """The head refused something or, if `down`, is out of reach until the next Ready."""

    reason: str
    down: bool


Report = Ready | Reading | Sent | Receipt | Exchange | LinkError


class Link(Protocol):
    """One port or connection, and the heads on it. No method blocks, and none reads a clock.

    A link connects, stops its heads, polls their positions, retries and reconnects by itself.
    """

    def send(self, camera: str, motion: Motion, ticket: int | None = None) -> None:
        """Queue a motion for the next `poll`. It replaces any waiting motion of the same motors.

        With a `ticket`, one Receipt follows.
        """

    def poll(self, now_ns: int) -> list[Report]:
        """Read what has arrived, write what is due, and tell what happened."""

    def wake_ns(self) -> int:
        """When `poll` must be called again even if nothing arrives."""

    def filenos(self) -> list[int]:
        """Descriptors that become readable when `poll` has something to do. They change on reconnection."""

    def stopped(self) -> bool:
        """Whether the last Stop has reached every head, as far as the protocol can tell."""

    def close(self) -> None: ...


NEVER = 2**62
"""A time that does not come."""


class LinkWrapper:
    """The base of a link around another, which changes only what is sent and reported."""

    _link: Link

    def wake_ns(self) -> int:
        return self._link.wake_ns()

    def filenos(self) -> list[int]:
        return self._link.filenos()

    def stopped(self) -> bool:
        return self._link.stopped()

    def close(self) -> None:
        self._link.close()


class LinkGroup:
    """Several links behind one."""

    def __init__(self, links: dict[str, Link]) -> None:
        self._links = links
        self._distinct = list(dict.fromkeys(links.values()))

    def send(self, camera: str, motion: Motion, ticket: int | None = None) -> None:
        self._links[camera].send(camera, motion, ticket)

    def poll(self, now_ns: int) -> list[Report]:
        return [report for link in self._distinct for report in link.poll(now_ns)]

    def wake_ns(self) -> int:
        return min((link.wake_ns() for link in self._distinct), default=NEVER)

    def filenos(self) -> list[int]:
        return sorted({fileno for link in self._distinct for fileno in link.filenos()})

    def stopped(self) -> bool:
        return all(link.stopped() for link in self._distinct)

    def close(self) -> None:
        for link in self._distinct:
            link.close()
