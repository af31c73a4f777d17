"""Find the baselines' gains, and write them to tools/rehearsal/gains.json. It takes about five minutes.

    PYTHONPATH=benchmarks python benchmarks/scripts/tune_baselines.py

The people have a gait, and each seed has its own head, with backlash. Differential evolution searches two to
four decades of each gain, on a compiled model of the loop that allows many seeds. Each result is then played
through the real VISCA driver and simulator, to show that the model holds.
The seeds are from 1000 up, which `foveate rehearse` does not score on unless asked to.
"""

import itertools
from functools import cache
from pathlib import Path
from statistics import fmean, geometric_mean

import msgspec
import numba
import numpy as np
from numba.extending import register_jitable
from scipy.optimize import differential_evolution
from scipy.signal import lfilter

from foveate.geometry.view import field_of_view_deg, half_width
from foveate.sim.head import VirtualHead
from foveate.sim.optics import Aim
from foveate.sim.scenarios import scenario
from foveate.tools.rehearsal import baselines, cases, perception, predictive
from foveate.tools.rehearsal.baselines import MoveAndWait, PidGains, WaitGains
from foveate.tools.rehearsal.cases import DELAYS_MS, SCENARIOS, Case, Gains, usual_camera
from foveate.tools.rehearsal.predictive import COAST_S, PredictiveGains, kalman_weights
from foveate.tools.rehearsal.report import MOVING
from support.plain_loop import FRAME_S, directions_deg, errors_deg

MODEL_SEEDS, WAIT_SEEDS, LINK_SEEDS = range(1000, 1016), range(1000, 1004), range(1000, 1001)
LOG_BOUNDS = {
    # The PID has one optimum without an integral term and another with a large one, which a search of the
    # whole range can miss.
    PidGains: ([(-1.5, 1.6), (-1.5, 2.6), (-2.5, 0.6)], [(0, 1.3), (0.3, 2.3), (-1, 0.3)]),
    PredictiveGains: ([(0, 3), (-1.5, 0.5), (-0.5, 0.1), (-1, 0.2), (0, 2)],),
    WaitGains: ([(-1, 1), (-1.5, 0.4)],),
}
EVERY_CASE = list(itertools.product(MOVING, DELAYS_MS))
QUEUE_S = 0.004
"""What a command waits for the link, on average."""
POSE_NOISE_DEG, POSE_LINGER = 0.06, 0.75
"""The error of a pose that is estimated over that link, and its correlation from frame to frame."""
FOUND_FRAME = perception.FOUND_AFTER_FRAMES

predict = register_jitable(predictive.predict)
pid, correct, speed_for = map(numba.njit, (baselines.pid, predictive.correct, predictive.speed_for))


def noise(chance, count, sigma, linger):
    """First-order autoregressive, for two axes."""
    return lfilter([sigma * (1 - linger**2) ** 0.5], [1, -linger], chance.normal(size=(count, 2)), axis=0)


@cache
def trial_of(name, seed):
    """The arguments of `modelled_rms` that describe one person and one head."""
    scene, camera = scenario(name, seed), usual_camera(name, 0, seed)
    simulated, profile = camera.rig(scene, seed).camera, camera.truth.profile
    view_deg, optics = profile.view_at(0), simulated.optics
    times_s, chance, rows = (
        np.arange(0, cases.seconds_of(name, scene), FRAME_S),
        np.random.default_rng(seed),
        [],
    )
    slips = noise(chance, len(times_s), perception.JITTER, perception.LINGER)
    for t_s, slip in zip(times_s, slips, strict=True):
        truth = simulated.truth(t_s, Aim(scene.people[0].route.at(t_s).pan_deg, 0, view_deg))[0]
        aside = np.array([perception.YAW_SLIP * np.sin(np.radians(truth.yaw_deg)), 0])
        error = (slip + aside) * truth.box.h / optics.width * view_deg
        rows.append((truth.pan_deg, truth.tilt_deg, *error, truth.visible >= perception.LEAST_VISIBLE))
    path = np.hstack([rows, noise(chance, len(rows), POSE_NOISE_DEG, POSE_LINGER)])
    views_deg = view_deg, field_of_view_deg(half_width(view_deg) * optics.height / optics.width)
    axes = [
        (axis.acceleration_dps2, axis.min_deg, axis.max_deg, each_deg / 2)
        for axis, each_deg in zip((profile.pan, profile.tilt), views_deg, strict=True)
    ]
    speeds = tuple(np.array([0, *axis.speeds_dps]) for axis in (profile.pan, profile.tilt))
    first = round(cases.scored_from_s(name) / FRAME_S)
    return path, first, np.array(axes), speeds, camera.backlash_deg, profile.command_delay_s


@numba.njit
def nearest(speeds, wanted):
    above = min(max(np.searchsorted(speeds, abs(wanted)), 1), len(speeds) - 1)
    lower = abs(wanted) < (speeds[above - 1] + speeds[above]) / 2
    return np.copysign(speeds[above - lower], wanted)


@numba.njit
def ramped(position, speed, goal, acceleration, seconds):
    ramp_s = min(abs(goal - speed) / acceleration, seconds)
    reached = speed + np.copysign(acceleration * ramp_s, goal - speed)
    return position + (speed + reached) / 2 * ramp_s + reached * (seconds - ramp_s), reached


@numba.njit
def modelled_rms(pid_gains, gains, weights, delay_s, path, first, axes, speeds, backlash, command_s):
    """The PID steers, or else with `weights` the predictive law.

    A row of `path` is a frame: pan, tilt, two errors of tracking, whether the face shows, two of the pose.
    `axes` has a row for pan and for tilt: acceleration, both end stops, and half the view.
    """
    late_s = delay_s + command_s + QUEUE_S
    frames, late = len(path), int(np.ceil(late_s / FRAME_S))
    exposure_s = late * FRAME_S - late_s  # From when a command takes effect until the next exposure.
    motors, lenses = np.zeros((frames + late, 2)), np.zeros((frames + late, 2))
    position, speed, goal, integral, before = np.zeros((5, 2))
    states = [(0.0, 0.0, 0.0), (0.0, 0.0, 0.0)]
    seen_at, squares = -100, 0.0
    for n in range(frames):
        errors = (path[n, 0] - lenses[n, 0], path[n, 1] - lenses[n, 1])
        squares += (n >= first) * (errors[0] ** 2 + errors[1] ** 2)
        seen = (
            n >= FOUND_FRAME
            and path[n, 4] > 0
            and abs(errors[0]) < axes[0, 3]
            and abs(errors[1]) < axes[1, 3]
        )
        lost = (n - seen_at) * FRAME_S >= COAST_S
        for axis in range(2):
            acceleration, error, table = axes[axis, 0], errors[axis] + path[n, 2 + axis], speeds[axis]
            if lost and not seen:
                goal[axis] = integral[axis] = 0.0
            elif weights[0]:
                angle = motors[n, axis] + path[n, 5 + axis] + error
                state = (angle, 0.0, 0.0) if lost else predict(states[axis], FRAME_S, gains.decay_s)
                states[axis] = correct(state, angle, weights) if seen else state
                goal[axis] = nearest(
                    table, speed_for(gains, states[axis], late_s, position[axis], acceleration)
                )
            elif seen:
                last = before[axis] if seen_at == n - 1 else error
                wanted, integral[axis] = pid(pid_gains, error, last, integral[axis], FRAME_S, table[-1])
                goal[axis], before[axis] = nearest(table, wanted), error
            motor = ramped(position[axis], speed[axis], goal[axis], acceleration, exposure_s)[0]
            motors[n + late, axis] = motor
            lenses[n + late, axis] = min(
                max(lenses[n + late - 1, axis], motor - backlash / 2), motor + backlash / 2
            )
            motor, speed[axis] = ramped(position[axis], speed[axis], goal[axis], acceleration, FRAME_S)
            position[axis] = min(max(motor, axes[axis, 1]), axes[axis, 2])
        if seen:
            seen_at = n
    return (squares / (frames - first)) ** 0.5


def waited_rms(gains, name, delay_ms, seed):
    camera = usual_camera(name, delay_ms, seed)
    profile, delay_s = camera.truth.profile, delay_ms / 1000
    law, head = (
        MoveAndWait(profile, gains, delay_s),
        VirtualHead(profile, exact=True, backlash_deg=camera.backlash_deg),
    )
    errors = errors_deg(law, head, directions_deg(name, seed), delay_s, 0.02, None, profile.view_at(0) / 2)
    return np.sqrt(np.mean(errors**2) * 2)


def modelled(gains, situations, seeds):
    """The geometric mean over (scenario, delay) pairs of the mean error over seeds."""
    laws = (1.0, 1.0, 1.0), PredictiveGains(*[1.0] * 5), (0.0, 0.0, 0.0)
    if isinstance(gains, PidGains):
        laws = tuple(gains), *laws[1:]
    elif isinstance(gains, PredictiveGains):
        laws = laws[0], gains, kalman_weights(gains, FRAME_S)

    def rms_deg(name, delay_ms, seed):
        if isinstance(gains, WaitGains):
            return waited_rms(gains, name, delay_ms, seed)
        return modelled_rms(*laws, delay_ms / 1000, *trial_of(name, seed))

    return geometric_mean(fmean(rms_deg(*situation, seed) for seed in seeds) for situation in situations)


def linked(gains, situations):
    controller = {PidGains: "pid", PredictiveGains: "predictive", WaitGains: "move-and-wait"}[type(gains)]
    table = Gains(predictive=gains, pid=gains, pid_oracle={}, move_and_wait=dict.fromkeys(DELAYS_MS, gains))

    def rms_deg(name, delay_ms, seed):
        case = Case(name, controller, seed, usual_camera(name, delay_ms, seed))
        return cases.perform(case, perception.NoisyGroundTruth(seed), table).rms_deg(
            cases.scored_from_s(name)
        )

    return geometric_mean(fmean(rms_deg(*situation, seed) for seed in LINK_SEEDS) for situation in situations)


def tune(kind, situations):
    seeds, size, rounds = (WAIT_SEEDS, 5, 8) if kind is WaitGains else (MODEL_SEEDS, 15, 50)
    searches = (
        differential_evolution(
            lambda logs: modelled(kind(*(10**logs).tolist()), situations, seeds),
            bounds,
            popsize=size,
            maxiter=rounds,
            tol=0.003,
            polish=False,
            seed=0,
        )
        for bounds in LOG_BOUNDS[kind]
    )
    found = min(searches, key=lambda search: search.fun)
    best = kind(*(float(f"{gain:.3g}") for gain in 10**found.x))
    label = "every case" if situations is EVERY_CASE else "{} {} ms".format(*situations[0])
    check = f"model {modelled(best, situations, LINK_SEEDS):.2f}°, link {linked(best, situations):.2f}°"
    print(f"{label:17} {best}  {found.fun:.2f}°; on one seed, {check}", flush=True)
    return best


def main():
    gains = Gains(
        predictive=tune(PredictiveGains, EVERY_CASE),
        pid=tune(PidGains, EVERY_CASE),
        pid_oracle={name: {ms: tune(PidGains, [(name, ms)]) for ms in DELAYS_MS} for name in SCENARIOS},
        move_and_wait={ms: tune(WaitGains, [(name, ms) for name in MOVING]) for ms in DELAYS_MS},
    )
    Path(cases.__file__).with_name("gains.json").write_bytes(
        msgspec.json.format(msgspec.json.encode(gains)) + b"\n"
    )


if __name__ == "__main__":
    main()
