"""Who may not become the target while the patrol or a cue has the head."""

from collections.abc import Sequence
from math import atan, degrees, log

from foveate.bus.messages import Pose, Track
from foveate.geometry.pose_history import PoseHistory
from foveate.geometry.view import View, separation_deg

SIZE_RATIO = 1.7
"""A face that is this many times too large or small for the cue is someone else's on that line of sight."""


def passed_over(
    tracks: Sequence[Track], poses: PoseHistory[Pose], exposure_ns: int, view: View | None
) -> set[int]:
    """The way to a shot shows only passers-by and blur. Under a cue, only the nearest counts."""
    if not (tracks and (now := poses.latest) and now.mode in ("patrol", "cued")):
        return set()
    if not ((then := poses.at(exposure_ns)) and (now.settling or then.settling or now.cue)):
        return set()
    everyone = {track.id for track in tracks}
    if now.settling or then.settling or not ((gate := then.cue) and view):
        return everyone
    inside = []
    for track in tracks:
        off_deg = separation_deg(view.direction(*track.box.centre), (gate.pan, gate.tilt))
        face_deg = degrees(atan(track.box.h / abs(view.focal_px[1])))
        if off_deg < gate.radius and face_deg > 0 and abs(log(face_deg / gate.face)) < log(SIZE_RATIO):
            inside.append((off_deg, track.id))
    return everyone - {min(inside)[1]} if inside else everyone
