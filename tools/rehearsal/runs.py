"""A whole rehearsal: calibrate the simulated camera, then play each case with the real vision."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from multiprocessing.connection import Connection
from typing import NamedTuple

import cv2
from msgspec.structs import asdict

from foveate.calibration.procedure import calibrate
from foveate.control.settings import Style
from foveate.errors import FoveateError
from foveate.sim.scenarios import scenario
from foveate.tools.rehearsal.cases import CameraCase, Case, perform
from foveate.tools.rehearsal.closed_loop import CAMERA, ClosedLoop
from foveate.tools.rehearsal.measures import Measures, Sample
from foveate.tools.rehearsal.perception import Vision
from foveate.vision.detector import BodyDetector, Detector
from foveate.vision.detectors import body_detector_for, create_detector
from foveate.vision.settings import DetectionSettings


class Row(Measures, frozen=True):
    scenario: str
    delay_ms: int
    controller: str
    style: Style | None
    """None for a baseline."""


class CaseResult(NamedTuple):
    row: Row
    samples: list[Sample]
    scored_from_s: float


def calibrated(camera: CameraCase) -> CameraCase:
    """The same camera, known only by what `foveate calibrate` measures of it."""
    rig = camera.rig(scenario("empty"), seed=0)
    return camera._replace(measured=calibrate(rig.link, CAMERA, rig.look).calibration)


def row_of(case: Case, closed_loop: ClosedLoop) -> Row:
    measures = closed_loop.measures(case.scored_from_s)
    style = case.style if case.controller == "foveate" else None
    return Row(case.scenario, case.camera.delay_ms, case.controller, style, **asdict(measures))


def play(case: Case) -> CaseResult:
    closed_loop = perform(case, Vision(*_detectors(), pick=bool(case.filmed)))
    return CaseResult(row_of(case, closed_loop), closed_loop.samples, case.scored_from_s)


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
