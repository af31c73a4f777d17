"""A whole rehearsal: calibrate the simulated camera, then play each case with the real vision."""

import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from multiprocessing.connection import Connection
from typing import NamedTuple

import cv2
from msgspec import Struct

from foveate.calibration import Calibration
from foveate.calibration.procedure import calibrate
from foveate.errors import FoveateError
from foveate.sim.head import EVI_D30
from foveate.sim.scenarios import scenario
from foveate.tools.rehearsal.cases import Case, perform, rig_for
from foveate.tools.rehearsal.closed_loop import CAMERA, Sample
from foveate.tools.rehearsal.perception import Vision
from foveate.vision.detector import BodyDetector, Detector
from foveate.vision.detectors import body_detector_for, create_detector
from foveate.vision.settings import DetectionSettings


class Row(Struct, frozen=True):
    scenario: str
    delay_ms: int
    controller: str
    rms_deg: float
    """Between the optical axis and the first person's face, by ground truth."""
    fovea_share: float
    """The share of the time with the face in the fovea."""


class CaseResult(NamedTuple):
    row: Row
    samples: list[Sample]


class CameraCase(NamedTuple):
    """A camera to rehearse with, in the order of the last fields of a Case."""

    camera: Calibration
    measured: Calibration
    direct: bool


def calibrated_evi_d30(delay_ms: int) -> CameraCase:
    camera = Calibration(profile=EVI_D30, video_delay_s=delay_ms / 1000)
    rig = rig_for(camera, scenario("empty"), seed=0)
    return CameraCase(camera, calibrate(rig.link, CAMERA, rig.look).calibration, direct=False)


def cases_of(
    scenarios: Sequence[str], cameras: Sequence[CameraCase], controllers: Sequence[str], seed: int
) -> list[Case]:
    combinations = itertools.product(scenarios, cameras, controllers)
    return [Case(name, controller, seed, *camera) for name, camera, controller in combinations]


def play(case: Case) -> CaseResult:
    closed_loop = perform(case, Vision(*_detectors()))
    rms_deg, fovea_share = round(closed_loop.rms_deg(), 4), round(closed_loop.fovea_share(), 4)
    return CaseResult(
        Row(case.scenario, case.delay_ms, case.controller, rms_deg, fovea_share), closed_loop.samples
    )


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    """Cases share no state, so their results do not depend on how many processes play them."""
    context = multiprocessing.get_context("spawn")
    parent_pipe, write_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count, context, _prepare_process, (parent_pipe,))
    try:
        yield pool
    except BrokenExecutor:
        raise FoveateError("a rehearsal process was killed. If memory is short, lower --jobs.") from None
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        write_end.close()


def _prepare_process(parent_pipe: Connection) -> None:
    def exit_with_parent() -> None:
        """After Ctrl-C, or the parent's death, nobody wants the case that is being played."""
        parent_pipe.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)
    threading.Thread(target=exit_with_parent, daemon=True).start()


@cache
def _detectors() -> tuple[Detector, BodyDetector | None]:
    return create_detector(), body_detector_for(DetectionSettings())
