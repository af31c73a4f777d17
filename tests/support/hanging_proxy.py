"""A TCP proxy on loopback that can hang, and then delivers all that it held back."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def hanging_proxy(host):
    """Gives its URL, and an event that is cleared to hang it. `host` is ADDRESS:PORT."""
    flowing = threading.Event()
    flowing.set()
    address, port = host.split(":")

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection((address, int(port))) as server:
                peers = {server: self.request, self.request: server}
                while True:
                    source = select.select(peers, [], [])[0][0]
                    flowing.wait()
                    if not (data := source.recv(1 << 16)):
                        return
                    peers[source].sendall(data)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 64

    with Server(("127.0.0.1", 0), Relay) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}/", flowing
        finally:
            flowing.set()
            proxy.shutdown()
