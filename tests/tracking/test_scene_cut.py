import numpy as np
import pytest

from foveate.tracking.scene_cut import CutDetector, layout_of
from foveate.video.frame import Frame
from support.walkers import BLUE, RED, Street, Walker, pattern


def room(seed, bars_px=0):
    image = pattern(seed, (120, 120, 120), 640, 360).copy()
    image[:, :bars_px] = image[:, 640 - bars_px :] = 0
    return image


def is_cut(before, after):
    cuts = CutDetector()
    return [cuts.is_cut(layout_of(Frame.from_bgr(image)), 0.04) for image in [before] * 75 + [after]][-1]


@pytest.mark.parametrize("seed", range(1, 6))
def test_another_room_is_a_cut_and_a_change_of_exposure_is_not(seed):
    assert is_cut(room(0), room(seed))
    assert not is_cut(room(seed), room(seed) // 2)


def test_black_bars_around_an_upright_picture_do_not_hide_a_cut():
    before, after = room(0, bars_px=220), room(0, bars_px=220)
    before[:180] //= 8
    after[180:] //= 8
    assert is_cut(before, after)


@pytest.mark.parametrize("level", [0, 255])
def test_someone_who_fills_a_third_of_the_picture_comes_and_goes_without_a_cut(level):
    occupied = room(0)
    occupied[:, :210] = np.uint8(level)
    assert not is_cut(room(0), occupied)
    assert not is_cut(occupied, room(0))


def test_the_others_stay_tracked_when_someone_large_leaves():
    large = Walker(RED, lambda t: 60 if t < 2 else None, top=10, height=340)
    run = Street(large, Walker(BLUE, lambda t: 450 + 10 * t), late_frames=2).run(0, 3, fps=10)
    assert all(any(k.id == 2 and not k.head.lost for k in tracks) for t, tracks in run.items() if t > 0.5)
