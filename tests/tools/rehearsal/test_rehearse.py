"""The command with the real vision, and the comparison with noisy ground truth."""

import json
from random import Random

import msgspec
import pytest
from msgspec.structs import replace

from foveate import calibration
from foveate.calibration import Calibration
from foveate.sim.art.appearance import random_appearances
from foveate.sim.camera import SimulatedCamera
from foveate.sim.head import EVI_D30
from foveate.sim.optics import Aim, Optics
from foveate.sim.routes import Route
from foveate.sim.scene import Person, Scene
from foveate.tools.rehearsal import runs
from foveate.tools.rehearsal.cases import (
    CONTROLLERS,
    DELAYS_MS,
    SCENARIOS,
    CameraCase,
    Case,
    perform,
    tuned_gains,
    usual_camera,
)
from foveate.tools.rehearsal.perception import NoisyGroundTruth
from foveate.tools.rehearsal.report import ratios, verdict
from foveate.video.convert import to_bgr
from support.calibration import UNLIKE
from support.commands import command  # noqa: F401
from support.daemon import foveate
from support.video import write_clip


def test_every_baseline_has_gains_for_every_case():
    gains = tuned_gains()
    assert {name: tuple(each) for name, each in gains.pid_oracle.items()} == dict.fromkeys(
        SCENARIOS, DELAYS_MS
    )
    assert tuple(gains.move_and_wait) == DELAYS_MS


def test_on_a_walker_each_baseline_works_and_foveate_beats_it():
    cases = [Case("walk", name, 5, usual_camera("walk", 200, 5), "tight") for name in CONTROLLERS]
    stages = {case.controller: perform(case, NoisyGroundTruth()) for case in cases}
    rows = [runs.row_of(case, stages[case.controller]) for case in cases]
    shares = {name: share for name, (share,) in ratios(rows).items()}
    assert shares["move-and-wait"] < 0.25 and shares["pid"] < 0.4 and shares["pid-oracle"] < 0.65
    assert shares["predictive"] < 0.9 and stages["predictive"].rms_deg() < 1.3
    assert stages["pid-oracle"].rms_deg() < 1.5 and stages["move-and-wait"].rms_deg() < 9
    assert f"{shares['pid']:.2f} times pid's" in verdict(rows)
    smooth = [replace(row, style=row.style and "smooth") for row in rows]
    assert "--style tight" in verdict(smooth) and "--style tight" not in verdict(rows)


def test_a_stored_calibration_is_rehearsed_repeatably_with_rows_and_plots(runtime):
    stored = Calibration(
        profile=replace(UNLIKE, command_delay_s=0.06), video_delay_s=0.15, flipped=(True, True)
    )
    calibration.save("stage", stored)
    options = "--scenario", "step", "--controller", "foveate", "--style", "tight", "--json"
    run = foveate("rehearse", "--camera", "stage", *options)
    assert run.returncode == 0, run.stderr
    (row,) = json.loads(run.stdout)
    assert (row["scenario"], row["delay_ms"], row["controller"]) == ("step", 150, "foveate")
    assert row["fovea_share"] > 0.75
    assert row == msgspec.to_builtins(
        runs.play(Case("step", "foveate", 0, CameraCase(stored, stored, direct=True), "tight")).row
    )
    assert (runtime.with_name("state") / "rehearsal/step.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["--scenario", "jog"], 2, "choose from still"),
        (["--controller", "lqr"], 2, "choose from foveate"),
        (["--style", "wild"], 2, "choose from smooth, tight"),
        (["--video", "a.mp4"], 2, "both --video and --truth"),
        (["--camera", "main"], 1, "foveate calibrate"),
        (["--calibration", "missing.json"], 1, "cannot read"),
        (["--camera", "main", "--calibration", "a.json"], 2, "not both"),
        (["--plots", "/dev/null/plots"], 1, "cannot make the folder"),
    ],
)
def test_bad_options_get_one_message(runtime, command, arguments, status, says):  # noqa: F811
    run = command("rehearse", *arguments)
    assert run.returncode == status and says in run.stderr and run.stderr.count("\n") == 1


@pytest.fixture
def filmed(tmp_path, runtime):
    """Options for a video in which the second and smaller of two faces walks out of the head's first view."""
    people = random_appearances(Random(0), 2)
    routes = Route(-32, 2.0).stand(3), Route(-20, 2.6).stand(0.8).walk_to(15, 16)
    camera = SimulatedCamera(Scene(tuple(map(Person, people, routes))), Optics(width=960, height=300, fps=15))
    aim, times_s = Aim(view_deg=80), [n / 15 for n in range(50)]
    write_clip(tmp_path / "video.mp4", [to_bgr(camera.shoot(t_s, aim)) for t_s in times_s], fps=15)
    boxes = (camera.truth(t_s, aim)[1].box for t_s in times_s)
    (tmp_path / "truth.txt").write_text("".join(",".join(map(str, box)) + "\n" for box in boxes))
    calibration.save("stage", Calibration(profile=EVI_D30, video_delay_s=0.1))
    return ["--video", tmp_path / "video.mp4", "--truth", tmp_path / "truth.txt", "--camera", "stage"]


def test_the_labelled_person_in_a_video_is_followed_and_not_the_largest(runtime, filmed):
    run = foveate("rehearse", *filmed, "--person", "1", "--style", "tight", "--json", "--jobs", "1")
    assert run.returncode == 0, run.stderr
    (row,) = json.loads(run.stdout)
    assert (row["scenario"], row["style"], row["in_picture_share"]) == ("person-1", "tight", 1)
    assert row["frames"] > 40 and (runtime.with_name("state") / "rehearsal/person-1.png").exists()


def test_a_video_with_nobody_to_follow_is_explained(runtime, filmed, command):  # noqa: F811
    for arguments, says in (
        ([], "there for 4 s"),
        (["--person", "2"], "nobody has the id 2"),
        (["--person", "1", "--view-share", "nan"], "share must be"),
        (["--scenario", "walk"], "takes no --scenario"),
    ):
        run = command("rehearse", *map(str, filmed), *arguments)
        assert run.returncode == 2 and says in run.stderr
