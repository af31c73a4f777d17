"""Virtual cameras in real time: on a pseudo-terminal, or on a loopback UDP or TCP port."""

import os
import socket
import termios
import tty
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from foveate.errors import UsageError
from foveate.ptz.address import PtzAddress
from foveate.ptz.transport.port import READ_BYTES
from foveate.sim.servers.cameras import camera_for, framed, head_for, virtual_address
from foveate.sim.servers.cgi import CgiCamera, CgiServer
from foveate.sim.servers.channel_model import ChannelModel, LineFaults
from foveate.sim.servers.device import Device, Packet
from foveate.sim.servers.http_server import HttpServer
from foveate.sim.servers.onvif import OnvifCamera
from foveate.sim.servers.server import LOOPBACK, Server
from foveate.sim.servers.soap import SoapServer

MAX_CLIENTS = 16


class PtyServer(Server):
    def __init__(
        self,
        device: Device,
        baud: int = 9600,
        faults: LineFaults | None = None,
        symlink: Path | None = None,
    ) -> None:
        """`symlink` gives the port a name that stays the same when it is unplugged and plugged in again."""
        super().__init__(ChannelModel(device, baud, faults=faults))
        self._symlink, self._speed = symlink, getattr(termios, f"B{baud}")
        self._plug = self._cleanup.enter_context(ExitStack())
        self._master: int | None = None
        self.plug()

    def plug(self) -> None:
        self.unplug()
        with self.lock:
            # The client's end is held open too, or ours would read as hung up between clients.
            master, slave = os.openpty()
            self._plug.callback(os.close, master)
            self._plug.callback(os.close, slave)
            tty.setraw(slave)
            settings = termios.tcgetattr(slave)
            settings[tty.ISPEED] = settings[tty.OSPEED] = self._speed
            termios.tcsetattr(slave, termios.TCSANOW, settings)
            os.set_blocking(master, False)
            self.path = os.ttyname(slave)
            if self._symlink:
                self._symlink.symlink_to(self.path)
                self._plug.callback(self._symlink.unlink, missing_ok=True)
                self.path = str(self._symlink.absolute())
            self._master = master
        self.listen(True)

    def unplug(self) -> None:
        self.listen(False)
        with self.lock:
            self._master = None
            self._plug.close()

    def listen(self, listening: bool) -> None:
        """While it does not listen, what the client writes piles up in the kernel."""
        with self.lock:
            if self._master is None or listening == (self._master in self._selector.get_map()):
                return
            if listening:
                self._watch(self._master, self._read)
            else:
                self._selector.unregister(self._master)

    def _read(self) -> None:
        if self._master is not None:
            data = os.read(self._master, READ_BYTES)
            if termios.tcgetattr(self._master)[tty.OSPEED] == self._speed:  # Any other rate gives only noise.
                self._receive(data)

    def _deliver(self, packet: Packet) -> None:
        if self._master is not None:
            os.write(self._master, packet.data)


class UdpServer(Server):
    def __init__(
        self,
        device: Device,
        host: str = LOOPBACK,
        port: int = 0,
        faults: LineFaults | None = None,
    ) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        with ExitStack() as on_error:
            on_error.enter_context(self._socket).bind((host, port))
            on_error.pop_all()
        super().__init__(ChannelModel(device, 0, ordered=False, faults=faults))
        self._cleanup.enter_context(self._socket)
        self.port = self._socket.getsockname()[1]
        self._watch(self._socket, lambda: self._receive(*self._socket.recvfrom(READ_BYTES)))

    def _deliver(self, packet: Packet) -> None:
        if isinstance(packet.peer, tuple):
            self._socket.sendto(packet.data, packet.peer)


class TcpServer(Server):
    def __init__(
        self,
        device: Device,
        port: int = 0,
        faults: LineFaults | None = None,
    ) -> None:
        self._listener = socket.create_server((LOOPBACK, port))
        super().__init__(ChannelModel(device, 0, faults=faults))
        self._cleanup.enter_context(self._listener).setblocking(False)
        self._clients: set[socket.socket] = set()
        self._cleanup.callback(self._hang_up)
        self.port = self._listener.getsockname()[1]
        self._watch(self._listener, self._accept)

    def _hang_up(self) -> None:
        for client in self._clients.copy():
            self._drop(client)

    def _accept(self) -> None:
        client, _ = self._listener.accept()
        if len(self._clients) >= MAX_CLIENTS:
            client.close()
            return
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._clients.add(client)
        self._watch(client, lambda: self._read(client))

    def _read(self, client: socket.socket) -> None:
        with suppress(ConnectionError):
            if data := client.recv(READ_BYTES):
                self._receive(data, client.send)
                return
        self._drop(client)

    def _drop(self, client: socket.socket) -> None:
        self._clients.remove(client)
        self._selector.unregister(client)
        client.close()


def serve(
    kind: str | PtzAddress,
    camera: Device | None = None,
    faults: LineFaults | None = None,
    port: int = 0,
    symlink: Path | None = None,
) -> Server:
    """A server for a scheme with options, such as `visca?baud=38400`. Its `url` has the same options."""
    address = virtual_address(kind) if isinstance(kind, str) else kind
    camera = camera or camera_for(head_for(address), address)
    faults = faults or LineFaults(one_way=not address.replies)
    server: PtyServer | UdpServer | TcpServer | HttpServer
    if isinstance(camera, OnvifCamera):
        server = SoapServer(camera, port, faults)
    elif isinstance(camera, CgiCamera):
        server = CgiServer(camera, port, faults)
    elif address.driver.transport == "udp":
        server = UdpServer(framed(camera, address), port=port, faults=faults)
    elif address.host:
        server = TcpServer(camera, port, faults)
    elif address.baud:
        server = PtyServer(camera, address.baud, faults, symlink)
    else:
        raise UsageError(f"a {address.scheme} head cannot be served")
    if isinstance(server, PtyServer):
        server.url = str(replace(address, device=server.path))
    else:
        server.url = str(replace(address, host=LOOPBACK, port=server.port))
    return server
