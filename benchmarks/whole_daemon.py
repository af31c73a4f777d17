"""Processor time and memory of all the daemon's processes, for one 1080p30 camera at 8 Mbit/s.

The baselines play the same file at the same rate. A file cannot turn with the head, so the last row runs the
closed loop on the virtual camera, to show what control costs while it pursues.
"""

import multiprocessing
import os
import tempfile
import time
from itertools import count
from unittest import mock

import av
import cv2

from foveate.bus.messages import Tracks
from foveate.sim.live import Setup, VirtualCamera
from foveate.vision.detectors.model_files import FACE
from support.daemon import Daemon, fresh_places
from support.full_hd import FPS, FRAMES, clip
from support.usage import cpu_shares, pss_mb, tree

WATCH_S = FRAMES / FPS
REPEATS = 4


def paced(frames):
    start = time.monotonic()
    for number, frame in enumerate(frames):
        yield frame
        time.sleep(max(0, start + number / FPS - time.monotonic()))


def decoding_alone(path):
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        for _ in paced(container.decode(video=0)):
            pass


def _opencv_frames(path):
    cv2.setNumThreads(1)
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, (cv2.CAP_PROP_N_THREADS, 1))
    return paced(capture.read()[1] for _ in count())


def opencv_with_yunet(path):
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    detector = cv2.FaceDetectorYN.create(str(FACE.path), "", (640, 360))
    for picture in _opencv_frames(path):
        detector.detect(cv2.resize(picture, (640, 360)))


def opencv_with_csrt(path):
    frames, tracker = _opencv_frames(path), cv2.TrackerCSRT.create()
    tracker.init(cv2.resize(next(frames), (640, 360)), (280, 130, 80, 100))
    for picture in frames:
        tracker.update(cv2.resize(picture, (640, 360)))


def baseline(script, path, settle_s=3, watch_s=WATCH_S):
    process = multiprocessing.get_context("spawn").Process(target=script, args=(path,))
    process.start()
    try:
        time.sleep(settle_s)
        return sum(cpu_shares(tree(process.pid), watch_s))
    finally:
        process.kill()
        process.join()


def report(title, source, ptz, floor=None, usual=None):
    with (
        fresh_places(),
        Daemon("run", "--source", source, "--ptz", ptz, "--loop", "--console-port", 0) as daemon,
    ):
        daemon.wait(Tracks, lambda message: message.frame >= 2 * FPS)
        processes, before = tree(daemon.process.pid), len(daemon.messages)
        shares, memory = cpu_shares(processes, WATCH_S), pss_mb(processes)
        tracks = daemon.seen(Tracks, since=before)
        names = {row["pid"]: name for name, row in daemon.workers().items()} | {
            daemon.process.pid: "supervisor"
        }
    followed = sum(message.target is not None for message in tracks) / len(tracks)
    ratios = (
        f" = {sum(shares) / floor:.2f} × decoding, {sum(shares) / usual:.2f} × the script" if floor else ""
    )
    print(f"  {title}: {sum(shares):.1%} of a core{ratios}; {sum(memory):.0f} MB; followed {followed:.0%}")
    parts = zip(processes, shares, memory, strict=True)
    print(
        "    " + ", ".join(f"{names.get(p.pid, 'other')} {share:.1%} {mb:.0f} MB" for p, share, mb in parts)
    )


if __name__ == "__main__":
    with VirtualCamera(Setup(scenario="walk")) as camera, tempfile.TemporaryDirectory() as no_models:
        for scene in ("walk", "handheld", "empty"):
            path = clip(scene, REPEATS)
            floor = baseline(decoding_alone, path)
            usual = min(baseline(script, path) for script in (opencv_with_yunet, opencv_with_csrt))
            print(f"{scene}: decoding alone {floor:.1%} of a core, the cheaper OpenCV script {usual:.1%}")
            report("both models", path, camera.ptz, floor, usual)
            with mock.patch.dict(os.environ, FOVEATE_MODELS=no_models):
                report("cascades", path, camera.ptz, floor, usual)
    with VirtualCamera(Setup(scenario="walk")) as camera:
        print("the virtual camera, at its own size:")
        report("both models", camera.source, camera.ptz)
