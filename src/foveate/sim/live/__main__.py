"""The camera process: it reads a Setup and then requests from standard input, until that closes."""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from setproctitle import setproctitle

from foveate.errors import FoveateError
from foveate.sim.live.protocol import PORT_NAME, VIDEO_NAME, Faults, Setup, SimulatorRequest, SimulatorStatus
from foveate.sim.live.render_loop import RenderLoop
from foveate.sim.optics import Aim
from foveate.sim.score import Score
from foveate.sim.servers.serving import PtyServer
from foveate.sim.servers.visca import ViscaCamera

_SWITCH_INTERVAL_S = 0.001
"""The head's replies must not wait for a thread that is drawing."""


def _answer(answer: SimulatorStatus | str) -> None:
    os.write(sys.stdout.fileno(), msgspec.json.encode(answer) + b"\n")


def _serve(folder: Path, setup: Setup) -> None:
    head, staged = setup.head(), Faults()
    device = ViscaCamera(head)
    with (
        PtyServer(device, symlink=folder / PORT_NAME) as port,
        RenderLoop(head, port.lock, setup, folder / VIDEO_NAME) as renderer,
    ):

        def status() -> SimulatorStatus:
            now_ns, score = time.monotonic_ns(), renderer.score
            with port.lock:
                aim, moving, stops_ns = Aim.of(head, now_ns), head.moving(now_ns), tuple(device.stops_ns)
            return SimulatorStatus(
                t_ns=now_ns,
                scene_s=renderer.scene_s,
                frames=score.frames,
                centred_share=score.centred_share,
                rms_deg=score.rms_deg,
                pan_deg=aim.pan_deg,
                tilt_deg=aim.tilt_deg,
                view_deg=aim.view_deg,
                moving=moving,
                stops_ns=stops_ns,
            )

        _answer(status())
        for line in sys.stdin.buffer:
            request, before = msgspec.json.decode(line, type=SimulatorRequest), status()
            if request.restart_score:
                renderer.score = Score(setup.optics)
            if faults := request.faults:
                renderer.stalled, renderer.camera.people_hidden = faults.video_stalled, faults.people_hidden
                port.faults.reply_delay_s = faults.reply_delay_s
                if faults.port == "unplugged":
                    port.unplug()
                elif staged.port == "unplugged":
                    port.plug()
                port.listen(faults.port == "plugged")
                staged = faults
            _answer(before)


def main() -> None:
    folder = Path(sys.argv[1])
    setproctitle("foveate: virtual camera")
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(BrokenPipeError):
        try:
            if line := sys.stdin.buffer.readline():
                _serve(folder, msgspec.json.decode(line, type=Setup))
        except FoveateError as error:
            _answer(str(error))
        finally:
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
