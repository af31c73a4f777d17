"""Sony's UDP framing in front of a virtual VISCA camera."""

from collections.abc import Hashable
from typing import cast

from foveate.ptz.drivers.visca import ip_framing
from foveate.ptz.drivers.visca.ip_framing import Datagram
from foveate.sim.servers.device import Device, Packet


class SonyDevice:
    """It refuses a sequence number that is not past the last one, so a repeated or overtaken message."""

    def __init__(self, camera: Device, stuck: bool = False) -> None:
        """A `stuck` one gives every reply the number 1."""
        self._camera, self._stuck = camera, stuck
        self._sequence = 0
        self._outbox: list[Packet] = []

    def receive(self, packet: Packet) -> None:
        if not (datagram := Datagram.decode(packet.data)):
            return
        if (datagram.kind, datagram.payload) == (ip_framing.CONTROL, ip_framing.RESET):
            self._sequence = 0
            answer = datagram._replace(kind=ip_framing.CONTROL_REPLY)
        elif (
            datagram.kind not in (ip_framing.COMMAND, ip_framing.INQUIRY) or datagram.payload[-1:] != b"\xff"
        ):
            answer = Datagram(ip_framing.CONTROL, datagram.sequence, ip_framing.BAD_MESSAGE)
        elif not 0 < (datagram.sequence - self._sequence) % 2**32 < 2**31:
            answer = Datagram(ip_framing.CONTROL, datagram.sequence, ip_framing.BAD_SEQUENCE)
        else:
            self._sequence = datagram.sequence
            self._camera.receive(Packet(packet.t_ns, datagram.payload, (packet.peer, datagram.sequence)))
            return
        self._outbox.append(packet._replace(data=answer.encode()))

    def advance(self, now_ns: int) -> list[Packet]:
        sent, self._outbox = self._outbox, []
        for packet in self._camera.advance(now_ns):
            peer, sequence = cast(tuple[Hashable, int], packet.peer or (None, 0))
            reply = Datagram(ip_framing.REPLY, 1 if self._stuck else sequence, packet.data)
            sent.append(Packet(packet.t_ns, reply.encode(), peer))
        return sorted(sent, key=lambda packet: packet.t_ns)

    def wake_ns(self) -> int:
        return self._outbox[0].t_ns if self._outbox else self._camera.wake_ns()
