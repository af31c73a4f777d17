"""Pointing error of the real daemon in real time, beside the rehearsal's on the same scene and calibration.

Both are scored by the simulator's ground truth over the same seconds. Run it on an idle machine.
"""

from foveate import calibration
from foveate.bus.messages import Tracks
from foveate.sim.live import Setup, VirtualCamera
from foveate.sim.scenarios import LEAD_IN_S, scenario
from foveate.tools.rehearsal.cases import Case, perform, usual_camera
from foveate.tools.rehearsal.closed_loop import CAMERA
from foveate.tools.rehearsal.perception import Vision
from foveate.tools.rehearsal.runs import calibrated
from foveate.vision.detectors import create_detector, describe
from foveate.vision.settings import DetectionSettings
from support.daemon import Daemon, fresh_places
from support.usage import cpu_shares, tree

DELAY_MS, SEED = 200, 0


def live(name, measured):
    """The RMS error, the scene time from which it was taken, and the control worker's share of a core."""
    setup = Setup(scenario=name, seed=SEED, video_delay_s=DELAY_MS / 1000)
    with fresh_places(), VirtualCamera(setup) as camera:
        calibration.save(CAMERA, measured.bound_to(None))  # It was measured at another address.
        with Daemon("run", "--source", camera.source, "--ptz", camera.ptz) as daemon:
            # The scene does not wait for the daemon, which may have to catch up with it first.
            found = daemon.wait(Tracks, lambda message: message.target is not None)
            daemon.wait(Tracks, lambda message: message.t_ns > found.t_ns + LEAD_IN_S * 1e9)
            control = tree(daemon.running(f"control/{CAMERA}")["pid"])
            from_s = camera.restart_score().scene_s
            cpu = sum(cpu_shares(control, scenario(name, SEED).seconds - from_s))
            return camera.status().rms_deg, from_s, cpu


if __name__ == "__main__":
    print(describe(DetectionSettings()))
    subject = calibrated(usual_camera("walk", DELAY_MS, SEED))
    for name in ("walk", "dodge"):
        # The rehearsal comes first, so that the daemon finds the trackers compiled.
        stage = perform(Case(name, "foveate", SEED, subject), Vision(create_detector()))
        rms_deg, from_s, cpu = live(name, subject.measured)
        rehearsed_deg = stage.rms_deg(from_s)
        print(
            f"{name} at {DELAY_MS} ms, from {from_s:.1f} s on: the daemon {rms_deg:.2f}°, the rehearsal "
            f"{rehearsed_deg:.2f}° ({rms_deg / rehearsed_deg - 1:+.0%}); control takes {cpu:.1%} of a core"
        )
