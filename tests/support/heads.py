"""A driver and its virtual head, in virtual time or on real ports, behind the same few methods."""

import time

from foveate.ptz.address import parse_ptz
from foveate.ptz.connect import link_over, open_link
from foveate.ptz.drivers.digital.driver import DigitalLink
from foveate.ptz.emergency_stop import run_until
from foveate.ptz.link import LinkError, Ready
from foveate.sim.head import VirtualHead
from foveate.sim.quirks import parse_quirks
from foveate.sim.servers.cameras import camera_for, head_for, virtual_address
from foveate.sim.servers.channel_model import LineFaults
from foveate.sim.servers.device import Chain
from foveate.sim.servers.memory import MemoryPort


class _Bench:
    def seen(self, kind, since=0, camera=None):
        return [r for r in self.reports[since:] if isinstance(r, kind) and camera in (None, r.camera)]

    def outages(self, since=0):
        return [trouble.reason for trouble in self.seen(LinkError, since) if trouble.down]

    def warnings(self, since=0):
        return [trouble.reason for trouble in self.seen(LinkError, since) if not trouble.down]

    def next(self, kind, within_s=5):
        since = len(self.reports)
        self.until(lambda: self.seen(kind, since), within_s)
        return self.seen(kind, since)[0]

    def ready(self, within_s=5):
        self.profile = self.next(Ready, within_s).profile
        return self

    def send(self, *motions, camera="main"):
        for motion in motions:
            self.link.send(camera, motion)

    def pose(self):
        return self.head.pose(self.now_ns)

    def moving(self):
        return self.head.moving(self.now_ns)

    def settle(self, *motions):
        """Send motions, and wait until the head has carried them out."""
        self.send(*motions)
        self.run(1)
        self.until(lambda: not self.moving(), 15)
        self.run(1)
        return self.pose()


class Bench(_Bench):
    """In virtual time. `kind` is a scheme with options; `count` heads share the line, as main, 2, 3 …"""

    def __init__(self, kind, camera=None, count=1, seed=0, quirks=(), **faults):
        self.now_ns, self.reports = 10**9, []
        if kind == "digital":
            self.link = DigitalLink("main")
            self.head = self.link._head.motors
            return
        first = virtual_address(kind)
        self._heads = {
            str(n) if n > 1 else "main": first.with_options(address=n) for n in range(1, count + 1)
        }
        sheet, quirks = head_for(first).data_sheet, parse_quirks(quirks)
        self.cameras = [
            camera
            or camera_for(VirtualHead(sheet, exact=True, quirks=quirks), address, address.unit == count)
            for address in self._heads.values()
        ]
        self.camera, self.head = self.cameras[0], self.cameras[0].head
        self.faults = LineFaults(**{"one_way": not first.replies} | faults)
        self.port = MemoryPort(Chain(self.cameras), first, self.faults, seed)
        self.reopen()

    def reopen(self):
        """A new link on the same wire, as after the owner of the last one died."""
        self.link = link_over(self.port, self._heads)

    def run(self, seconds):
        self._advance(lambda: False, seconds)

    def until(self, condition, within_s=5):
        """Returns how long it took."""
        began_ns = self.now_ns
        assert self._advance(condition, within_s), f"not within {within_s} s; {self.seen(LinkError)}"
        return (self.now_ns - began_ns) / 1e9

    def _advance(self, condition, seconds):
        end_ns, spins = self.now_ns + round(seconds * 1e9), 0
        while True:
            self.reports += self.link.poll(self.now_ns)
            if condition() or self.now_ns >= end_ns:
                return bool(condition())
            wake_ns = min(self.link.wake_ns(), self.now_ns + 20_000_000, end_ns)
            spins = spins + 1 if wake_ns <= self.now_ns else 0
            assert spins < 50, "the link would spin"
            self.now_ns = max(self.now_ns, wake_ns)


class LiveBench(_Bench):
    """On a real port with the real clock. Deadlines are generous, whatever the caller says."""

    def __init__(self, url, head=None, **login):
        self.address, self.head, self.reports = parse_ptz(url, **login), head, []
        self.link = open_link({"main": self.address})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.link.close()

    @property
    def now_ns(self):
        return time.monotonic_ns()

    def run(self, seconds):
        run_until(self.link, self.reports.extend, seconds)

    def until(self, condition, within_s=None):
        done = run_until(self.link, lambda news: self.reports.extend(news) or condition(), 60)
        assert done, self.seen(LinkError)
