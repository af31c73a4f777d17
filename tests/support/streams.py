"""Cameras on loopback: a real RTSP server, senders, and a relay that can hold the traffic up."""

import base64
import hashlib
import io
import itertools
import json
import re
import select
import shutil
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress

import av
import cv2

from foveate.video.live.stream import LiveStream
from foveate.video.settings import VideoSettings
from foveate.video.source import parse_source
from support.needs import need
from support.video import add_encoder, card, encode

USER, PASSWORD = "viewer", "Quartz@Walnut:/#?%41Juniper &Velvet"
RTSP_PASSWORD = PASSWORD.replace(":", "")
"""mediamtx refuses any password with a colon."""
FPS = 30
DEADLINE_S = 30


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RtspServer:
    """mediamtx. Anyone may publish, and read any path but `locked`, which needs USER and RTSP_PASSWORD."""

    def __init__(self, folder, **settings):
        self._program = need(shutil.which("mediamtx"), "needs the RTSP server mediamtx on PATH")
        self.port = free_port()
        self._config = folder / f"mediamtx-{self.port}.yml"
        digest = base64.b64encode(hashlib.sha256(RTSP_PASSWORD.encode()).digest()).decode()
        anyone = [{"action": "publish"}, {"action": "read", "path": "~^[^l]"}]
        config = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "writeQueueSize": 4096,
            "authInternalUsers": [
                {"user": "any", "permissions": anyone},
                {"user": USER, "pass": f"sha256:{digest}", "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        self._config.write_text(json.dumps(config | settings))

    def url(self, path):
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    def __enter__(self):
        self._process = subprocess.Popen([self._program, self._config], cwd=self._config.parent)
        deadline = time.monotonic() + DEADLINE_S
        while time.monotonic() < deadline and self._process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.01)
        self.__exit__()
        raise RuntimeError("mediamtx did not start")

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()


class Sender(threading.Thread):
    """Sends numbered cards in real time to a URL that FFmpeg can write to."""

    def __init__(self, url, codec="libx264", size=(192, 144), *, muxer="rtsp", clock_rate=1, **settings):
        super().__init__(daemon=True)
        self.sent_ns = {}
        """When each card left."""
        self._url, self._muxer, self._clock_rate = url, muxer, clock_rate
        self.size = size
        """Change it, and the pictures do so within the same connection."""
        self._encoder = codec, {"g": "10"} | settings
        self._stopping, self._sending = threading.Event(), threading.Event()

    def run(self):
        codec, settings = self._encoder
        options = {"rtsp_transport": "tcp", "flush_packets": "1"}
        with (
            suppress(av.FFmpegError, OSError),
            av.open(self._url, "w", self._muxer, None, options) as container,
            av.open(io.BytesIO(), "w", "null") as spare,
        ):
            stream = encoder = add_encoder(container, codec, self.size, fps=FPS, **settings)
            container.start_encoding()
            self._sending.set()
            for number, image in self._pictures():
                if (size := image.shape[1::-1]) != (encoder.width, encoder.height):
                    encoder = add_encoder(spare, codec, size, fps=FPS, **settings)
                for packet in encode(encoder, image, number):
                    packet.stream = stream
                    container.mux(packet)

    def _pictures(self):
        start_ns = time.monotonic_ns()
        for number in itertools.count():
            due_ns = start_ns + round(number * 1e9 / FPS / self._clock_rate)
            if self._stopping.wait((due_ns - time.monotonic_ns()) / 1e9):
                return
            self.sent_ns[number] = time.monotonic_ns()
            yield number, card(number, *self.size)

    def __enter__(self):
        self.start()
        assert self._sending.wait(DEADLINE_S), "the sender could not connect"
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self.join(DEADLINE_S)


class Restreamer(Sender):
    """Makes a network camera of a virtual one."""

    def __init__(self, url, camera):
        super().__init__(url, size=(camera.setup.optics.width, camera.setup.optics.height))
        self._socket = camera.source.replace("//", "", 1)

    def _pictures(self):
        first_s, last = None, -1
        with av.open(self._socket, format="nut", options={"probesize": "32"}) as film:
            for picture in film.decode(video=0):
                if self._stopping.is_set():
                    return
                first_s = picture.time if first_s is None else first_s
                if (number := round((picture.time - first_s) * FPS)) > last:
                    last = number
                    yield number, picture.reformat(*self.size, "bgr24").to_ndarray()


@contextmanager
def serving(handle, port=0):
    """Call `handle(socket, ended)` in a thread for each connection, and yield the port."""
    ended = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                handle(self.request, ended)

    with socketserver.ThreadingTCPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            ended.set()
            server.shutdown()


def send_mjpeg(peer, ended):
    """A `handle` that answers as the MJPEG page of a camera does. The width changes now and then."""
    peer.recv(4096)
    peer.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
    number = 0
    while not ended.wait(1 / 15):
        jpeg = cv2.imencode(".jpg", card(number, 320 if number // 4 % 2 else 192))[1].tobytes()
        peer.sendall(
            b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
        )
        number += 1


class LoginCounter:
    """A `handle` for RTSP or HTTP that refuses every login, and counts the requests that bear one."""

    def __init__(self, scheme="Digest"):
        self._scheme, self.failed = scheme, []

    def __call__(self, peer, _):
        while head := peer.recv(4096).decode():
            if "Authorization:" in head:
                self.failed.append(head)
            sequence = "".join(re.findall(r"CSeq: \d+\r\n", head))
            challenge = f'WWW-Authenticate: {self._scheme} realm="cam", nonce="n{len(self.failed)}"'
            peer.sendall(f"{head.split()[2]} 401 Unauthorized\r\n{sequence}{challenge}\r\n\r\n".encode())


class Relay:
    """A `handle` that passes a connection on. While `open` is clear it keeps the sockets, in silence."""

    def __init__(self, port):
        self._port = port
        self.open = threading.Event()
        self.open.set()
        self.connections = 0

    def __call__(self, peer, ended):
        self.connections += 1
        with socket.create_connection(("127.0.0.1", self._port)) as server:
            while not ended.is_set():
                for side in select.select([peer, server], [], [], 0.01)[0] if self.open.wait(0.01) else ():
                    if not (data := side.recv(1 << 20)):
                        return
                    (server if side is peer else peer).sendall(data)


class Watcher:
    """Drives a LiveStream as the capture loop does, and keeps what came."""

    def __init__(self, stream):
        self.stream = stream
        self.captured = []
        self.read_ns = []

    def until(self, condition):
        deadline = time.monotonic() + DEADLINE_S
        while not condition():
            assert time.monotonic() < deadline, (self.stream.state, self.stream.events, self.stream.drops)
            select.select(self.stream.filenos, [], [], min(0.02, self.stream.sleep_s()))
            if captured := self.stream.read():
                self.captured.append(captured)
                self.read_ns.append(time.monotonic_ns())

    def frames(self, count):
        """The next few."""
        first = len(self.captured)
        self.until(lambda: len(self.captured) >= first + count)
        return self.captured[first:]

    def told(self, words):
        self.until(lambda: any(words in f"{event} {reason}" for event, reason in self.stream.events))

    def idle(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)


@contextmanager
def watching(url, username=None, password=None, **settings):
    with closing(LiveStream(parse_source(url, username, password), VideoSettings(**settings))) as stream:
        yield Watcher(stream)
