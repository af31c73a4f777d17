import cv2
import numpy as np
import pytest

from foveate.bus.messages import Track, Tracks
from foveate.clips.settings import PictureSettings
from foveate.geometry.box import Box
from foveate.geometry.zones import Zone
from foveate.tracking import best_shots
from foveate.tracking.exclusion import Exclusions
from foveate.tracking.visits.pictures import VisitPictures
from foveate.video.frame import Frame
from support.clips import S, visit_id
from support.waiting import wait_for

SHARP = np.random.default_rng(0).integers(0, 256, (400, 600, 3), np.uint8)
BLURRED = cv2.blur(SHARP, (9, 9))
FACE, BODY = (80, 80, 3), (230, 115, 3)
"""The shapes of the pictures."""


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(best_shots, "_CLOSE_S", 60)


class Door:
    def __init__(self, folder, save=True, zones=()):
        self.path, self._second = folder / f"{visit_id(1)}.jpg", 0
        self.pictures, self._exclusions = VisitPictures(folder, PictureSettings(save=save)), Exclusions(zones)

    def show(self, image=SHARP, *, facing=False, x=200, face_px=40, body_px=200, track=1, state="tracked"):
        self._second += 1
        head, body = Box.around(x + 50, 120, face_px, face_px), Box(x, 100, 100, body_px)
        people = [Track(track, state, head, 0.9, body=body), Track(99, "tracked", head, 0.9)]
        tracks = Tracks(
            frame=0,
            ready_ns=0,
            width=600,
            height=400,
            target=None,
            tracks=people,
            arrived_ns=self._second * S,
        )
        self.pictures.consider(
            Frame.from_bgr(image), tracks, {track: visit_id(1)}, lambda _: facing, self._exclusions
        )

    def picture(self):
        self.pictures.close()
        assert list(self.path.parent.iterdir()) in ([], [self.path]), "a track that is no visit gets none"
        return cv2.imread(self.path) if self.path.exists() else None


def test_nothing_is_stored_unless_asked_for_nor_of_someone_hidden(tmp_path):
    for door, state in (Door(tmp_path, save=False), "tracked"), (Door(tmp_path), "coasting"):
        door.show(state=state)
        assert door.picture() is None


def test_the_first_picture_is_written_without_waiting(tmp_path, monkeypatch):
    monkeypatch.setattr(best_shots, "_WRITE_S", 1e6)
    (door := Door(tmp_path)).pictures.poll()
    door.show()
    wait_for(lambda: door.pictures.poll() or door.path.exists())
    assert door.picture().shape == BODY and door.path.stat().st_mode & 0o777 == 0o600


def test_without_a_usable_face_it_is_the_largest_view_of_the_whole_body(tmp_path):
    door = Door(tmp_path)
    for view in {"body_px": 100}, {}, {"x": 0, "body_px": 280}, {"facing": True, "face_px": 12}:
        door.show(**view)
    assert door.picture().shape == BODY


def test_the_sharpest_face_beats_any_body_also_under_a_new_track_id(tmp_path):
    door = Door(tmp_path)
    door.show()
    for image, track in (BLURRED, 1), (SHARP, 2), (BLURRED, 2):
        door.show(image, facing=True, track=track)
    door.show(body_px=280, track=2)
    assert (picture := door.picture()).shape == FACE and picture.std() > 3 * BLURRED.std()


def test_after_a_restart_a_face_does_not_give_way_to_a_body(tmp_path):
    (door := Door(tmp_path)).show(facing=True)
    door.pictures.close()
    door.pictures = VisitPictures(tmp_path, door.pictures.settings, door.pictures.saved())
    door.show()
    assert door.picture().shape == FACE


@pytest.mark.parametrize("facing", [False, True])
@pytest.mark.parametrize(("zone_from", "taken"), [(0.3, False), (0.5, False), (0.7, True)])
def test_no_picture_shows_anyone_in_an_exclusion_zone(tmp_path, facing, zone_from, taken):
    zone = Zone(name="next door", kind="exclude", polygon=((zone_from, 0), (1, 0), (1, 1), (zone_from, 1)))
    (door := Door(tmp_path, zones=[zone])).show(facing=facing)
    assert (door.picture() is not None) == taken
