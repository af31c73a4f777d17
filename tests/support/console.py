"""A daemon with a console, and plain HTTP to it."""

import http.client
import json
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from support.daemon import Daemon, fresh_places
from support.waiting import wait_for


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Console:
    def __init__(self, daemon, token=None):
        self.daemon = daemon
        self.url = wait_for(lambda: daemon.status()["console"], "the console's address", 150)
        self.host = urlsplit(self.url).netloc
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def call(self, method, path, body=None, **headers):
        """A header of None is left out."""
        headers = self.headers | {name.replace("_", "-"): value for name, value in headers.items()}
        body = json.dumps(body) if isinstance(body, dict) else body
        with closing(http.client.HTTPConnection(self.host, timeout=120)) as connection:
            connection.request(method, path, body, {k: v for k, v in headers.items() if v is not None})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path, **headers):
        return self.call("GET", path, **headers)

    def post(self, path, body=None, **headers):
        return self.call("POST", path, body, **headers)

    def act(self, action, **fields):
        reply = self.post(f"/api/cameras/main/{action}", fields)
        assert reply.status == 200, reply.body
        return reply.json["result"]

    def metrics(self):
        """Values by name and then label values."""
        families = text_string_to_metric_families(self.get("/metrics").body.decode())
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


@contextmanager
def daemon_with_console(*arguments, token=None):
    """In folders of its own, for a module's tests to share."""
    with fresh_places(), Daemon(*arguments, "--console-port", 0) as daemon:
        yield Console(daemon, token)
        assert daemon.interrupt() == 0
        assert "Traceback" not in daemon.output
