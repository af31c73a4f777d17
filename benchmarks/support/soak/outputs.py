"""Takes every output of the site as a user's program would, and knows which have worked since when."""

import http.client
import json
import random
import sqlite3
import threading
import time
from collections import Counter, defaultdict, deque
from contextlib import closing, suppress
from functools import partial

import av
import cv2
import numpy as np
import zmq

from foveate.bus.client import ask, subscribe
from foveate.bus.codec import decode
from foveate.bus.messages import Pose, Tracks
from foveate.bus.requests import Status
from foveate.bus.ring import RingReader
from foveate.bus.sockets import open_socket
from foveate.clips.files import clips_folder, pictures_folder
from foveate.errors import FoveateError
from foveate.ptz.drivers.visca import codec
from foveate.video.frame import TornFrameError
from foveate.visits.schema import store_path
from support.soak.site import CAMERAS, HOST

FREQUENT = (
    *(f"tracks {camera}" for camera in CAMERAS),
    *(f"{kind} {camera}" for kind in ("detections", "pose") for camera in ("stage", "hall")),
    *("VISCA port", "pushed program", "MJPEG", "relay", "MQTT", "webhook", "black box", "status"),
)
"""These come every second or two."""
RARE = (
    *(f"{kind} {camera}" for kind in ("visit", "picture", "clip") for camera in CAMERAS),
    *("following stage", "following hall", "patrol stage", "idle gate", "detections gate"),
)
"""These must wait for someone to come or go."""

_CHANGED_LEVELS = 40
"""A pushed program repeats its last picture when frames stop, so only one in which something moves counts."""
_OUTAGES = OSError, av.FFmpegError, http.client.HTTPException, FoveateError


class Outputs:
    def __init__(self, site):
        self._site = site
        self._worked_ns = defaultdict(int)
        """By output, the time of the newest evidence: a message's own time where it has one."""
        self.pursuit_ns = 0
        """When the head was last said to be in a steady pan."""
        self.state = ""
        """Who has the head, by its last pose."""
        self.stage_tracks_ns = deque(maxlen=2000)
        self.troubles = []
        self.mqtt_events = []
        self.frames = Counter()
        """What a slow reader of the ring got."""
        self._closed = threading.Event()
        self._polls = {
            "status": self._status_is_clear,
            "VISCA port": self._visca_answers,
            "black box": partial(_written, site.state_dir / "recordings"),
        }
        for camera in CAMERAS:
            self._polls |= {
                f"visit {camera}": partial(self._visit_stored, camera),
                f"picture {camera}": partial(_written, pictures_folder(site.state_dir, camera)),
                f"clip {camera}": partial(_written, clips_folder(site.state_dir, camera)),
            }
        for take in self._bus, self._relay, self._mqtt, self._webhook, self._program, self._mjpeg, self._ring:
            threading.Thread(target=self._keep_taking, args=(take,), daemon=True).start()

    def close(self):
        self._closed.set()

    def missing(self, names, since_ns):
        """Those that have not worked since then."""
        for name in self._polls.keys() & names:
            with suppress(*_OUTAGES, sqlite3.OperationalError):
                if self._worked_ns[name] <= since_ns and self._polls[name](since_ns):
                    self._note(name)
        return [name for name in names if self._worked_ns[name] <= since_ns]

    def _note(self, name, t_ns=None):
        self._worked_ns[name] = t_ns or time.monotonic_ns()

    def _keep_taking(self, take):
        while not self._closed.wait(0.1):
            with suppress(*_OUTAGES):
                take()

    def _status_is_clear(self, _since_ns):
        status = ask(Status(), timeout_s=1)
        self.troubles = [fault["reason"] for fault in status["faults"]] + [
            f"{row['name']} is {row['state']}" for row in status["workers"] if row["state"] != "running"
        ]
        return not self.troubles

    def _visca_answers(self, _since_ns):
        with self._site.connect("visca") as joystick:
            joystick.sendall(codec.packet(1, codec.ASK_POSITION))
            return joystick.recv(64).startswith(b"\x90\x50")

    def _visit_stored(self, camera, since_ns):
        with closing(open_store(self._site)) as store:
            query = "SELECT 1 FROM visits WHERE camera = ? AND end_ms > ?"
            return store.execute(query, (camera, _wall_ns(since_ns) // 10**6)).fetchone()

    def _bus(self):
        for message in subscribe("track", "pose", "detections"):
            self._note(f"{type(message).__name__.lower()} {message.sender}", message.t_ns)
            if isinstance(message, Tracks) and message.sender == "stage":
                self.stage_tracks_ns.append(message.ready_ns)
            if isinstance(message, Tracks) and message.idle_s:
                self._note(f"idle {message.sender}", message.t_ns)
            if isinstance(message, Pose) and message.activity:
                self._note(f"{message.activity.state} {message.sender}", message.t_ns)
                if message.sender == "stage":
                    self.state = message.activity.state
                    self.pursuit_ns = message.t_ns * (message.mode == "pursuit" and abs(message.pan_dps) > 3)

    def _relay(self):
        with open_socket(zmq.SUB) as subscriber:
            subscriber.connect(f"tcp://{HOST}:{self._site.ports['relay']}")
            subscriber.subscribe("track/hall")
            while True:
                self._note("relay", decode(*subscriber.recv_multipart()).t_ns)

    def _mqtt(self):
        with self._site.broker.client("foveate/soak/#") as (client, heard):
            client.on_disconnect = lambda *_: heard.put(None)
            while message := heard.get():
                if "/track/" in message.topic:
                    self._note("MQTT", json.loads(message.payload)["t_ns"])
                elif "/event/" in message.topic:
                    self.mqtt_events.append(json.loads(message.payload))

    def _webhook(self):
        posts = self._site.receiver.posts
        count = len(posts)
        while not self._closed.wait(0.02):
            if news := posts[count:]:
                count += len(news)
                if news[-1].status == 200:
                    self._note("webhook")

    def _program(self):
        options = {"rtsp_transport": "tcp", "probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}
        with av.open(self._site.program_url, options=options, timeout=5) as stream:
            before = None
            for picture in stream.decode(video=0):
                grey = cv2.resize(picture.to_ndarray(format="gray"), (40, 22), interpolation=cv2.INTER_AREA)
                if before is not None and cv2.absdiff(grey, before).max() > _CHANGED_LEVELS:
                    self._note("pushed program")
                before = grey

    def _mjpeg(self):
        with closing(http.client.HTTPConnection(HOST, self._site.ports["console"], timeout=5)) as connection:
            connection.request("GET", "/api/cameras/stage/program.mjpg")
            response, before = connection.getresponse(), None
            while line := response.readline():
                if line.lower().startswith(b"content-length:"):
                    response.readline()
                    jpeg = response.read(int(line.split(b":")[1]))
                    if before and jpeg != before and jpeg.endswith(b"\xff\xd9"):
                        self._note("MJPEG")
                    before = jpeg

    def _ring(self):
        """Reads a frame at once and again after a pause. Whatever the ring lets pass must be equal."""
        reader, rng = RingReader(), random.Random(0)
        while True:
            try:
                frame = reader.frame(next(subscribe("frame", camera="stage")))
                first = frame.planes[0].copy()
                time.sleep(rng.uniform(0, 0.8))
                second = frame.planes[0].copy()
                frame.verify()
                self.frames["whole" if np.array_equal(first, second) else "torn"] += 1
            except TornFrameError:
                self.frames["refused"] += 1


def open_store(site):
    return sqlite3.connect(f"file:{store_path(site.state_dir)}?mode=ro", timeout=0.1, uri=True)


def _written(folder, since_ns):
    return any(path.stat().st_mtime_ns > _wall_ns(since_ns) for path in folder.iterdir())


def _wall_ns(t_ns):
    return t_ns + time.time_ns() - time.monotonic_ns()
