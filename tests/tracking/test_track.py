from types import SimpleNamespace

import numpy as np
import pytest

from foveate.geometry.box import Box
from foveate.tracking.anatomy import estimated_head
from foveate.tracking.reid import signature_of
from foveate.tracking.scan import Scan, Sighting
from foveate.tracking.track import TrackState
from foveate.tracking.tracklet import Tracklet
from foveate.video.frame import Frame
from foveate.vision.tracker import Result

BODY = Box(200, 50, 60, 200)


@pytest.mark.parametrize(("aside_px", "kept"), [(0, True), (-30, True), (-80, False)])
def test_a_head_tracker_that_a_passing_face_drew_clear_of_the_body_is_ended(aside_px, kept):
    frame, face = Frame.from_bgr(np.full((360, 640, 3), 90, np.uint8)), estimated_head(BODY)
    seen = Sighting(BODY, face, 0.9, signature_of(frame, BODY))
    track = TrackState(seen, Scan(0.0, frame.bounds, 1.0, [seen]), 0.0, 1.0)
    drawn = Result(face.shifted(aside_px, 0), 0.9, lost=False, confirmed=True)
    tracker = SimpleNamespace(init=lambda *_: None, update=lambda *_, **__: drawn)
    track.take_tracklet(Tracklet(tracker, frame, face, 0.9, 0.0))
    track.tracklet.update(frame, 0.1)
    track.advance(SimpleNamespace(correlation=1, dx_px=0, dy_px=0), 0.1)
    track.correct(seen._replace(face=None), Scan(0.1, frame.bounds, 1.0, []))
    head_box = track.report(1, tracked=True).head.box
    assert (track.tracklet is not None) == kept
    assert head_box.centre == pytest.approx((drawn.box if kept else face).centre, abs=1)
