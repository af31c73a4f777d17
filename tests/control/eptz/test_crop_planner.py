"""The planned crop, on scripted faces and on real video."""

import math

import numpy as np
import pytest

from foveate.bus.messages import Track, Tracks
from foveate.control.eptz.crop_planner import CropPlanner
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.tools.offline.tracking import PeopleRun
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame
from foveate.vision.settings import DetectionSettings, TrackingSettings
from support.live_crop import Reframer

FPS, WIDE, TALL = 10, 9 / 16, 16 / 9
PICTURE = Box(0, 0, 1280, 720)


def face(x, y=250, side=50):
    return Box.around(x, y, 0.8 * side, side)


def scripted(faces_at, seconds, group=False):
    """`faces_at(time_s)` gives the faces by id. The first is the target, unless they are a group."""
    for number in range(seconds * FPS):
        faces = faces_at(number / FPS)
        ids = tuple(faces)[: None if group else 1]
        yield Tracks(
            t_ns=number * 10**9 // FPS,
            frame=number,
            ready_ns=0,
            width=PICTURE.w,
            height=PICTURE.h,
            target=next(iter(ids), None),
            targets=ids,
            tracks=[Track(id, "tracked", box, 1.0) for id, box in faces.items()],
        )


def planned(messages, shape=WIDE, cuts=(), **settings):
    planner = CropPlanner(ControlSettings(**settings), shape)
    for message in messages:
        planner.add(message, cut=message.frame in cuts)
    return np.array(list(planner))


def centres(crops):
    return crops[:, :2] + crops[:, 2:] / 2


def turns(values, least):
    """Changes of direction after at least this much travel."""
    count, direction, furthest = -1, 0, values[0]
    for value in values:
        if (value - furthest) * direction > 0:
            furthest = value
        elif abs(value - furthest) >= least:
            count, direction, furthest = count + 1, np.sign(value - furthest), value
    return max(count, 0)


def cut_heads(messages, crops, everyone=False):
    """The frames in which the crop leaves out part of a target's head, or runs through anyone's."""
    frames = []
    for message, crop in zip(messages, crops, strict=True):
        for track in message.tracks:
            x, y, w, h = track.box
            head = Box(x - 0.15 * h, y - 0.28 * h, w + 0.3 * h, 1.35 * h)
            share = Box(*crop).shared_area(head) / Box(0, 0, message.width, message.height).shared_area(head)
            matters = track.id in message.targets or (everyone and share > 0.001)
            if track.state == "tracked" and matters and share < 0.999:
                frames.append(message.frame)
    return frames


def test_it_opens_on_a_swaying_speaker_and_never_moves():
    crops = planned(
        scripted(lambda t: {1: face(900 + 15 * math.sin(t), 250 + 3 * math.sin(9 * t), 50 + t % 3)}, 30)
    )
    assert np.ptp(crops, axis=0).max() < 0.01
    assert centres(crops)[0, 0] == pytest.approx(900, abs=5) and 51 / crops[0, 3] == pytest.approx(
        0.22, abs=0.01
    )


def test_it_starts_before_the_person_does_and_ends_centred_on_them():
    x = centres(planned(scripted(lambda t: {1: face(np.interp(t, (10, 13), (400, 800)))}, 24)))[:, 0]
    assert np.ptp(x[: 7 * FPS]) < 0.01 and np.ptp(x[16 * FPS :]) < 0.01 and np.diff(x).min() > -0.01
    assert x[10 * FPS] - x[0] > 5 and (x[0], x[-1]) == pytest.approx((400, 800), abs=10)


def test_it_jumps_at_a_cut_and_nowhere_else():
    messages = scripted(lambda t: {1: face(300)} if t < 3 else {} if t < 3.5 else {2: face(900, side=80)}, 6)
    crops = planned(messages, cuts=[3 * FPS])
    assert np.flatnonzero(np.abs(np.diff(crops, axis=0)).max(axis=1) > 0.01).tolist() == [3 * FPS - 1]
    assert centres(crops)[[0, -1], 0] == pytest.approx((300, 900), abs=1)


def test_it_pans_to_a_new_target_in_good_time_without_widening():
    messages = list(scripted(lambda t: {1: face(300)} if t < 8 else {2: face(1000)}, 14))
    crops = planned(messages)
    assert all(6 * FPS <= frame < 8 * FPS for frame in cut_heads(messages, crops))
    assert np.ptp(crops[:, 3]) < 0.01 and np.abs(np.diff(crops[:, 0])).max() < 0.15 * crops[0, 2]


@pytest.mark.parametrize(
    ("away_s", "widen_after_s", "widens"), [(5, 2, False), (15, 2, True), (15, 0, False)]
)
def test_it_widens_only_for_a_long_absence_and_is_back_in_time(away_s, widen_after_s, widens):
    messages = scripted(lambda t: {} if 5 < t < 5 + away_s else {1: face(400)}, 10 + away_s)
    heights = planned(messages, widen_after_s=widen_after_s)[:, 3]
    assert heights.max() == pytest.approx(720 if widens else heights[0], abs=0.5)
    assert heights[(5 + away_s) * FPS] < 1.4 * heights[0]


def test_with_nobody_it_shows_as_much_of_the_middle_as_it_can():
    assert planned(scripted(lambda t: {}, 1), TALL)[0] == pytest.approx((437.5, 0, 405, 720))


def test_a_group_shot_widens_before_someone_joins():
    messages = list(scripted(lambda t: {1: face(400)} | ({2: face(1000)} if t > 8 else {}), 16, group=True))
    crops = planned(messages, frame="group")
    assert not cut_heads(messages, crops) and crops[0, 2] < 600 and turns(crops[:, 2], 0.5) == 0


def test_a_group_too_wide_for_an_upright_picture_keeps_its_larger_part():
    faces = {1: face(150), 2: face(900), 3: face(1050)}
    crop = Box(*planned(scripted(lambda t: faces, 3, group=True), TALL, frame="group")[0])
    assert [round(crop.shared_area(box) / box.area, 3) for box in faces.values()] == [0, 1, 1]


@pytest.mark.parametrize("x", [400, 420, 455, 780, 820, 840])
def test_the_side_does_not_run_through_a_bystander(x):
    messages = list(scripted(lambda t: {1: face(620), 2: face(x)}, 8))
    crops = planned(messages)
    assert not cut_heads(messages, crops, everyone=True) and np.ptp(crops, axis=0).max() < 0.01


def test_settings_set_the_size_and_bound_the_motion():
    def crops(**settings):
        walk = scripted(
            lambda t: {1: face(np.interp(t, (3, 5), (500, 640)), np.interp(t, (3, 5), (250, 300)))}, 9
        )
        return planned(walk, **settings)

    heights = [crops(shot=shot)[0, 3] for shot in ("close", "medium", "full")]
    assert heights == sorted(set(heights))
    assert crops(fixed_zoom=2)[:, 3] == pytest.approx(360, abs=0.1) and crops(max_zoom=1.5)[
        :, 3
    ] == pytest.approx(480, abs=0.1)
    assert np.ptp(crops(pan_only=True)[:, 1]) < 0.01 < 20 < np.ptp(crops()[:, 1])
    assert np.diff(crops(max_speed_dps=2)[:, 0]).max() * FPS < 39 < np.diff(crops()[:, 0]).max() * FPS
    assert centres(crops(pan_limits=(-4, 20)))[:, 0].min() == pytest.approx(562.5, abs=0.5)


@pytest.mark.parametrize("seed", range(8))
def test_however_someone_moves_the_crop_holds_their_head_and_stays_in_the_picture(seed):
    chance, shape = np.random.default_rng(seed), (WIDE, TALL, 1.0)[seed % 3]
    times_s = np.cumsum(chance.uniform(1.5, 4, 9)) - 3
    path = chance.uniform((10, 10, 15), (1270, 700, 150), (9, 3)).T
    hidden = chance.random(20) < 0.15

    def faces_at(t):
        return {} if hidden[int(t)] else {1: face(*(np.interp(t, times_s, values) for values in path))}

    messages = list(scripted(faces_at, 20))
    crops = planned(messages, shape, style=("smooth", "tight")[seed % 2])
    assert not cut_heads(messages, crops) and crops[:, 3] / crops[:, 2] == pytest.approx(shape)
    assert crops.min() >= 0 and (crops[:, :2] + crops[:, 2:] <= (1280.001, 720.001)).all()


def acceleration(crops, fps):
    """The RMS of that of the centre, after two moving averages of 0.1 s, in crop widths a second squared."""
    window = np.ones(round(fps / 10)) / round(fps / 10)
    smooth = [np.convolve(np.convolve(axis, window, "valid"), window, "valid") for axis in centres(crops).T]
    return np.sqrt(np.mean(np.sum(np.diff(smooth, 2) ** 2, axis=0))) * fps**2 / np.median(crops[:, 2])


@pytest.mark.parametrize(("name", "their_turns"), [("awkward/gait.mp4", 1), ("rooms/debate.avi", 1)])
def test_on_real_video_it_is_calmer_than_the_live_crop(footage, models, monkeypatch, name, their_turns):
    monkeypatch.setenv("FOVEATE_MODELS", str(models))
    with VideoFile(footage / name) as file:
        messages = [tracks for _, tracks in PeopleRun(file, TrackingSettings(), DetectionSettings())]
    reframer, live = Reframer(width=16), []
    original, blank = reframer.cropper.crop, Frame.from_bgr(np.zeros((18, 32, 3), np.uint8))
    reframer.cropper.crop = lambda *arguments: live.append(original(*arguments)) or live[-1]
    for message in messages:
        reframer(blank, message)
    live = np.array([crop for _, crop in live]) * file.width / blank.width
    for shape in WIDE, TALL:
        crops = planned(messages, shape)
        assert not cut_heads(messages, crops, everyone=True)
        assert turns(centres(crops)[:, 0], 1) <= their_turns and turns(centres(crops)[:, 1], 1) == 0
    found = [acceleration(crops, file.fps) for crops in (planned(messages), live)]
    assert found[0] <= found[1] / 2
