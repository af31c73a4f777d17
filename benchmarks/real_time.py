"""The real daemon in real time, beside the rehearsal of the same scene with the same calibration.

Both are scored by the simulator's ground truth over the same seconds. Run it on an idle machine.
"""

import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from foveate import calibration
from foveate.bus.messages import Tracks
from foveate.sim.camera import SimulatedCamera
from foveate.sim.live import Setup, VirtualCamera
from foveate.sim.optics import Aim
from foveate.sim.reference import presenter_setup
from foveate.sim.scenarios import LEAD_IN_S, scenario
from foveate.tools.rehearsal import runs
from foveate.tools.rehearsal.cases import Case, usual_camera
from foveate.tools.rehearsal.closed_loop import CAMERA
from foveate.tools.rehearsal.measures import measure, samples_at
from support.daemon import Daemon, fresh_places

DELAY_MS, SEED = 200, 40
CASES = ("presenter", "smooth"), ("walk", "tight"), ("dodge", "tight")


def live_samples(case, folder):
    setup = (
        presenter_setup(SEED) if case.scenario == "presenter" else Setup(scenario=case.scenario, seed=SEED)
    )
    setup, scene = replace(setup, video_delay_s=DELAY_MS / 1000), scenario(case.scenario, SEED)
    simulated, statuses = SimulatedCamera(scene, setup.optics), []
    with VirtualCamera(setup) as camera:
        calibration.save(CAMERA, case.camera.measured.bound_to(None))  # It was measured at another address.
        config = folder / "foveate.toml"
        config.write_text(
            f'[cameras.{CAMERA}]\nsource = "{camera.source}"\nptz = "{camera.ptz}"\n'
            f'control.style = "{case.style}"\n'
        )
        with Daemon("run", config) as daemon:
            # The scene does not wait for the daemon, which may have to catch up with it first.
            found = daemon.wait(Tracks, lambda message: message.target is not None)
            daemon.wait(Tracks, lambda message: message.t_ns > found.t_ns + LEAD_IN_S * 1e9)
            while (now := camera.status()).scene_s < scene.seconds:
                statuses.append(now)
                time.sleep(1 / 30)
    began_s = min(each.t_ns / 1e9 - each.scene_s for each in statuses)  # `scene_s` is that of the last frame.
    aims = ((each.t_ns / 1e9 - began_s, Aim(each.pan_deg, each.tilt_deg, each.view_deg)) for each in statuses)
    return [sample for t_s, aim in aims for sample in samples_at(simulated, t_s, aim)]


def described(samples, from_s):
    found = measure([sample for sample in samples if sample.t_s >= from_s])
    return (
        f"{found.rms_deg:.2f}°, held {found.held_share:.0%}, "
        f"reversals {found.pan_reversals} and {found.tilt_reversals}, acceleration {found.acceleration:.2f}"
    )


if __name__ == "__main__":
    for name, style in CASES:
        case = Case(name, "foveate", SEED, runs.calibrated(usual_camera(name, DELAY_MS, SEED)), style)
        rehearsed = runs.play(case).samples  # First, so that the daemon finds the trackers compiled.
        with fresh_places(), tempfile.TemporaryDirectory() as folder:
            live = live_samples(case, Path(folder))
        from_s = max(live[0].t_s, case.scored_from_s)
        print(f"{name}, {style}, at {DELAY_MS} ms, from {from_s:.1f} s on")
        print(
            f"  the daemon:    {described(live, from_s)}\n  the rehearsal: {described(rehearsed, from_s)}",
            flush=True,
        )
