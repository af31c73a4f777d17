"""The `pose` message: what it says, and when one is due. Each wakes several workers, so none is needless."""

from foveate.bus.messages import Pose
from foveate.control.behaviours.context import Context
from foveate.control.state import ControllerState
from foveate.geometry.view import field_of_view_deg, half_width, wrap_deg
from foveate.ptz.kinematics import PAN, TILT

STEADY_POSE_S, STILL_POSE_S = 0.15, 0.38
"""The next step after this long gives a pose, while the head turns at a steady speed and while it is still.
With the wait for that step, there are at least two a second."""


def pose_due(state: ControllerState, context: Context, every_pose: bool) -> bool:
    """Whether the head's motion calls for one. Without `every_pose`, a steady turn gives few."""
    (pan, tilt, zoom), last_s = context.head.motors, state.pose_published_s
    if last_s < zoom.path.rest_s:
        return True
    if last_s >= pan.path.rest_s and last_s >= tilt.path.rest_s:
        return context.now_s > last_s + STILL_POSE_S
    steady = last_s >= pan.path.end_s and last_s >= tilt.path.end_s and not state.arbiter.cue.person
    return every_pose or not steady or context.now_s > last_s + STEADY_POSE_S


def pose_of(state: ControllerState, now_ns: int, context: Context) -> Pose:
    now_s, head, scene = context.now_s, context.head, context.scene
    pan, tilt = head.direction(now_s)
    arbiter = state.arbiter
    mode, reason = arbiter.status(context)
    return Pose(
        t_ns=now_ns,
        pan=wrap_deg(pan),
        tilt=tilt,
        zoom=head.magnification(now_s),
        pan_dps=head.motors[PAN].path.state(now_s)[1],
        tilt_dps=head.motors[TILT].path.state(now_s)[1],
        view_deg=field_of_view_deg(half_width(head.view_deg(now_s)) / scene.latency.scales[0]),
        video_delay_s=scene.latency.delay_s,
        flipped=scene.flipped,
        measured=head.profile.reports_position,
        mode=mode,
        reason=reason,
        activity=state.activity,
        settling=arbiter.patrol.travelling or arbiter.cue.settling,
        cue=arbiter.cue.gate(now_s),
    )
