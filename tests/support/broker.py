"""A real Mosquitto on loopback, with a password, and with TLS on a second port."""

import queue
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

from foveate.mqtt.client import create_client
from foveate.mqtt.settings import parse_broker
from support.needs import need
from support.streams import free_port
from support.waiting import wait_for

USER, PASSWORD = "site", "a@b:/#?%41 &z"


class Mosquitto:
    def __init__(self, folder):
        need(shutil.which("mosquitto") and shutil.which("openssl"), "needs mosquitto and openssl")
        self._folder, self._ports = folder, (free_port(), free_port())
        self.url = f"mqtt://{USER}@127.0.0.1:{self._ports[0]}"
        self.tls_url = f"mqtts://{USER}@127.0.0.1:{self._ports[1]}"
        self.ca_file, self.password_file = folder / "certificate", folder / "password"
        self.password_file.write_text(PASSWORD + "\n")
        certify = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key "
            "-out certificate -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        )
        for command in (certify.split(), ["mosquitto_passwd", "-c", "-b", "users", USER, PASSWORD]):
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        (folder / "config").write_text(
            f"user root\npassword_file users\nlistener {self._ports[0]} 127.0.0.1\n"
            f"listener {self._ports[1]} 127.0.0.1\ncertfile certificate\nkeyfile key\n"
        )

    def __enter__(self):
        self._process = subprocess.Popen(
            ["mosquitto", "-c", "config"], cwd=self._folder, stderr=subprocess.DEVNULL
        )
        wait_for(self._listens, "the broker")
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def frozen(self):
        """It keeps its connections, and reads nothing."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    @contextmanager
    def client(self, topic):
        """A client that is subscribed, and the queue of what it hears."""
        client, heard = create_client(parse_broker(self.url, password=PASSWORD)), queue.Queue()
        client.on_message = lambda _client, _data, message: heard.put(message)
        client.on_subscribe = lambda *_: heard.put(None)
        client.connect("127.0.0.1", self._ports[0])
        client.subscribe(topic)
        client.loop_start()
        try:
            heard.get(timeout=60)
            yield client, heard
        finally:
            client.disconnect()
            client.loop_stop()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._ports[1])) == 0
