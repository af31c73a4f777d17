"""Where a calibration shows a head to be unlike what its driver assumes, in words for its owner."""

from foveate.calibration.store import Calibration
from foveate.ptz.kinematics import AXIS_NAMES


def findings(calibration: Calibration) -> list[str]:
    profile, notes = calibration.profile, []
    if not calibration.position_is_real:
        notes.append(
            "The position that the head reports does not change as it turns, so it is ignored. It follows"
            " without one, but `goto`, limits and zones in degrees need one: use presets."
        )
    for name, factor in zip(AXIS_NAMES, calibration.position_scale, strict=False):
        if factor < 0:
            notes.append(f"The head counts its {name} backwards. That is corrected.")
        if abs(factor) != 1:
            notes.append(
                f"The head reports {1 / abs(factor):.3g} times the {name} that the picture shows."
                " That is corrected."
            )
    if not calibration.goto_works:
        notes.append(
            "The head does not carry out moves to a position, so it gets none. Use presets in place of"
            " `goto`, and for `home`."
        )
    axes = zip(AXIS_NAMES, (profile.pan, profile.tilt), strict=False)
    if names := [name for name, axis in axes if axis.speeds_dps[0] == axis.speeds_dps[-1]]:
        notes.append(
            f"The head has only one speed in {' and '.join(names)}, so it follows in starts and stops."
            " Keep the view wide. A calm picture needs a camera with proportional speeds."
        )
    if profile.speed_by_zoom:
        notes.append(
            f"The head turns more slowly as it zooms in, down to {profile.speed_share_at(1):.0%} of its"
            " speeds. That is allowed for."
        )
    return notes
