"""Finds lost messages by their `seq`."""

import msgspec
from msgspec import Struct


class Stamp(Struct, gc=False):
    """The fields that every message has. Decoding only these skips the cost of the rest."""

    seq: int = 0
    epoch: int = 0
    t_ns: int = 0
    wall_ns: int = 0


read_stamp = msgspec.msgpack.Decoder(Stamp).decode


class GapCounter:
    def __init__(self) -> None:
        self._last: dict[str, tuple[int, int]] = {}

    def before(self, topic: str, epoch: int, seq: int) -> int:
        """How many messages of this topic are missing just before this one. A restart is no gap."""
        last_epoch, last_seq = self._last.get(topic, (epoch, seq))
        self._last[topic] = epoch, seq
        return max(0, seq - last_seq - 1) if epoch == last_epoch else 0
