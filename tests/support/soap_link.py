"""An ONVIF link in virtual time whose calls still go through HTTP and SOAP, on a real port."""

import asyncio
from contextlib import contextmanager
from unittest import mock

from foveate.ptz.address import parse_ptz
from foveate.ptz.connect import link_over
from foveate.ptz.drivers.onvif.loader import load_client
from foveate.ptz.transport import http_client, rpc
from foveate.sim.servers.cameras import head_for, virtual_address
from foveate.sim.servers.device import Packet
from foveate.sim.servers.http_server import Login
from foveate.sim.servers.memory import MemoryPort
from foveate.sim.servers.onvif import OnvifCamera
from foveate.sim.servers.rpc_device import RpcDevice
from foveate.sim.servers.serving import serve
from support.daemon import fresh_places


class _SoapBridge(RpcDevice):
    """Stands for the camera on the virtual wire. The clock waits while a call makes its round trip."""

    perform = _stops = None

    def __init__(self, camera, round_trip):
        super().__init__(camera.head)
        self._camera, self._round_trip, self._now_ns = camera, round_trip, 0

    def receive(self, packet):
        self._now_ns = packet.t_ns
        self._outbox.append(packet._replace(data=rpc.wire_bytes(self._round_trip(rpc.decode(packet.data)))))

    def reply_to(self, call):
        """For the server, in place of its own channel and clock."""
        self._camera.receive(Packet(self._now_ns, rpc.wire_bytes(call)))
        return rpc.decode(self._camera.advance(self._now_ns)[0].data)


@contextmanager
def soap_link(head, password):
    """The camera's own password is `right`."""

    async def connect():
        return load_client()(address)

    camera = OnvifCamera(head)
    unused = OnvifCamera(head_for(virtual_address("onvif"), head.quirks))  # The server runs it in real time.
    with (
        fresh_places(),
        mock.patch.multiple(http_client, TIMEOUT_S=60, _GATE_WAIT_S=60),
        serve("onvif", unused) as server,
        asyncio.Runner() as runner,
    ):
        address = parse_ptz(server.url, "admin", password)
        client = runner.run(connect())
        bridge = _SoapBridge(camera, lambda call: runner.run(client.perform(call)))
        camera.place, server.login, server._reply_to = unused.place, Login("admin", "right"), bridge.reply_to
        try:
            yield link_over(MemoryPort(bridge, address), {"main": address})
        finally:
            runner.run(client.close())
    assert server.denials <= 1
