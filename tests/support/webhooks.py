"""A receiver of alerts on loopback."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple

from support.streams import serving


class Posted(NamedTuple):
    path: str
    headers: dict
    alert: dict
    status: int | None


class Receiver:
    def __init__(self):
        self.posts, self.url = [], None
        self.status, self.headers = 200, {}
        """A status of None never answers. The reason phrase repeats the request's secrets."""

    def taken(self, **fields):
        """The alerts that it accepted, and that have these fields."""
        alerts = [post.alert for post in self.posts if post.status == 200]
        return [alert for alert in alerts if fields.items() <= alert.items()]


@contextmanager
def receiving(wrap=lambda peer: peer):
    receiver = Receiver()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            alert, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), receiver.status
            receiver.posts.append(Posted(self.path, dict(self.headers), alert, status))
            if status is None:
                self.server.wait()
                return
            self.send_response_only(status, f"{self.path} {self.headers['Authorization']}")
            for header in receiver.headers.items():
                self.send_header(*header)
            self.end_headers()

    def handle(peer, ended):
        with wrap(peer) as peer:
            Handler(peer, None, ended)

    with serving(handle) as port:
        receiver.url = f"http://127.0.0.1:{port}"
        yield receiver
