"""Through each driver: the tight style's error on a walker, and the smooth style's motion on the presenter.

Every row steers the same simulated mechanism, so only the link differs. The controller and the drivers are
the real ones; the face's box is the true one with a tracker's errors. In virtual time ONVIF calls reach the
camera without SOAP, so the last column repeats the first walk on the real clock and real ports.
"""

import argparse
import copy
import dataclasses
import select
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

from foveate.control.settings import ControlSettings
from foveate.ptz.address import parse_ptz
from foveate.ptz.connect import open_link
from foveate.ptz.emergency_stop import run_until
from foveate.ptz.link import Ready
from foveate.sim.reference import PRESENTER_SCORED_FROM_S
from foveate.sim.rig import Rig
from foveate.sim.scenarios import scenario
from foveate.sim.servers.cameras import camera_for, virtual_address
from foveate.sim.servers.memory import memory_link
from foveate.sim.servers.serving import serve
from foveate.tools.rehearsal.closed_loop import ClosedLoop
from foveate.tools.rehearsal.perception import NoisyGroundTruth
from support.walks import VIDEO_DELAY_S, WAYS, calibration_for, middle_share, rig_for, walk

SEEDS = range(4)


class RealTime:
    """Serves the rig's head, and holds the rig to a real clock that starts with the scene."""

    def __init__(self, rig, way):
        self._rig, self._start_ns = rig, time.monotonic_ns()
        camera = camera_for(rig.head, virtual_address(way.kind))
        inner = copy.copy(camera)  # It keeps the scene's time.
        receive, advance, wake_ns = inner.receive, inner.advance, inner.wake_ns
        camera.receive = lambda packet: receive(packet._replace(t_ns=packet.t_ns - self._start_ns))
        camera.advance = lambda now_ns: [
            packet._replace(t_ns=packet.t_ns + self._start_ns) for packet in advance(now_ns - self._start_ns)
        ]
        camera.wake_ns = lambda: wake_ns() + self._start_ns
        self.server = serve(way.kind, camera, dataclasses.replace(way.faults))
        inner.place = getattr(camera, "place", None)
        self._wait, rig.wait = rig.wait, self.wait

    def wait(self, until_ns):
        rig = self._rig
        due_ns = min(until_ns, rig.now_ns + 4_000_000)
        select.select(rig.link.filenos(), [], [], max(due_ns - self.now_ns(), 0) / 1e9)
        rig.now_ns = self.now_ns()
        with self.server.lock:
            return self._wait(rig.now_ns)

    def now_ns(self):
        return time.monotonic_ns() - self._start_ns


def in_real_time(name):
    way = WAYS[name]
    with serve(way.kind) as spare, closing(open_link({"main": parse_ptz(spare.url)})) as link:
        # The libraries load before the scene begins.
        run_until(link, lambda reports: any(isinstance(report, Ready) for report in reports), 30)
    rig = rig_for(way, SEEDS[0])
    real = RealTime(rig, way)
    with real.server, closing(open_link({"main": parse_ptz(real.server.url)})) as link:
        stage = ClosedLoop.following(
            rig, NoisyGroundTruth(SEEDS[0]), calibration_for(way), ControlSettings(style="tight"), link
        )
        stage.run(scenario("walk", SEEDS[0]).seconds)
    return stage.rms_deg()


def presented(way, seed):
    rig = Rig(
        scenario("presenter", seed), head=rig_for(way, seed).head, video_delay_s=VIDEO_DELAY_S, seed=seed
    )
    link = memory_link(rig.head, way.kind, faults=dataclasses.replace(way.faults), seed=seed)
    stage = ClosedLoop.following(rig, NoisyGroundTruth(seed), calibration_for(way), link=link)
    stage.run(rig.camera.scene.seconds)
    return stage.measures(PRESENTER_SCORED_FROM_S)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--virtual", action="store_true", help="leave out the runs in real time")
    real = dict.fromkeys(WAYS, float("nan"))
    if not parser.parse_args().virtual:
        with ProcessPoolExecutor(len(WAYS)) as pool:
            real = dict(zip(WAYS, pool.map(in_real_time, WAYS), strict=True))
    print(f"RMS pointing error in degrees (share in the middle third), mean of {len(SEEDS)} walks")
    titles = f"{'calibrated':>14}{'× serial':>10}{'worst':>7}{'25% slower':>14}{'uncalibrated':>14}"
    print(f"{'':40}{titles}{'real time':>11}")
    serial_deg = None
    for name, way in WAYS.items():
        exact, slower, unknown = (
            [walk(way, seed, **options) for seed in SEEDS]
            for options in ({}, {"pace": 0.75}, {"calibrated": False})
        )
        serial_deg = serial_deg or rms_deg(exact)
        worst_deg = max(sample.error_deg for stage in exact for sample in stage.scored())
        print(
            f"{name:40}{cell(exact):>14}{rms_deg(exact) / serial_deg:10.1f}{worst_deg:7.1f}"
            f"{cell(slower):>14}{cell(unknown):>14}{real[name]:11.2f}"
        )
    print(f"The presenter, calibrated: the worst of {len(SEEDS)} runs")
    for name, way in WAYS.items():
        runs = [presented(way, seed) for seed in SEEDS]
        pan, tilt, acceleration = (
            max(getattr(run, field) for run in runs)
            for field in ("pan_reversals", "tilt_reversals", "acceleration")
        )
        held = min(run.held_share for run in runs)
        print(f"{name:40}reversals {pan} and {tilt}, acceleration {acceleration:.2f}, held {held:.0%}")


def rms_deg(stages):
    return statistics.fmean(stage.rms_deg() for stage in stages)


def cell(stages):
    return f"{rms_deg(stages):.2f} ({statistics.fmean(map(middle_share, stages)):.0%})"


if __name__ == "__main__":
    main()
