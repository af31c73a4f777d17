"""Find the baselines' gains, and write them to tools/rehearsal/gains.json. It takes about five minutes.

PID gains come from differential evolution over three or four decades each, on a compiled model of the loop
that allows many seeds. Each result is then played through the real VISCA driver and simulator, to show that
the model holds. Move-and-wait is tuned on the latter alone.
Both use seeds from 1000 up, which `foveate rehearse` does not score on unless asked to.
"""

import itertools
import statistics
from pathlib import Path

import msgspec
import numba
import numpy as np
from scipy.optimize import differential_evolution, minimize

from foveate.calibration import Calibration
from foveate.sim.camera import SimulatedCamera
from foveate.sim.head import EVI_D30
from foveate.sim.optics import Aim
from foveate.sim.scenarios import LEAD_IN_S, scenario
from foveate.tools.rehearsal import baselines, cases, perception
from foveate.tools.rehearsal.baselines import COAST_S, PidGains, WaitGains
from foveate.tools.rehearsal.cases import DELAYS_MS, SCENARIOS, Case, Gains

MODEL_SEEDS, LINK_SEEDS = range(1000, 1024), range(1000, 1002)
LOG_BOUNDS = [(-1.5, 1.6), (-1.5, 2.6), (-2.5, 0.6)]
FRAME_S, TICKS_PER_FRAME = 1 / 30, 4
QUEUE_S = 0.004
"""What a command waits for the link, on average."""
FOUND_FRAME = perception.FOUND_AFTER_FRAMES

pid = numba.njit(baselines.pid)


def path_of(name, seed):
    """Per frame: the target's pan and tilt, the tracker's error in each, and whether it can be seen."""
    scene = scenario(name, seed)
    camera, chance, slip, rows = SimulatedCamera(scene), np.random.default_rng(seed), np.zeros(2), []
    for t_s in np.arange(0, cases.seconds_of(name, scene), FRAME_S):
        truth = camera.truth(t_s, Aim(scene.people[0].route.at(t_s).pan_deg))[0]
        size_deg = truth.box.h / camera.optics.width * Aim().view_deg
        slip = perception.LINGER * slip + chance.normal(
            0, perception.JITTER * (1 - perception.LINGER**2) ** 0.5, 2
        )
        error = (slip + np.array([perception.YAW_SLIP * np.sin(np.radians(truth.yaw_deg)), 0])) * size_deg
        rows.append((truth.pan_deg, truth.tilt_deg, *error, truth.visible >= perception.LEAST_VISIBLE))
    return np.array(rows)


@numba.njit
def modelled_rms(gains, path, delay_s, command_s, axes):
    """`axes` has a row for pan and for tilt: speed per code, top speed, acceleration, end stop, half view."""
    tick_s, frames = FRAME_S / TICKS_PER_FRAME, len(path)
    late = (delay_s + command_s) / tick_s
    asked, head = np.zeros((frames, 2)), np.zeros((frames + 1, 2))
    speed, held, before = np.zeros(2), np.zeros(2), np.zeros(2)
    seen_at, squares, count = -100, 0.0, 0
    for n in range(frames):
        errors = (path[n, 0] - head[n, 0], path[n, 1] - head[n, 1])
        if n * FRAME_S >= LEAD_IN_S:
            squares, count = squares + errors[0] ** 2 + errors[1] ** 2, count + 1
        seen = (
            n >= FOUND_FRAME
            and path[n, 4] > 0
            and abs(errors[0]) < axes[0, 4]
            and abs(errors[1]) < axes[1, 4]
        )
        for axis in range(2):
            per_code, top, acceleration, end, _ = axes[axis]
            if seen:
                error = errors[axis] + path[n, 2 + axis]
                last = before[axis] if seen_at == n - 1 else error
                wanted, held[axis] = pid(gains, error, last, held[axis], FRAME_S, top)
                asked[n, axis], before[axis] = min(max(round(wanted / per_code) * per_code, -top), top), error
            elif (n - seen_at) * FRAME_S < COAST_S:
                asked[n, axis] = asked[n - 1, axis]
            else:
                held[axis] = 0.0
            position = head[n, axis]
            for tick in range(n * TICKS_PER_FRAME, (n + 1) * TICKS_PER_FRAME):
                goal = asked[max(int((tick + 0.5 - late) / TICKS_PER_FRAME), 0), axis]
                change = min(max(goal - speed[axis], -acceleration * tick_s), acceleration * tick_s)
                position = min(max(position + (speed[axis] + change / 2) * tick_s, -end), end)
                speed[axis] += change
            head[n + 1, axis] = position
        if seen:
            seen_at = n
    return (squares / count) ** 0.5


def modelled(gains, paths, delay_ms):
    axes = [
        (axis.speeds_dps[0], axis.speeds_dps[-1], axis.acceleration_dps2, axis.max_deg, half_view_deg)
        for axis, half_view_deg in ((EVI_D30.pan, 24.4), (EVI_D30.tilt, 14.3))
    ]
    command_s, table = EVI_D30.command_delay_s + QUEUE_S, np.array(axes)
    return statistics.fmean(
        modelled_rms(tuple(gains), path, delay_ms / 1000, command_s, table) for path in paths
    )


def linked(name, delay_ms, controller, gains):
    camera = Calibration(profile=EVI_D30, video_delay_s=delay_ms / 1000)
    table = Gains(pid=gains, pid_oracle={}, move_and_wait={delay_ms: gains})
    stages = (
        cases.perform(Case(name, controller, seed, camera, camera), perception.NoisyGroundTruth(seed), table)
        for seed in LINK_SEEDS
    )
    return statistics.fmean(stage.rms_deg() for stage in stages)


def tune_pid(label, situations, paths):
    """The gains with the least geometric mean of the errors in these (scenario, delay) pairs."""

    def cost(logs):
        return statistics.geometric_mean(modelled(10**logs, paths[name], delay) for name, delay in situations)

    found = differential_evolution(cost, LOG_BOUNDS, popsize=25, maxiter=60, tol=0.003, polish=False, seed=0)
    best = PidGains(*(float(f"{gain:.3g}") for gain in 10**found.x))
    few = len(LINK_SEEDS)
    model = statistics.geometric_mean(modelled(best, paths[name][:few], delay) for name, delay in situations)
    link = statistics.geometric_mean(linked(name, delay, "pid", best) for name, delay in situations)
    print(
        f"{label:16} {best}  {found.fun:.2f}°; on {few} seeds, model {model:.2f}°, link {link:.2f}°",
        flush=True,
    )
    return best


def tune_move_and_wait(delay_ms):
    def cost(values):
        errors = (
            linked(name, delay_ms, "move-and-wait", WaitGains(*map(float, values)))
            for name in ("walk", "dodge")
        )
        return statistics.geometric_mean(errors)

    simplex, bounds = [(1, 0.1), (4, 0.5), (1, 1)], [(0.2, 10), (0, 2)]
    found = minimize(
        cost,
        simplex[0],
        method="Nelder-Mead",
        bounds=bounds,
        options={"initial_simplex": simplex, "maxfev": 20},
    )
    best = WaitGains(*(round(float(value), 2) for value in found.x))
    print(f"move-and-wait {delay_ms} ms  {best}  real link {found.fun:.2f}°", flush=True)
    return best


def main():
    paths = {name: [path_of(name, seed) for seed in MODEL_SEEDS] for name in SCENARIOS}
    gains = Gains(
        pid=tune_pid("pid", list(itertools.product(("walk", "dodge"), DELAYS_MS)), paths),
        pid_oracle={
            name: {delay: tune_pid(f"{name} {delay} ms", [(name, delay)], paths) for delay in DELAYS_MS}
            for name in SCENARIOS
        },
        move_and_wait={delay: tune_move_and_wait(delay) for delay in DELAYS_MS},
    )
    Path(cases.__file__).with_name("gains.json").write_bytes(
        msgspec.json.format(msgspec.json.encode(gains)) + b"\n"
    )


if __name__ == "__main__":
    main()
