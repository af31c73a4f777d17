"""The console's listening socket. It is apart from the server, which is loaded only for the first caller."""

import errno
import os
import socket

from foveate.console.settings import DEFAULT_PORT, ConsoleSettings
from foveate.errors import FoveateError


def listen(settings: ConsoleSettings, last_port: int | None = None) -> socket.socket:
    """Where any port will do, `last_port` comes first, so that open pages outlast a restart."""
    usual = DEFAULT_PORT if settings.port is None else 0
    family = socket.AF_INET6 if settings.address.version == 6 else socket.AF_INET
    for port in [settings.port] if settings.port else [last_port or usual, 0]:
        try:
            return socket.create_server((str(settings.address), port), family=family)
        except OSError as error:
            number = error.errno or errno.EINVAL
    advice = {errno.EADDRNOTAVAIL: "Set `console.host` to an address of this machine."}.get(
        number, "Choose another port with --console-port or `console.port`."
    )
    raise FoveateError(f"cannot listen on port {port} of {settings.address}: {os.strerror(number)}. {advice}")


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
