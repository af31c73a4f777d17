import numpy as np
import pytest

from foveate.video.activity import KeyframeChange
from foveate.video.frame import Frame


def view(seed, patch):
    """A room, with a patch of that brightness in one corner."""
    grey = np.random.default_rng(seed).integers(0, 256, (18, 32), np.uint8).repeat(20, 0).repeat(20, 1)
    grey[:60, :60] = patch
    return Frame((grey,), 640, 360, "bt709")


@pytest.mark.parametrize(("later_view", "noticed"), [(1, False), (2, True)], ids=["same view", "turned"])
def test_a_place_that_keeps_changing_is_ignored_until_the_head_has_turned(later_view, noticed):
    change = KeyframeChange()
    seen = [change.changed(view(1, 200 * (n % 2)), n * 10**9) for n in range(10)]
    assert seen[1] and not seen[-1]
    change.discard()
    assert not change.changed(view(later_view, 0), 11 * 10**9)
    assert change.changed(view(later_view, 200), 12 * 10**9) == noticed
