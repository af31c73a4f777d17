"""Frames with the chosen person out of the shot in real crowds, beside the tuned PID on a BoT-SORT track.

A virtual head sees half the footage's width, 200 ms late, and follows in turn everyone who is there for 4 s.
Both sides are told once, by the labels, which track is that person. Load does not affect the result.
The peer gets the same detector on every frame, and runs in an environment of its own:

    python -m venv /tmp/peers && /tmp/peers/bin/pip install trackers==2.6.1
    python benchmarks/real_video.py --peers /tmp/peers/bin/python
"""

import argparse
import os
import pickle
import subprocess
from math import sqrt
from pathlib import Path

import cv2

from foveate.control.framing import frame_face
from foveate.control.inputs import Observation
from foveate.geometry.box import Box
from foveate.sim.footage import face_of
from foveate.tools.rehearsal import runs
from foveate.tools.rehearsal.cases import Case, perform, usual_camera
from foveate.tools.rehearsal.labelled_video import filmed_cases
from foveate.tools.rehearsal.perception import first_persons_track
from foveate.tools.rehearsal.report import frames_out
from foveate.video.convert import to_bgr
from foveate.vision.detectors.model_files import PERSON
from foveate.vision.detectors.yolox import YoloxDetector

PEER_SCRIPT = Path(__file__).parent / "support" / "botsort_peer.py"
DELAY_MS = 200


class BotSort:
    """The face is taken to be where the score takes it to be: at the top of the body's box."""

    def __init__(self, peer, detector, fps, options):
        self._peer, self._detector, self._pixels, self._track = peer, detector, options.pixels, None
        self._send(fps, options.threshold)

    def _send(self, *job):
        pickle.dump(job, self._peer.stdin)
        self._peer.stdin.flush()

    def add_pose(self, pose):
        pass

    def look(self, shot):
        frame = shot.frame
        scale = sqrt(self._pixels / (frame.width * frame.height))
        size = (round(side * scale / 32) * 32 for side in (frame.width, frame.height))
        found = [
            [*map(float, box), float(score)]
            for box, score in self._detector.detect(frame, frame.bounds, *size)
        ]
        image = to_bgr(frame)
        self._send(image.shape, image.tobytes(), found)
        tracks = {row[0]: (face_of(Box(*row[1:])), Box(*row[1:])) for row in pickle.load(self._peer.stdout)}
        if self._track is None:
            self._track = first_persons_track(tracks, shot.truth, frame.bounds)
        subject = frame_face(self._track, tracks[self._track][0]) if self._track in tracks else None
        return Observation(shot.arrived_ns, frame.width, frame.height, subject=subject)


def peer_rows(cases, options):
    detector = YoloxDetector(PERSON.path)
    with subprocess.Popen(
        [options.peers, PEER_SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as peer:
        for case in cases:
            yield runs.row_of(case, perform(case, BotSort(peer, detector, case.filmed.footage.fps, options)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", metavar="PYTHON", help="the Python of the peers' environment")
    parser.add_argument("--sequences", nargs="+", default=["MOT16-09", "PETS09-S2L1"])
    parser.add_argument("--styles", nargs="*", default=["smooth", "tight"])
    parser.add_argument("--laws", nargs="+", default=["pid"], help="that steer on the peer's track")
    parser.add_argument("--pixels", type=int, default=106_000, help="of the peer's detector")
    parser.add_argument("--threshold", type=float, default=0.5, help="of the peer")
    parser.add_argument("--seed", type=int, default=0, help="chooses the head")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    camera = runs.calibrated(usual_camera("walk", DELAY_MS, options.seed))
    for sequence in options.sequences:
        folder = Path(os.environ["FOVEATE_FOOTAGE"]) / "crowds" / sequence
        people = filmed_cases(folder / "video.mp4", folder / "gt.txt")
        cases = [Case(each.name, "foveate", options.seed, camera, filmed=each) for each in people]
        for style in options.styles:
            report(
                sequence, f"Foveate, {style}", [runs.play(case._replace(style=style)).row for case in cases]
            )
        for law in options.laws if options.peers else ():
            rows = peer_rows([case._replace(controller=law) for case in cases], options)
            report(sequence, f"BoT-SORT, {law}", list(rows))


def report(sequence, name, rows):
    each = " ".join(f"{row.scenario}:{frames_out([row])}" for row in rows if frames_out([row]))
    frames = sum(row.frames for row in rows)
    print(
        f"{sequence:12} {name:18} out in {frames_out(rows)} of {frames} frames, {len(rows)} people. {each}",
        flush=True,
    )


if __name__ == "__main__":
    main()
