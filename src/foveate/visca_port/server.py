"""The port's sockets: who is served, and how packets are framed.

UDP takes Sony's framing or bare packets, and answers in kind to the port that sent them. TCP takes bare ones.
"""

import logging
import os
import socket
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from ipaddress import ip_address
from typing import Any, NamedTuple

from foveate.errors import FoveateError
from foveate.ptz.drivers.visca import codec, ip_framing
from foveate.ptz.drivers.visca.ip_framing import Datagram
from foveate.visca_port.settings import ViscaPortSettings

MAX_CONNECTIONS = 16
"""A further one ends the oldest, which may be that of a controller that has lost its power."""
BURST = 256
"""The most datagrams taken at a time, so that a flood leaves room for everything else."""
READ_BYTES = 1024
QUEUE_BYTES = 400_000
"""About a thousand datagrams, where the system allows it. More would only make a stop wait."""
REPEAT_S = 0.3
"""A datagram that bears an earlier sequence number within this time is a copy, or was overtaken."""
REPEAT_NUMBERS = 16
UNLISTED_WARNING_S = 60.0

_SO_MEMINFO, _MEMINFO = 55, struct.Struct("32xI")
"""Linux's option, and in its result the count of datagrams that found the socket's queue full."""

_log = logging.getLogger(__name__)

Sender = tuple[Any, ...]
"""The transport, and the address of a controller."""


class PortCommand(NamedTuple):
    sender: Sender
    unit: int
    body: bytes
    write: Callable[[bytes], object]
    """Sends a whole packet back."""
    late: bool = False
    """It is a copy of the last command, or a later one has overtaken it."""
    strict: bool = False
    """It came over TCP, where Companion hangs up at any error that a PTZOptics camera never sends."""

    def reply(self, *body: int) -> None:
        self.write(bytes([0x88 if self.unit == codec.BROADCAST else (self.unit + 8) << 4, *body, 0xFF]))


def _command(sender: Sender, packet: bytes, write: Callable[[bytes], object]) -> PortCommand | None:
    framed = 3 <= len(packet) <= codec.MAX_PACKET_BYTES and packet.find(codec.END) == len(packet) - 1
    if framed and 0x81 <= packet[0] <= 0x88:
        return PortCommand(sender, packet[0] & 0xF, packet[1:-1], write)
    return None


class ViscaServer:
    """No method blocks."""

    def __init__(self, settings: ViscaPortSettings) -> None:
        self.drops: Counter[str] = Counter()
        self.overflowed = False
        """Datagrams were lost that came after those of the last `receive`, or among them."""
        self._lost, self._drained = 0, True
        self._networks = settings.networks
        self._is_listed = lru_cache(maxsize=1024)(self._lists)
        self._connections: dict[socket.socket, tuple[Sender, codec.PacketSplitter]] = {}
        self._closed: list[Sender] = []
        self._numbered: dict[Sender, tuple[float, Datagram]] = {}
        """The last datagram of each recent sender that uses Sony's framing, and when it came."""
        self._warn_from_s = 0.0
        host, port = settings.address
        family = socket.AF_INET6 if host.version == 6 else socket.AF_INET
        with ExitStack() as stack:
            try:
                self._tcp = stack.enter_context(socket.create_server((str(host), port), family=family))
                self._udp = stack.enter_context(socket.socket(family, socket.SOCK_DGRAM))
                self._udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, QUEUE_BYTES)
                self._udp.bind((str(host), port))
            except OSError as error:
                reason = os.strerror(error.errno or 0)
                raise FoveateError(
                    f"cannot listen on {settings.listen}: {reason}. Change `visca_port.listen`."
                ) from None
            stack.pop_all()
        for each in self._tcp, self._udp:
            each.setblocking(False)

    def filenos(self) -> list[int]:
        return [each.fileno() for each in (self._udp, self._tcp, *self._connections)]

    def receive(self, now_s: float) -> Iterator[PortCommand]:
        self._numbered = {key: last for key, last in self._numbered.items() if now_s - last[0] < REPEAT_S}
        yield from self._from_udp(now_s)
        self._accept(now_s)
        for connection in list(self._connections):
            yield from self._from_connection(connection)

    def closed(self) -> list[Sender]:
        """The senders whose connections have ended since the last call."""
        closed, self._closed = self._closed, []
        return closed

    def close(self) -> None:
        for each in self._udp, self._tcp, *self._connections:
            each.close()

    def _lists(self, host: str) -> bool:
        address = ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or any(address in network for network in self._networks)

    def _admits(self, host: str, now_s: float) -> bool:
        if self._is_listed(host):
            return True
        self.drops["unlisted"] += 1
        if now_s >= self._warn_from_s:
            self._warn_from_s = now_s + UNLISTED_WARNING_S
            _log.warning("%s is ignored, since it is not in `visca_port.allow`", host)
        return False

    def _from_udp(self, now_s: float) -> Iterator[PortCommand]:
        self.overflowed &= not self._drained
        self._drained = False
        for _ in range(BURST):
            try:
                data, peer = self._udp.recvfrom(READ_BYTES)
            except BlockingIOError:
                self._drained = True
                break
            if self._admits(peer[0], now_s):
                yield from self._from_datagram(data, peer, now_s)
        (lost,) = _MEMINFO.unpack(self._udp.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _MEMINFO.size))
        if lost != self._lost:
            self.drops["overflow"] += (lost - self._lost) % 2**32
            self._lost, self.overflowed = lost, True

    def _from_datagram(self, data: bytes, peer: Sender, now_s: float) -> Iterator[PortCommand]:
        sender, write = ("udp", *peer), partial(self._send_datagram, peer)
        if data[:1] >= b"\x80":
            *packets, rest = data.split(codec.END)
            commands = [_command(sender, packet + codec.END, write) for packet in packets]
            if not rest and all(commands):
                yield from filter(None, commands)
                return
        elif datagram := Datagram.decode(data):
            if (datagram.kind, datagram.payload) == (ip_framing.CONTROL, ip_framing.RESET):
                self._numbered.pop(sender, None)
                write(datagram._replace(kind=ip_framing.CONTROL_REPLY).encode())
                return
            command = _command(
                sender,
                datagram.payload,
                lambda packet: write(Datagram(ip_framing.REPLY, datagram.sequence, packet).encode()),
            )
            if command and datagram.kind in (ip_framing.COMMAND, ip_framing.INQUIRY, ip_framing.SETTING):
                yield command._replace(late=self._is_late(sender, datagram, now_s))
                return
        self.drops["malformed"] += 1

    def _is_late(self, sender: Sender, datagram: Datagram, now_s: float) -> bool:
        """Some controllers give every datagram one number, so a wrong number alone refuses nothing."""
        if sender in self._numbered:
            last = self._numbered[sender][1]
            behind = (last.sequence - datagram.sequence) % 2**32
            if datagram == last or 0 < behind <= REPEAT_NUMBERS:
                return True
        self._numbered[sender] = now_s, datagram
        return False

    def _send_datagram(self, peer: Sender, data: bytes) -> None:
        with suppress(OSError):  # As if it were lost on the way.
            self._udp.sendto(data, peer)

    def _accept(self, now_s: float) -> None:
        try:
            connection, peer = self._tcp.accept()
        except OSError:
            return
        if not self._admits(peer[0], now_s):
            connection.close()
            return
        if len(self._connections) == MAX_CONNECTIONS:
            self._disconnect(next(iter(self._connections)))
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connections[connection] = ("tcp", *peer), codec.PacketSplitter()

    def _from_connection(self, connection: socket.socket) -> Iterator[PortCommand]:
        sender, splitter = self._connections[connection]
        try:
            data = connection.recv(READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        for packet in splitter.cut(data):
            if not (command := _command(sender, packet, partial(_send_to_stream, connection))):
                # Or a web page could hide commands in the body of an HTTP request to this port.
                self.drops["malformed"] += 1
                data = b""
                break
            yield command._replace(strict=True)
        if not data:
            self._disconnect(connection)

    def _disconnect(self, connection: socket.socket) -> None:
        self._closed.append(self._connections.pop(connection)[0])
        connection.close()


def _send_to_stream(connection: socket.socket, data: bytes) -> None:
    with suppress(OSError):  # Some controllers never read their replies.
        connection.send(data)
