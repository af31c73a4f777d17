import cv2
import numpy as np
import pytest

from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.ptz.motion import Drive
from foveate.sim.camera import Truth
from foveate.sim.optics import Aim
from foveate.tools.rehearsal.labelled_video import open_footage
from foveate.tools.rehearsal.perception import first_persons_track
from support.video import write_clip

FRAMES, ENTERS = 40, 10
WALKER = {frame: (60 + 4 * frame, 60, 20, 60) for frame in range(ENTERS, FRAMES)}
MOT = (
    "".join(
        f"{frame + 1},7,{x},{y},{w},{h},1,1,{int(frame != 20)}\n" for frame, (x, y, w, h) in WALKER.items()
    )
    + "1,2,0,0,9,30,1,1,1\n1,3,9,9,9,30,0,12,1\n"
)
OTB = "".join(",".join(map(str, WALKER.get(frame, (0, 0, 0, 0)))) + "\n" for frame in range(FRAMES))


@pytest.fixture
def opened(tmp_path):
    images = np.full((FRAMES, 180, 320, 3), 60, np.uint8)
    for frame, (x, y, w, h) in WALKER.items():
        images[frame, y : y + h, x : x + w] = 255
    write_clip(tmp_path / "video.mp4", list(images))

    def with_truth(text):
        (tmp_path / "truth.txt").write_text(text)
        return open_footage(tmp_path / "video.mp4", tmp_path / "truth.txt")

    return with_truth


def bright(frame):
    return Box(*cv2.boundingRect(np.uint8(frame.planes[0] > 150)))


@pytest.mark.parametrize(("text", "person", "label"), [(MOT, 7, "body"), (OTB, 1, "box")], ids=["MOT", "OTB"])
def test_the_truth_lies_on_the_filmed_person_while_the_head_turns(opened, text, person, label):
    rig, shots = opened(text).rig(person, view_share=0.75, video_delay_s=0.3), []
    while len(shots) < len(WALKER):
        rig.link.poll(rig.now_ns)
        if shot := rig.wait():
            shots.append(shot)
            rig.link.send("main", Drive(6, -2))
    assert shots[0].truth[0].box.centre == pytest.approx((120, 68), abs=1)
    assert shots[-1].aim.pan_deg > shots[0].aim.pan_deg + 10
    for shot in (*shots, shots[3]):
        assert getattr(shot.truth[0], label).centre == pytest.approx(bright(shot.frame).centre, abs=1.5)
        assert shot.arrived_ns - shot.exposed_ns == pytest.approx(0.3e9, abs=0.005e9)


@pytest.mark.parametrize("share", [0.25, 0.5, 1])
def test_the_view_spans_its_share_of_the_footage(opened, share):
    rig = opened(OTB).rig(1, view_share=share)
    box = rig.camera.truth(0.5, Aim(view_deg=rig.head.view_deg(0)))[0].box
    assert box.w / rig.camera.optics.width == pytest.approx(20 / 320 / share)


def test_a_rehearsal_starts_when_the_person_first_shows(opened):
    footage = opened("1,1,90,60,20,60,1,1,0\n2,1,94,60,20,60,1,1,1\n5,1,98,60,20,60,1,1,1\n")
    assert footage.seconds(1) == pytest.approx(3 / 30)
    assert footage.rig(1, view_share=1).camera.truth(0, Aim())[0].visible == 1


def test_people_are_listed_and_may_be_hidden_or_absent(opened):
    footage = opened(MOT)
    assert (footage.people(), footage.people(min_seconds=0.5)) == ([2, 7], [7])
    camera = footage.rig(7, view_share=1).camera
    (walker, gone), (covered, _) = camera.truth(0, Aim()), camera.truth(10 / 30, Aim())
    assert (walker.present, walker.visible, covered.present, covered.visible) == (True, 1, True, 0)
    assert (gone.present, gone.box, gone.body) == (False, None, None)


@pytest.mark.parametrize(
    ("text", "person", "share", "cause"),
    [
        ("1,2\n3,x\n", 1, 0.5, "truth.txt, line 1"),
        (OTB * 2, 1, 0.5, "run to frame 80"),
        ("900,0,9,9\n", 1, 0.5, "no label lies in the 320×180"),
        ("0,0,0,0\n", 1, 0.5, "no label lies"),
        (MOT, 3, 0.5, "nobody has the id 3"),
        (MOT, 7, 0, "share must be"),
    ],
    ids=["garbage", "too long", "outside", "empty", "no such id", "share"],
)
def test_what_cannot_be_rehearsed_is_explained(opened, text, person, share, cause):
    with pytest.raises(UsageError, match=cause):
        opened(text).rig(person, view_share=share)


def test_the_operator_picks_the_track_that_fits_the_first_person_and_nobody_else_better():
    def truth(x):
        return Truth(0, 0, Box(x + 5, 0, 10, 10), 1, 0, Box(x, 0, 20, 60))

    picture = Box(0, 0, 320, 20)
    tracks = {number: (truth(x).box, truth(x).body) for number, x in ((1, 106), (2, 98), (3, 200))}
    assert first_persons_track(tracks, [truth(100), truth(107)], picture) == 2
    assert first_persons_track({1: tracks[1]}, [truth(100), truth(107)], picture) is None
    assert first_persons_track({4: (truth(100).box, None)}, [truth(100)], picture) == 4
    assert first_persons_track({5: (truth(100).box, Box(100, 0, 20, 20))}, [truth(100)], picture) == 5
