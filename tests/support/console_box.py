"""A box whose pictures hold still, so that tests of the console's page need not race the demo's people.

`main` shows three people and has a digital head. `lobby` shows a wall, and has a head on a serial line.
"""

from contextlib import ExitStack, contextmanager
from random import Random

from foveate.bus.messages import Tracks
from foveate.sim.art.appearance import random_appearances
from foveate.sim.routes import Route
from foveate.sim.scene import Person, Scene
from foveate.sim.servers.serving import serve
from foveate.sim.servers.visca import ViscaCamera
from foveate.video.convert import to_bgr
from support.console import daemon_with_console
from support.portraits import film
from support.room import Room, connected
from support.video import write_clip
from support.waiting import wait_for

_PANS_DEG = (-15, 0, 15)


class ConsoleBox(Room):
    def __init__(self, folder, stack, more):
        self._cable = stack.enter_context(ExitStack())
        super().__init__(folder, ["lobby"], self._cable)
        routes = (Route(pan, 3.2).sway(2, 0, 2) for pan in _PANS_DEG)
        scene = Scene(tuple(map(Person, random_appearances(Random(1), len(_PANS_DEG)), routes)))
        write_clip(folder / "people.mp4", [to_bgr(film(scene, frames=1)[0][0])] * 20, fps=10)
        self._more = more
        self.configure()

    def configure(self, main="people.mp4", lobby="wall.mp4", more=""):
        """Writes the config with these sources. A camera with none is left out."""
        tables = [
            self.table(name, "loop = true", source, ptz)
            for name, source, ptz in (("main", main, "digital"), ("lobby", lobby, None))
            if source
        ]
        self.write(*tables, self._more, more)

    def reload(self, **changes):
        self.configure(**changes)
        assert (reply := self.console.post("/api/reload")).status == 200, reply.body

    @contextmanager
    def unplugged(self):
        self._cable.close()
        yield
        head = ViscaCamera(self.heads["lobby"])
        self._cable.enter_context(serve("visca", head, symlink=self.folder / "tty-lobby"))
        wait_for(lambda: self.head("lobby") != "offline", "the head to be back")

    def adjust(self, name, value):
        assert (reply := self.console.post("/api/adjust", {"settings": {name: value}})).status == 200, (
            reply.body
        )

    def head(self, camera):
        return self.daemon.status()["heads"][camera]["state"]

    def people(self):
        """The next tracks of `main` in which everyone is seen, and one is the target."""

        def complete(tracks):
            seen = [track for track in tracks.tracks if track.state == "tracked"]
            return tracks.sender == "main" and len(seen) == len(_PANS_DEG) and tracks.target is not None

        return self.daemon.next(Tracks, complete, 150)


@contextmanager
def console_box(folder, more="", token=None):
    """`more` is further tables of the config."""
    with ExitStack() as stack:
        box = ConsoleBox(folder, stack, more + (f"[console]\ntoken = '{token}'\n" if token else ""))
        box.console = stack.enter_context(daemon_with_console("run", box.config, token=token))
        box.daemon = box.console.daemon
        box.people()
        connected(box.daemon, "lobby")
        yield box
