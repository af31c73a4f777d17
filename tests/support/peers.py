"""Programs that we did not write. They would listen on every interface, and are held to loopback."""

import importlib
import socket
import types
from importlib.util import find_spec

from support.needs import need


def peer(module):
    need(find_spec(module), "needs other programs: pip install --no-deps visca-over-ip==0.5.2 ipycam==1.3.0")
    return importlib.import_module(module)


class LoopbackSocket(socket.socket):
    def bind(self, address):
        super().bind(("127.0.0.1", address[1]))

    def settimeout(self, seconds):
        super().settimeout(5 * seconds)  # For a loaded machine.


def visca_over_ip_client(port):
    """It binds that same port of 127.0.0.1, so the camera must be on 127.0.0.2."""
    library = peer("visca_over_ip").camera
    library.socket = types.SimpleNamespace(**vars(socket) | {"socket": LoopbackSocket})
    return library.Camera("127.0.0.2", port)
