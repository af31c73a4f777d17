"""Runs in an environment that has roboflow's `trackers`, and not Foveate. One JSON job in, one answer out."""

import json
import sys
import time

import cv2
import numpy as np
import supervision
import trackers

PEERS = {
    "ByteTrack": trackers.ByteTrackTracker,
    "OC-SORT": trackers.OCSORTTracker,
    "BoT-SORT": trackers.BoTSORTTracker,
}


def track(peer, threshold, video, fps, detections):
    """For each frame, rows of id, x, y, w, h; and the processor time of the tracker alone."""
    options = {} if peer == "OC-SORT" else {"track_activation_threshold": threshold + 0.1}
    tracker = PEERS[peer](frame_rate=fps, high_conf_det_threshold=threshold, **options)
    capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    frames, cpu_s = [], 0.0
    for rows in detections:
        image = capture.read()[1] if peer == "BoT-SORT" else None
        start_s = time.process_time()
        rows = np.reshape(rows, (-1, 5))
        corners = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
        found = tracker.update(supervision.Detections(corners, confidence=rows[:, 4]), image)
        cpu_s += time.process_time() - start_s
        pairs = zip(found.tracker_id.tolist(), found.xyxy.tolist(), strict=True) if len(found) else ()
        frames.append([[number, x, y, x2 - x, y2 - y] for number, (x, y, x2, y2) in pairs if number >= 0])
    return {"frames": frames, "cpu_s": cpu_s}


if __name__ == "__main__":
    cv2.setNumThreads(1)
    json.dump(track(**json.load(sys.stdin)), sys.stdout)
