import cv2
import numpy as np
import pytest

from foveate.errors import FoveateError
from foveate.sim.backdrops import backdrop_from
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim, Optics
from foveate.sim.scene import Scene
from support.video import write_clip


def camera_in(path):
    return SimulatedCamera(Scene(backdrop=backdrop_from(path)), Optics(width=160, height=90, noise=0))


def saved(path, image):
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
    return path


@pytest.mark.parametrize(("rows", "columns", "px_per_deg"), [(1440, 2880, 8), (480, 1600, 8)])
@pytest.mark.parametrize("view_deg", [15, 70])
def test_a_panorama_shows_each_spot_at_its_angles(tmp_path, rows, columns, px_per_deg, view_deg):
    image = np.zeros((rows, columns), np.uint8)
    x, y = columns // 2 + 40 * px_per_deg, rows // 2 - 10 * px_per_deg
    image[y - 16 : y + 16, x - 16 : x + 16] = 255
    luma = camera_in(saved(tmp_path / "sälen 1.png", image)).shoot(0, Aim(40, 10, view_deg)).planes[0]
    assert np.argwhere(luma > 128).mean(0) == pytest.approx((44.5, 79.5), abs=0.6)


@pytest.mark.parametrize(
    "image",
    [
        np.full((1, 1, 3), 200, np.uint8),
        np.full((33, 67, 4), 200, np.uint8),
        np.full((90, 30), 200 * 257, np.uint16),
    ],
    ids=["tiny", "alpha", "16 bits"],
)
def test_any_kind_of_picture_will_do(tmp_path, image):
    luma = camera_in(saved(tmp_path / "room.png", image)).shoot(0, Aim()).planes[0]
    assert luma[45, 80] == pytest.approx(16 + 200 * 219 / 255, abs=4)


def test_a_video_plays_at_its_own_rate_for_ever_and_only_ahead(tmp_path):
    write_clip(tmp_path / "room.mp4", [np.full((48, 64, 3), level, np.uint8) for level in (60, 140, 220)])
    camera = camera_in(tmp_path / "room.mp4")
    levels = [camera.shoot((number + 0.5) / 30, Aim()).planes[0][45, 80] for number in range(7)]
    assert levels == pytest.approx([68, 136, 205] * 2 + [68], abs=5)
    assert camera.shoot(1, Aim(180)).planes[0].max() <= 17


def test_a_file_that_cannot_be_a_room_is_named(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (200, 400, 3), np.uint8)
    (tmp_path / "folder").mkdir()
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "notes.txt").write_text("not a picture\n" * 9)
    saved(tmp_path / "long.png", np.zeros((2, 40_000), np.uint8))
    write_clip(tmp_path / "cut.mp4")
    for path in (
        saved(tmp_path / "cut.png", noise),
        saved(tmp_path / "cut.jpg", noise),
        tmp_path / "cut.mp4",
    ):
        path.write_bytes(path.read_bytes()[:900])
    for path in (*tmp_path.iterdir(), tmp_path / "missing.jpg"):
        with pytest.raises(FoveateError, match=path.name):
            backdrop_from(path)
