"""The control loop, a real driver and a virtual head in virtual time, with requests and their answers."""

import itertools

import msgspec

from foveate.bus.messages import Event
from foveate.bus.requests import ControlRequest
from foveate.calibration import Calibration
from foveate.control import inputs
from foveate.control.controller import Controller
from foveate.control.framing import frame_face
from foveate.control.loop import ControlLoop
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.geometry.view import View
from support.heads import Bench

FRAME_NS = 40_000_000
VIDEO_DELAY_NS = 120_000_000


class VirtualControl:
    """`person` is the pan and tilt of a face that tracking reports while it is in view, or None."""

    def __init__(self, kind, seed=0, **settings):
        self.bench = Bench(kind, seed=seed).ready()
        self.head, self.now_ns = self.bench.head, self.bench.now_ns
        self.settings = ControlSettings(**settings)
        self.person = None
        self.frame_interval_ns, self.idle_s = FRAME_NS, 0.0
        self.messages, self.answers = [], {}
        self.saved = {"hold": None, "engaged": False}
        self._calibration = Calibration(profile=self.bench.profile, video_delay_s=VIDEO_DELAY_NS / 1e9)
        self._numbers = itertools.count()
        self._frame_ns = 0
        self.start()

    def start(self):
        """A new link and loop, from the state that the last one saved."""
        self.bench.reopen()
        self.controller = Controller(self.settings, self._calibration, engaged=self.saved["engaged"])
        self.loop = ControlLoop(self.bench.link, {"main": self.controller})
        if hold := self.saved["hold"]:
            self.loop.enqueue("main", inputs.OperatorRequest(msgspec.convert(hold, ControlRequest)))

    @property
    def reports_position(self):
        head = self.controller.snapshot()["head"]
        return head and head["profile"]["reports_position"]

    def submit(self, request):
        self.loop.submit("main", number := next(self._numbers), request)
        return number

    def ask(self, request):
        """The error, or None. It fails unless the answer comes within 2 s."""
        number = self.submit(request)
        assert self.run(2, lambda: number in self.answers)
        return self.answers[number]

    def events(self, *names):
        return [m for m in self.messages if isinstance(m, Event) and m.event in names]

    def run(self, seconds, done=lambda: False):
        """`done` is called after each turn."""
        end_ns, spins = self.now_ns + round(seconds * 1e9), 0
        while True:
            if self.now_ns >= self._frame_ns:
                self._frame_ns = self.now_ns + self.frame_interval_ns
                self.loop.enqueue("main", msgspec.structs.replace(self._observation(), idle_s=self.idle_s))
            self.messages += [message for _, message in self.loop.tick(self.now_ns)]
            self.saved = {
                "hold": msgspec.to_builtins(self.controller.hold),
                "engaged": self.controller.engaged,
            }
            for number, error in self.loop.answers():
                assert number not in self.answers
                self.answers[number] = error
            if (finished := done()) or self.now_ns >= end_ns:
                return finished
            wake_ns = min(self.loop.wake_ns(), self._frame_ns, end_ns)
            spins = spins + 1 if wake_ns <= self.now_ns else 0
            assert spins < 50, "the loop would spin"
            self.now_ns = max(self.now_ns, wake_ns)

    def _observation(self):
        pan_deg, tilt_deg, zoom = self.head.pose(self.now_ns - VIDEO_DELAY_NS)
        view = View(pan_deg, tilt_deg, self.head.profile.view_at(zoom), 640, 360)
        at = self.person and view.pixel(*self.person)
        seen = at and 0 < at[0] < 640 and 0 < at[1] < 360
        subject = frame_face(1, Box(at[0] - 20, at[1] - 20, 40, 40)) if seen else None
        return inputs.Observation(self.now_ns, 640, 360, subject=subject)
