"""Gets the virtual head turning before a fault, and judges by the head's own state whether it was stopped."""

import threading
import time
from collections import deque
from contextlib import closing, contextmanager

from foveate.ptz.drivers.visca import codec
from support.waiting import wait_for

LONGEST_TURN_S, WIDEST_PAN_DEG, WIDEST_TILT_DEG = 30, 75, 20
"""People pause and leave more often than that, and stay within 40° of pan and 10° of tilt."""

_SHOWN_S, _HIDDEN_S = 7, 4
"""Hidden for this long, people end their visits and the patrol sets out."""
_SAMPLE_S = 0.05
_JOYSTICK_SPEED = 2
_WAIT_S = 60


class HeadWatcher:
    """Samples the head throughout, and has the people in front of it come and go."""

    def __init__(self, site, outputs):
        self._site, self._camera, self._outputs = site, site.camera, outputs
        self._rests_ns = deque(maxlen=10_000)
        self._hide_at_s = time.monotonic() + _SHOWN_S
        self._staging, self._closed = threading.Lock(), threading.Event()
        self.longest_turn_s = self.widest_pan_deg = self.widest_tilt_deg = 0.0
        self.joystick = None
        self._thread = threading.Thread(target=self._watch)
        self._thread.start()

    def close(self):
        self._closed.set()
        self._thread.join()

    @property
    def watching(self):
        return self._thread.is_alive()

    @property
    def too_far(self):
        return self.widest_pan_deg >= WIDEST_PAN_DEG or self.widest_tilt_deg >= WIDEST_TILT_DEG

    def stage(self, **faults):
        with self._staging:
            self._camera.stage(**faults)

    def _watch(self):
        rested_ns, hidden = time.monotonic_ns(), False
        while not self._closed.wait(_SAMPLE_S):
            truth, now_s = self._camera.status(), time.monotonic()
            if not truth.moving:
                self._rests_ns.append(rested_ns := truth.t_ns)
            self.longest_turn_s = max(self.longest_turn_s, (truth.t_ns - rested_ns) / 1e9)
            told = self.too_far
            self.widest_pan_deg = max(self.widest_pan_deg, abs(truth.pan_deg))
            self.widest_tilt_deg = max(self.widest_tilt_deg, abs(truth.tilt_deg))
            if self.too_far and not told:
                print(f"RUNAWAY at {time.strftime('%T')}", flush=True)
            if now_s > self._hide_at_s + _HIDDEN_S:
                self._hide_at_s = now_s + _SHOWN_S
            if hidden != (hidden := now_s > self._hide_at_s):
                self.stage(people_hidden=hidden)

    @contextmanager
    def pursuing(self):
        def pursues():
            self._hide_at_s = time.monotonic() + 2
            return time.monotonic_ns() - self._outputs.pursuit_ns < 0.2e9 and self._camera.status().moving

        wait_for(pursues, "a pursuit", _WAIT_S)
        yield

    @contextmanager
    def driven(self):
        """A joystick on the VISCA port pans slowly towards the middle, until its connection is closed."""
        with closing(self._site.connect("visca")) as self.joystick:
            way = -1 if self._camera.status().pan_deg > 0 else 1

            def obeys():
                self.joystick.sendall(codec.packet(1, codec.drive(way * _JOYSTICK_SPEED, 0)))
                before = self._camera.status()
                time.sleep(0.2)
                after = self._camera.status()
                speed_dps = way * (after.pan_deg - before.pan_deg) / (after.t_ns - before.t_ns) * 1e9
                return 2 < speed_dps < 15 and self._outputs.state == "manual"

            wait_for(obeys, "the head to obey the joystick", _WAIT_S)
            yield

    def stopped_ns(self, since_ns):
        """When the head first got Stop or stood still after that time, if it has."""
        times_ns = *self._camera.status().stops_ns, *self._rests_ns.copy()
        return min((t_ns for t_ns in times_ns if t_ns > since_ns), default=None)
