"""The schedule without a detector of people."""

import dataclasses

import numpy as np
import pytest

from foveate.geometry.box import Box
from foveate.tracking.detection_scheduler import WHOLE_S, DetectionScheduler
from foveate.video.frame import Frame, TornFrameError

WHOLE = Box(0, 0, 640, 360)


class Spy:
    name = "spy"

    def __init__(self):
        self.regions = []

    def search(self, frame, region=None):
        self.regions.append(region or WHOLE)
        return []


def picture(*marks, level=100):
    image = np.full((360, 640), level, np.uint8)
    for x, y, w, h in marks:
        image[y : y + h, x : x + w] = 220
    return Frame.from_bgr(image)


def searches(frames, fps=30):
    """The numbers of the frames that are searched, and the regions."""
    scheduler = DetectionScheduler(spy := Spy())
    numbers = [n for n, frame in enumerate(frames) if scheduler.search(frame, n, round(n / fps * 1e9))]
    return numbers, spy.regions


def test_a_still_picture_is_searched_only_now_and_then_whatever_its_noise():
    noise = np.random.default_rng(0).normal(100, 2, (3, 360, 640)).astype(np.uint8)
    numbers, _ = searches(list(map(Frame.from_bgr, noise)) * 40)
    assert len(numbers) == 2 and WHOLE_S <= numbers[1] / 30 < WHOLE_S + 0.2


def test_only_the_surroundings_of_a_change_are_searched():
    face = Box(500, 250, 20, 20)
    _, (_, region) = searches([picture()] * 8 + [picture(face)] * 8)
    assert region.shared_area(face.scaled(3)) == 9 * face.area and region.area < WHOLE.area / 10


def test_a_picture_that_changes_all_over_is_searched_four_times_a_second():
    numbers, _ = searches([picture(level=number * 2) for number in range(120)])
    assert len(numbers) == 16


def test_a_corner_that_never_rests_does_not_put_off_the_whole_search():
    _, regions = searches([picture((0, 0, 20, 20)), picture(), picture()] * 40)
    assert regions.count(WHOLE) == 2


def test_a_change_too_slow_to_show_between_frames_adds_up():
    assert len(searches([picture(level=100 + number // 4) for number in range(40)])[0]) == 2


def test_slow_video_is_checked_by_time():
    assert searches([picture(), picture((0, 0, 20, 20))], fps=1)[0] == [0, 1]


def test_a_new_size_or_a_new_start_of_time_is_searched_whole():
    scheduler = DetectionScheduler(spy := Spy())
    for time_s, frame in (500, picture()), (0, picture()), (4, Frame.from_bgr(np.zeros((1, 1), np.uint8))):
        scheduler.search(frame, 0, time_s * 10**9)
    assert spy.regions == [WHOLE, WHOLE, Box(0, 0, 1, 1)]


def test_after_a_torn_frame_the_search_is_still_due():
    scheduler = DetectionScheduler(Spy())
    with pytest.raises(TornFrameError):
        scheduler.search(dataclasses.replace(picture(), intact=lambda: False), 0, 0)
    assert scheduler.search(picture(), 1, 0)
