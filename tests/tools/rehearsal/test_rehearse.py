"""The command with the real vision, and the comparison with noisy ground truth."""

import json

import msgspec
import pytest
from msgspec.structs import replace

from foveate import calibration
from foveate.calibration import Calibration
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
from support.calibration import UNLIKE
from support.commands import command  # noqa: F401
from support.daemon import foveate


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
    assert stages["pid-oracle"].rms_deg() < 1.5 and stages["move-and-wait"].rms_deg() < 9
    assert f"{shares['pid']:.2f} of pid's" in verdict(rows)


def test_a_stored_calibration_is_rehearsed_repeatably_with_rows_and_plots(runtime):
    stored = Calibration(
        profile=replace(UNLIKE, command_delay_s=0.06), video_delay_s=0.15, flipped=(True, True)
    )
    calibration.save("stage", stored)
    run = foveate("rehearse", "--camera", "stage", "--scenario", "step", "--controller", "foveate", "--json")
    assert run.returncode == 0, run.stderr
    (row,) = json.loads(run.stdout)
    assert (row["scenario"], row["delay_ms"], row["controller"]) == ("step", 150, "foveate")
    assert row["fovea_share"] > 0.75
    assert row == msgspec.to_builtins(
        runs.play(Case("step", "foveate", 0, CameraCase(stored, stored, direct=True))).row
    )
    assert (runtime.with_name("state") / "rehearsal/step.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["--scenario", "jog"], 2, "choose from still"),
        (["--controller", "lqr"], 2, "choose from foveate"),
        (["--style", "wild"], 2, "choose from smooth, tight"),
        (["--camera", "main"], 1, "foveate calibrate"),
        (["--calibration", "missing.json"], 1, "cannot read"),
        (["--camera", "main", "--calibration", "a.json"], 2, "not both"),
        (["--plots", "/dev/null/plots"], 1, "cannot make the folder"),
    ],
)
def test_bad_options_get_one_message(runtime, command, arguments, status, says):  # noqa: F811
    run = command("rehearse", *arguments)
    assert run.returncode == status and says in run.stderr and run.stderr.count("\n") == 1
