"""Whether a camera has a calibration that the daemon will use."""

from datetime import date

from foveate import calibration
from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress
from foveate.ptz.identity import identify
from foveate.ptz.profile import HeadProfile
from foveate.tools.setup.checks.finding import Finding


def check_calibration(camera: str, head: PtzAddress, profile: HeadProfile | None, command: str) -> Finding:
    """`profile` is None if the head was not asked. `command` is the one that would calibrate this camera."""
    path = calibration.path_of(camera)
    try:
        found = calibration.load(camera)
    except FoveateError as error:
        return Finding("calibration", "failed", str(error))
    except OSError as error:
        return Finding("calibration", "skipped", f"cannot look for {path}: {error.strerror}.")
    if found is None:
        return Finding(
            "calibration", "warning", f"none yet, so delays and speeds are guessed. Run `{command}`."
        )
    mismatch = (
        found.mismatch(profile, command) if profile else found.identity_mismatch(identify(head), command)
    )
    if mismatch:
        return Finding("calibration", "warning", f"{mismatch}.")
    made = date.fromtimestamp(path.stat().st_mtime)
    return Finding("calibration", "ok", f"of {made}, with video {found.video_delay_s * 1000:.0f} ms late.")
