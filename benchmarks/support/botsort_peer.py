"""Runs in an environment that has roboflow's `trackers`, and not Foveate: BoT-SORT, a frame at a time.

It reads pickles of (fps, threshold) to start afresh, and of (shape, BGR bytes, detections) for a frame, which
it answers with rows of id, x, y, w, h.
"""

import pickle
import sys

import cv2
import numpy as np
import supervision
import trackers

if __name__ == "__main__":
    cv2.setNumThreads(1)
    while sys.stdin.buffer.peek(1):
        match pickle.load(sys.stdin.buffer):
            case fps, threshold:
                tracker = trackers.BoTSORTTracker(
                    frame_rate=fps,
                    high_conf_det_threshold=threshold,
                    track_activation_threshold=threshold + 0.1,
                )
            case shape, pixels, detections:
                rows, image = np.reshape(detections, (-1, 5)), np.frombuffer(pixels, np.uint8).reshape(shape)
                corners = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
                found = tracker.update(supervision.Detections(corners, confidence=rows[:, 4]), image)
                pairs = zip(found.tracker_id.tolist(), found.xyxy.tolist(), strict=True) if len(found) else ()
                tracks = [[number, x, y, x2 - x, y2 - y] for number, (x, y, x2, y2) in pairs if number >= 0]
                pickle.dump(tracks, sys.stdout.buffer)
                sys.stdout.buffer.flush()
