"""The wire or network between a driver and a virtual camera, with its timing and its faults."""

import heapq
import itertools
import random
from dataclasses import dataclass

from foveate.ptz.link import NEVER
from foveate.ptz.transport.port import byte_ns
from foveate.sim.servers.device import Device, Packet


@dataclass
class LineFaults:
    """They may be changed at any time. Chances are for each packet."""

    cut: bool = False
    """Nothing gets through, in either direction."""
    one_way: bool = False
    loss: float = 0.0
    """In each direction."""
    delay_s: float = 0.0
    """In each direction."""
    jitter_s: float = 0.0
    """A further delay of up to this, in each direction. It reorders datagrams."""
    reply_delay_s: float = 0.0
    twice: float = 0.0
    """The chance that a reply comes twice."""
    noise: float = 0.0
    """The chance of random bytes before a reply."""
    split: bool = False
    """Replies arrive byte by byte."""


class _Direction:
    """One direction."""

    def __init__(self, baud: int, ordered: bool) -> None:
        self._byte_ns, self._ordered = byte_ns(baud), ordered
        self._heap: list[tuple[int, int, Packet]] = []
        self._count = itertools.count()
        self.free_ns = 0

    def put(self, packet: Packet, delay_s: float) -> None:
        start_ns = packet.t_ns + int(delay_s * 1e9)
        if self._ordered:
            start_ns = max(start_ns, self.free_ns)
        self.free_ns = start_ns + len(packet.data) * self._byte_ns
        heapq.heappush(self._heap, (self.free_ns, next(self._count), packet._replace(t_ns=self.free_ns)))

    def take(self, now_ns: int) -> list[Packet]:
        arrived = []
        while self.wake_ns() <= now_ns:
            arrived.append(heapq.heappop(self._heap)[2])
        return arrived

    def wake_ns(self) -> int:
        return self._heap[0][0] if self._heap else NEVER


class ChannelModel:
    """A device as seen from the far end of a line. A `baud` of 0 is a network."""

    def __init__(
        self, device: Device, baud: int, ordered: bool = True, faults: LineFaults | None = None, seed: int = 0
    ) -> None:
        self._device = device
        self.faults = faults or LineFaults()
        self._random = random.Random(seed)
        self._inward, self._outward = _Direction(baud, ordered), _Direction(baud, ordered)

    def receive(self, packet: Packet) -> None:
        if self._passes():
            self._inward.put(packet, self._delay_s())

    def advance(self, now_ns: int) -> list[Packet]:
        for packet in self._inward.take(now_ns):
            self._device.receive(packet)
        faults, chance = self.faults, self._random.random
        for packet in self._device.advance(now_ns):
            if faults.one_way or not self._passes():
                continue
            pieces = [packet.data] * (2 if chance() < faults.twice else 1)
            if chance() < faults.noise:
                pieces.insert(0, self._random.randbytes(self._random.randint(1, 6)))
            if faults.split:
                pieces = [bytes([byte]) for byte in b"".join(pieces)]
            for piece in pieces:
                self._outward.put(packet._replace(data=piece), self._delay_s() + faults.reply_delay_s)
        return self._outward.take(now_ns)

    def wake_ns(self) -> int:
        return min(self._inward.wake_ns(), self._device.wake_ns(), self._outward.wake_ns())

    def busy_until_ns(self) -> int:
        """When the last bytes that were sent to the device will have reached it."""
        return self._inward.free_ns

    def _passes(self) -> bool:
        return not self.faults.cut and self._random.random() >= self.faults.loss

    def _delay_s(self) -> float:
        return self.faults.delay_s + self._random.random() * self.faults.jitter_s
