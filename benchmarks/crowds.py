"""HOTA, IDF1 and processor time on labelled crowds, beside ByteTrack, OC-SORT and BoT-SORT.

The peers get the same detector on every frame, and run in an environment of their own:

    python -m venv /tmp/peers && /tmp/peers/bin/pip install trackers==2.6.1
    python benchmarks/crowds.py --peers /tmp/peers/bin/python

Our scores are those of the table that `foveate track` writes. Time is for each frame of the sequences of
25 fps or more, with the detectors and without decoding; ours is that of the same pipeline in this process.
"""

import argparse
import json
import os
import subprocess
import time
from math import sqrt
from pathlib import Path

import cv2
import numpy as np

from foveate import MultiTracker
from foveate.geometry.box import Box
from foveate.tools.evaluation.mot_files import read_mot
from foveate.tools.evaluation.mot_metrics import score_crowd
from foveate.video.files.reader import VideoFile
from foveate.vision.detectors.model_files import PERSON
from foveate.vision.detectors.yolox import YoloxDetector
from support.track_command import bodies_by_frame, track_rows

PEER_SCRIPT = Path(__file__).parent / "support" / "crowd_peers.py"
TIMED_FPS = 25


def each_frame(video, work):
    """What `work` returns for each frame, and its processor time in all."""
    results, cpu_s = [], 0.0
    with VideoFile(video, threads=1) as frames:
        for frame, time_s in frames:
            start_s = time.process_time()
            results.append(work(frame, time_s))
            cpu_s += time.process_time() - start_s
    return results, cpu_s


def ours(video):
    return bodies_by_frame(track_rows(video)), each_frame(video, MultiTracker().update)[1]


def detections(video, bodies, pixels):
    def work(frame, _):
        scale = sqrt(pixels / (frame.width * frame.height))
        size = (round(side * scale / 32) * 32 for side in (frame.width, frame.height))
        return [[*box, score] for box, score in bodies.detect(frame, frame.bounds, *size)]

    return each_frame(video, work)


def peer(python, **job):
    done = subprocess.run(
        [python, PEER_SCRIPT], input=json.dumps(job), text=True, stdout=subprocess.PIPE, check=True
    )
    answer = json.loads(done.stdout)
    frames = [{row[0]: Box(*row[1:]) for row in rows} for rows in answer["frames"]]
    return dict(enumerate(frames)), answer["cpu_s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", metavar="PYTHON", help="the Python of the peers' environment")
    parser.add_argument("--names", nargs="+", default=["ByteTrack", "OC-SORT", "BoT-SORT"])
    parser.add_argument("--pixels", type=int, default=106_000, help="of the peers' detector")
    parser.add_argument("--thresholds", type=float, nargs="+", default=[0.4, 0.5, 0.6], help="of the peers")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    bodies = YoloxDetector(PERSON.path)
    folders = sorted((Path(os.environ["FOVEATE_FOOTAGE"]) / "crowds").iterdir())
    each_frame(folders[-1] / "video.mp4", MultiTracker().update)  # Loads the kernels.
    scores, times_ms = {}, {}
    for folder in folders:
        video, truth = folder / "video.mp4", read_mot(folder / "gt.txt")
        with VideoFile(video) as file:
            fps, size, count = file.fps, (file.width, file.height), sum(1 for _ in file)
        runs = {"Foveate": ours(video)}
        if options.peers:
            found, detector_s = detections(video, bodies, options.pixels)
            for name in options.names:
                for threshold in options.thresholds:
                    job = {"peer": name, "threshold": threshold, "video": str(video), "fps": fps}
                    frames, cpu_s = peer(options.peers, **job, detections=found)
                    runs[f"{name} {threshold}"] = frames, detector_s + cpu_s
        for name, (frames, cpu_s) in runs.items():
            scores.setdefault(name, []).append(score_crowd(truth, frames, *size)[:2])
            if fps >= TIMED_FPS:
                times_ms.setdefault(name, []).append(1000 * cpu_s / count)
    print(f"{'HOTA/IDF1':16}{'Mean':16}" + "".join(f"{folder.name:16}" for folder in folders) + "ms a frame")
    for name, rows in scores.items():
        cells = "".join(f"{hota:.3f}/{idf1:<10.3f}" for hota, idf1 in [np.mean(rows, axis=0), *rows])
        print(f"{name:16}{cells}" + " ".join(f"{ms:.2f}" for ms in times_ms.get(name, ())))


if __name__ == "__main__":
    main()
