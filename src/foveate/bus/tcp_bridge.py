"""Publishes the bus over TCP. Like `bus.sock`, the port accepts no messages."""

import os
import socket
from contextlib import ExitStack
from pathlib import Path

import zmq
import zmq.auth
from zmq.auth.thread import ThreadAuthenticator

from foveate.bus.broker import private_files
from foveate.bus.demand import Taker, subscription_changes
from foveate.bus.gateway import SUBSCRIBER_SHARE, Gateway
from foveate.bus.sockets import OUTBOX, QUEUE_LENGTH, RELAY, Subscriber, address
from foveate.bus.tcp_bridge_settings import PublishSettings
from foveate.errors import FoveateError

_MAX_INCOMING_BYTES = 2048  # Enough for a CURVE handshake.
_HEARTBEAT_MS = 5000  # Finds subscribers whose box has vanished, and frees their queues.
_SILENCE_MS = 60_000


class _AllowedKeys:
    def __init__(self, keys: tuple[str, ...]) -> None:
        self._keys = {key.encode() for key in keys}

    def callback(self, _domain: str, key: bytes) -> bool:
        return key in self._keys


class TcpBridge:
    def __init__(self, folder: Path, settings: PublishSettings) -> None:
        with ExitStack() as stack:
            gateways = stack.enter_context(ExitStack())  # Closed after the context.
            context: zmq.Context[zmq.Socket[bytes]] = stack.enter_context(zmq.Context())
            if settings.secret_key_file:
                authenticator = ThreadAuthenticator(context)
                authenticator.start()  # Before the port opens: without it, libzmq would let in any key.
                stack.callback(authenticator.stop)
                authenticator.configure_curve_callback("*", _AllowedKeys(settings.subscribers))
            self._port = port = stack.enter_context(context.socket(zmq.XPUB))
            port.linger, port.hwm, port.maxmsgsize = 0, QUEUE_LENGTH, _MAX_INCOMING_BYTES
            port.heartbeat_ivl, port.heartbeat_timeout = _HEARTBEAT_MS, _SILENCE_MS
            if settings.secret_key_file:
                port.curve_secretkey, port.curve_server = read_secret_key(settings.secret_key_file), True
            with _listen(settings) as listener, private_files():
                port.bind(address(folder, RELAY))
                stack.callback((folder / RELAY).unlink, missing_ok=True)
                gateway = Gateway(listener.dup(), folder / RELAY, SUBSCRIBER_SHARE, settings.endpoint)
            gateways.callback(gateway.close)
            prefixes = [f"{topic.rstrip('/')}/".encode() for topic in settings.topics]
            self._bus = Subscriber(folder, prefixes, OUTBOX)
            stack.callback(self._bus.close)
            self._prefixes, self._taker = prefixes, Taker(folder)
            stack.callback(self._taker.close)
            self._stack = stack.pop_all()

    def forward(self, timeout_s: float) -> int:
        """Pass on what has come, and return how many messages that was."""
        self._declare_demand()
        count = 0
        for message in self._bus.packed(timeout_s):
            self._port.send_multipart(message)
            count += 1
        return count

    def close(self) -> None:
        self._stack.close()

    def _declare_demand(self) -> None:
        """A topic is taken only while it is both published here and asked for by a subscriber."""
        self._taker.poll()
        for subscribes, asked in subscription_changes(self._port):
            for offered in self._prefixes:
                shorter, longer = sorted((asked, offered), key=len)
                if longer.startswith(shorter):
                    (self._taker.take if subscribes else self._taker.release)(longer)


def read_secret_key(path: str) -> bytes:
    try:
        _, secret = zmq.auth.load_certificate(path)
        zmq.curve_public(secret or b"")
    except (OSError, ValueError, zmq.ZMQError):
        secret = None
    if secret is None:
        raise FoveateError(
            f"cannot read a secret key from {path}. Name the .key_secret file that `foveate bus keys` made, "
            "and let the daemon's user read it."
        )
    return secret


def _listen(settings: PublishSettings) -> socket.socket:
    host, port = settings.address
    family = socket.AF_INET6 if host.version == 6 else socket.AF_INET
    try:
        return socket.create_server(
            (str(host), port), family=family, backlog=socket.SOMAXCONN, dualstack_ipv6=host.version == 6
        )
    except (OSError, ValueError) as error:
        reason = os.strerror(error.errno or 0) if isinstance(error, OSError) else "this machine has no IPv6"
        raise FoveateError(
            f"cannot listen on {settings.endpoint}: {reason}. Change `publish.listen`."
        ) from None
