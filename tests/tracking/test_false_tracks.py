"""Real video in which there is nothing to track."""

import pytest

from foveate.tools.offline.tracking import PeopleRun
from foveate.video.files.reader import VideoFile
from foveate.vision.settings import DetectionSettings, TrackingSettings

FOREMAN_LEAVES = 190
"""The frame from which no part of his face is in the picture."""
FLOOR_PX = 220
"""In the empty room, the floor begins at this row."""


@pytest.fixture
def tracks_in(footage, detector):
    def run(name):
        with VideoFile(footage / "clips" / name, threads=1) as video:
            results = PeopleRun(
                video, TrackingSettings(subjects="faces"), DetectionSettings(detector=detector.name)
            )
            return [(tracks.frame, track) for _, tracks in results for track in tracks.tracks]

    return run


def test_a_hand_and_a_beige_wall_are_no_face(tracks_in):
    assert not tracks_in("bottle-detection.mp4")


def test_a_wooden_floor_is_no_face(tracks_in):
    assert not [t for _, t in tracks_in("one-by-one-person-detection.mp4") if t.box.centre[1] > FLOOR_PX]


def test_a_face_is_one_track_that_ends_within_two_seconds_of_its_leaving(tracks_in):
    found = tracks_in("foreman_cif.mp4")
    assert {track.id for _, track in found} == {1}
    assert found[0][0] < 10 and FOREMAN_LEAVES - 20 < found[-1][0] < FOREMAN_LEAVES + 60
