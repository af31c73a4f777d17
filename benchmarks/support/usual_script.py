"""The script that people write: OpenCV's capture, a person detector on every frame, and ByteTrack.

`python usual_script.py VIDEO MODEL [bytetrack]` plays a video at 30 frames a second on one thread, and prints
its processor time after every 30. It needs no Foveate. ByteTrack needs roboflow's `trackers`.
"""

import sys
import time
from itertools import count

import cv2
import numpy as np
import onnxruntime

FPS = 30
WIDTH, HEIGHT = 416, 256
"""Less than the 416×416 that the model is published with, so the baseline errs on the cheap side."""
CELLS = np.array(
    [(x, y, step) for step in (8, 16, 32) for y in range(HEIGHT // step) for x in range(WIDTH // step)]
)


def detect(session, image):
    batch = np.full((1, 3, HEIGHT, WIDTH), 114, np.float32)
    batch[0, :, : WIDTH * 9 // 16] = cv2.resize(image, (WIDTH, WIDTH * 9 // 16)).transpose(2, 0, 1)
    rows = session.run(None, {session.get_inputs()[0].name: batch})[0][0]
    hits = (scores := rows[:, 4] * rows[:, 5]) > 0.1
    sizes = np.exp(rows[hits, 2:4]) * CELLS[hits, 2:]
    corners = (rows[hits, :2] + CELLS[hits, :2]) * CELLS[hits, 2:] - sizes / 2
    kept = list(cv2.dnn.NMSBoxes(np.hstack([corners, sizes]).tolist(), scores[hits].tolist(), 0.1, 0.45))
    return np.hstack([corners, corners + sizes])[kept], scores[hits][kept]


def main(video, model, bytetrack=None):
    if bytetrack:
        import supervision
        import trackers

        tracker = trackers.ByteTrackTracker(frame_rate=FPS)
    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, (cv2.CAP_PROP_N_THREADS, 1))
    start_s = time.monotonic()
    for number in count():
        boxes, scores = detect(session, capture.read()[1])
        if bytetrack:
            tracker.update(supervision.Detections(boxes, confidence=scores))
        if number % FPS == FPS // 2:
            print(time.process_time(), flush=True)
        time.sleep(max(0, start_s + number / FPS - time.monotonic()))


if __name__ == "__main__":
    main(*sys.argv[1:])
