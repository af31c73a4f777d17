"""The demo: the daemon, a virtual camera beside it, and a line on how well the one follows the other."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from msgspec.structs import replace
from rich.console import Console
from rich.live import Live
from rich.text import Text

from foveate import paths
from foveate.bus.codec import topic
from foveate.bus.messages import Command, Tracks
from foveate.bus.sockets import Subscriber
from foveate.config import Config, single_camera
from foveate.control.settings import ControlSettings
from foveate.daemon import logs, supervisor
from foveate.errors import FoveateError
from foveate.sim.live import Setup, SimulatorStatus, VirtualCamera
from foveate.vision.settings import DetectionSettings, TrackingSettings

_REFRESH_S = 0.2
_STARTING = "Starting. The first run compiles the trackers, which can take half a minute."


def paper_system(config: Config) -> Config:
    """Comaniciu and Ramesh's whole system on each camera, as docs/reference/methods.md gives it."""
    control = ControlSettings(style="tight", face_size=0.3, headroom=0.35, widen_after_s=0.5)
    tracking = TrackingSettings(method="comaniciu-ramesh")
    return replace(
        config,
        detection=DetectionSettings(detector="colour", face_model="skin"),
        cameras={
            name: replace(each, tracking=tracking, control=control) for name, each in config.cameras.items()
        },
    )


def run_demo(setup: Setup, seconds: float | None, adjusted: Callable[[Config], Config]) -> None:
    # The real camera named `main` keeps its calibration, zones and recordings to itself.
    os.environ.setdefault("FOVEATE_STATE_DIR", str(paths.state_dir() / "demo"))
    console = Console(highlight=False, markup=False, soft_wrap=True)
    with VirtualCamera(setup) as camera:
        with logs.logging_to(_ConsoleLogHandler(console)), _status_line(console, camera):
            config = adjusted(single_camera(camera.source, camera.ptz))
            supervisor.run(lambda: config, seconds=seconds, keep_pauses=False)
        console.print(_summary(camera.status()))


class _ConsoleLogHandler(logging.Handler):
    """Prints log lines above the status line."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        self._console.print(record.getMessage(), style="yellow" if record.levelno > logging.INFO else None)


@contextmanager
def _status_line(console: Console, camera: VirtualCamera) -> Iterator[None]:
    ended = threading.Event()

    def refresh(live: Live) -> None:
        tracks, mode = None, "waiting"
        prefixes = [topic("track"), topic("command")]
        with closing(Subscriber(paths.runtime_dir(), prefixes)) as bus, suppress(FoveateError):
            while not ended.wait(_REFRESH_S):
                for message in bus.messages():
                    if isinstance(message, Tracks):
                        tracks = message
                    elif isinstance(message, Command):
                        mode = message.mode
                if tracks:
                    live.update(_line(tracks, mode, camera.status()), refresh=True)

    if not console.is_terminal:
        console.print(_STARTING)
        yield
        return
    with Live(Text(_STARTING), console=console, auto_refresh=False, transient=True) as live:
        thread = threading.Thread(target=refresh, args=(live,), name="status line")
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


def _line(tracks: Tracks, mode: str, truth: SimulatorStatus) -> Text:
    target = "no target" if tracks.target is None else f"target {tracks.target}"
    if tracks.waiting_for:
        target = f"waiting for {tracks.waiting_for[0]}"
    return Text.assemble(
        (f"{mode:<8}", "bold cyan"),
        f" {target}  people {len(tracks.tracks)}  pan {truth.pan_deg:+6.1f}°  tilt {truth.tilt_deg:+5.1f}°"
        f"  centred {truth.centred_share:4.0%}",
        ("  Ctrl-C ends", "dim"),
        no_wrap=True,
    )


def _summary(truth: SimulatorStatus) -> str:
    return (
        f"By the simulator's ground truth, the face was in the middle third of the picture in "
        f"{truth.centred_share:.1%} of {truth.frames} frames, with an RMS pointing error of "
        f"{truth.rms_deg:.1f}°. The head is {'still moving' if truth.moving else 'stopped'}."
    )
