"""One daemon with every kind of worker, and the cameras and servers around it, all on loopback.

`stage` is the virtual head, with a patrol and a VISCA port. `hall` is a busy file, whose digital crop is
pushed. `gate` comes over RTSP and idles between its visitors, which a camera that patrols or pushes cannot.
"""

import socket
from contextlib import ExitStack, contextmanager

import psutil
from msgspec.structs import replace

from foveate import paths
from foveate.control import shot_store
from foveate.control.shots import NamedShot
from foveate.sim.live import Setup, VirtualCamera
from support.broker import Mosquitto
from support.daemon import Daemon, fresh_places
from support.soak.films import OPTICS, FilmSender, passers_by
from support.streams import RtspServer, free_port
from support.video import write_clip
from support.webhooks import receiving

CAMERAS = "stage", "hall", "gate"
HOST = "127.0.0.1"

_CONFIG = """
visits.hidden_s = 1
console.port = {site.ports[console]}
publish.listen = "{host}:{site.ports[relay]}"

[mqtt]
broker = "{site.broker.url}"
password_file = "{site.broker.password_file}"
box = "soak"
tracks_hz = 5
home_assistant = true

[alerts.all]
url = "{site.receiver.url}"
again_at_end = true
max_per_minute = 0

[cameras.stage]
source = "{site.camera.source}"
ptz = "{site.camera.ptz}"
visca_port.listen = "{host}:{site.ports[visca]}"
control = {{ patrol = ["left", "right"], dwell_s = 1, home_after_s = 1, resume_after_s = 1 }}
zones = [{{ name = "all", kind = "count", pan = [-90, 90], tilt = [-30, 30] }}]
{each}
[cameras.hall]
source = "{site.film}"
loop = true
ptz = "digital"
program = {{ url = "{site.program_url}", size = "320x180", bit_rate_kbps = {site.bit_rate_kbps} }}
{fixed}{each}
[cameras.gate]
source = "{site.gate_url}"
{fixed}{each}
"""
_FIXED = """video.idle = "keyframes"
zones = [{ name = "all", kind = "count", polygon = [[0, 0], [1, 0], [1, 1], [0, 1]], anchor = "head" }]
"""
_EACH = """pictures.save = true
clips = {{ save = true, before_s = 1, after_s = 0, max_age_days = {site.clip_days} }}
"""


class Site:
    def __init__(self, stack):
        self.runtime_dir = stack.enter_context(fresh_places())
        self.state_dir, folder = paths.state_dir(), self.runtime_dir.parent
        self.camera = stack.enter_context(VirtualCamera(Setup(optics=replace(OPTICS, fps=15))))
        self.film = write_clip(folder / "hall.mp4", passers_by((0.1, 2.3, 4.5), 8), fps=OPTICS.fps, g="10")
        self.camera_server = stack.enter_context(RtspServer(folder))
        self.streaming_server = stack.enter_context(RtspServer(folder))
        self.gate_url, self.program_url = self.camera_server.url("gate"), self.streaming_server.url("hall")
        stack.enter_context(FilmSender(self.gate_url, passers_by((0.1,), 11)))
        self.broker = stack.enter_context(Mosquitto(folder))
        self.receiver = stack.enter_context(receiving())
        self.ports = {name: free_port() for name in ("console", "relay", "visca")}
        self.bit_rate_kbps, self.clip_days = 300, 1
        self.config = folder / "foveate.toml"
        self.write_config()
        for name, pan_deg in ("left", -8), ("right", 8):
            shot_store.store("stage", NamedShot(name=name, direction=(pan_deg, 0)), overwrite=False)
        # To take frames, as a subscriber to the whole bus does, would keep the gate from idling.
        self.daemon = stack.enter_context(
            Daemon("run", self.config, "--console-port", self.ports["console"], topics=(b"visit/", b"event/"))
        )

    def write_config(self):
        each = _EACH.format(site=self)
        self.config.write_text(_CONFIG.format(site=self, host=HOST, fixed=_FIXED, each=each))

    def connect(self, port):
        return socket.create_connection((HOST, self.ports[port]), timeout=3)

    def processes(self):
        """The workers by name, and the fork server. Only for a daemon whose workers all run."""
        found = {name: psutil.Process(row["pid"]) for name, row in self.daemon.workers().items()}
        children = psutil.Process(self.daemon.process.pid).children()
        found["fork server"] = next(each for each in children if "fork server" in " ".join(each.cmdline()))
        return found


@contextmanager
def running_site():
    with ExitStack() as stack:
        yield Site(stack)
