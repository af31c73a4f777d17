"""How the face tracker's cost grows with the picture, and the smallest face that each detector finds.

The faces are simulated, and times are CPU times on one thread. It needs YuNet.
"""

import time
from statistics import median

import cv2

from foveate import create_tracker
from foveate.video.convert import to_bgr
from foveate.vision.detectors import create_detector
from support.portraits import sitting

SMALL, LARGE = ((426, 240), 40), ((3840, 2160), 400)
SHOTS, ROUNDS, MOST_GROWTH = 24, 15, 1.5
SIZES = (640, 360), (1280, 720), (1920, 1080)
PEOPLE, LEAST_FOUND = 10, 9
SHARES = [share / 360 for share in range(36, 5, -2)]
"""Heights of a face, over the picture's."""


def ms_per_frame(detector, clips):
    """The clips take turns, so that they meet the same load and neither stays in the processor's cache."""
    trackers, times = [create_tracker(detector=detector) for _ in clips], [[] for _ in clips]
    for tracker, (frames, boxes) in zip(trackers, clips, strict=True):
        tracker.init(frames[0], boxes[0])
    for _ in range(ROUNDS):
        for tracker, spent, (frames, boxes) in zip(trackers, times, clips, strict=True):
            began = time.process_time()
            results = [tracker.update(frame) for frame in frames + frames[::-1]]
            spent.append((time.process_time() - began) / len(results))
            assert results[-1].box.iou(boxes[0]) > 0.7
    return [1000 * median(spent) for spent in times]


def growth(detectors):
    yuv = [sitting(face_px, size, frames=SHOTS) for size, face_px in (SMALL, LARGE)]
    bgr = [(list(map(to_bgr, frames)), boxes) for frames, boxes in yuv]
    print("ms per frame    40 px at 240p  400 px at 4K  growth")
    for detector in detectors:
        for kind, clips in ("YUV", yuv), ("BGR", bgr):
            small, large = ms_per_frame(detector, clips)
            verdict = f"goal {MOST_GROWTH}: {'met' if large < MOST_GROWTH * small else 'MISSED'}"
            print(f"{detector.name:8}{kind:7}{small:14.3f}{large:14.3f}{large / small:8.2f}  {verdict}")


def smallest(detector, size):
    """The least height down to which nearly all the faces are found, and the ms that a search takes."""
    least_px, times = None, []
    for share in SHARES:
        found = 0
        for seed in range(PEOPLE):
            (frame,), (box,) = sitting(share * size[1], size, seed=seed)
            began = time.process_time()
            found += any(face.box.iou(box) > 0.3 for face in detector.search(frame))
            times.append(time.process_time() - began)
        if found < LEAST_FOUND:
            break
        least_px = round(share * size[1])
    return least_px, 1000 * median(times)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    detectors = [create_detector(name) for name in ("yunet", "cascade")]
    growth(detectors)
    print(f"\nThe smallest face of which {LEAST_FOUND} in {PEOPLE} are found, and the cost of a whole search")
    for detector in detectors:
        for size in SIZES:
            least_px, ms = smallest(detector, size)
            print(f"{detector.name:8}{size[1]:5}p {least_px} px tall, {ms:.1f} ms", flush=True)
