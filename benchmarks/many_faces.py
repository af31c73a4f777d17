"""The cost of a 1080p frame as faces are added, beside that many times the cost with one.

Each face has its own tile of the picture. Searching for new faces, which is another process's, is left out.
"""

import time

import cv2
import numpy as np

from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim, Optics
from foveate.sim.scenarios import scenario
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.pipeline import Pipeline
from foveate.video.convert import to_bgr
from foveate.video.frame import Frame
from foveate.vision.detectors import create_detector
from foveate.vision.settings import TrackingSettings

COLUMNS, ROWS, FRAMES, SETTLING_FRAMES = 6, 5, 120, 12
TILE = Optics(width=1920 // COLUMNS, height=1080 // ROWS)


def measure(detector, tiles, faces):
    pipeline, searcher = Pipeline(TrackingSettings(), detector), DetectionScheduler(detector)
    pipeline.warm_up()
    picture, costs_s = np.zeros((1080, 1920, 3), np.uint8), []
    for number, tile in enumerate(tiles):
        for row, column in (divmod(index, COLUMNS) for index in range(faces)):
            picture[row * TILE.height :, column * TILE.width :][: TILE.height, : TILE.width] = tile
        frame, t_ns = Frame.from_bgr(picture), number * 33_333_333
        searches = searcher.search(frame, number, t_ns)
        start_s = time.thread_time()
        for found in searches:
            pipeline.add_detections(found, frame)
        tracks, _ = pipeline.step(frame, number, t_ns)
        pipeline.learn(frame)
        costs_s.append(time.thread_time() - start_s)
    return np.mean(costs_s[SETTLING_FRAMES:]) * 1e3, len(tracks.tracks), pipeline.dropped_faces


if __name__ == "__main__":
    cv2.setNumThreads(1)
    camera = SimulatedCamera(scenario("still", 1), TILE)
    aim = Aim(tilt_deg=camera.truth(0, Aim())[0].tilt_deg, view_deg=12)
    tiles = [to_bgr(camera.shoot(2 + number / 30, aim)) for number in range(FRAMES)]
    print("detector  faces  tracks  drops  CPU ms  faces × one")
    for name in "yunet", "cascade":
        results = {faces: measure(create_detector(name), tiles, faces) for faces in (1, 5, 10, 20, 30)}
        for faces, (cost_ms, tracks, drops) in results.items():
            print(f"{name:8}{faces:7}{tracks:8}{drops:7}{cost_ms:8.2f}{faces * results[1][0]:13.2f}")
