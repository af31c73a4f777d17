"""Who has the head, in the terms and words that an operator reads."""

from math import ceil

from foveate.bus.messages import Activity, ActivityState
from foveate.control.arbiter import Arbiter
from foveate.control.behaviours.context import Context


def describe(arbiter: Arbiter, context: Context) -> Activity:
    (mode, reason), settings, hours = arbiter.status(context), context.settings, context.hours
    subject = context.scene.subject
    tracks = subject.members if subject else ()
    whom = ", ".join(map(str, tracks))

    def activity(state: ActivityState, text: str, **details: object) -> Activity:
        if not hours.following and state != "off_schedule":
            text = f"{text}; {hours.why_not_following}"
        return Activity(state, text, off_schedule=not hours.following, **details)  # type: ignore[arg-type]

    if mode == "paused" or mode == "offline":
        return activity(mode, reason)
    if mode == "manual":
        if not settings.resume_after_s:
            return activity("manual", "held by hand until `foveate resume`")
        left_s = ceil(
            min(max(arbiter.moved_s - context.now_s, -settings.resume_after_s), 0) + settings.resume_after_s
        )
        return activity("manual", f"held by hand for {left_s} s more", resumes_in_s=left_s)
    if arbiter.faults.limits or mode in ("blind", "runaway"):
        return activity("fault", reason)
    if mode == "cued":
        return activity("cued", f"cued by camera {arbiter.cue.camera}", cued_by=arbiter.cue.camera)
    if shot := arbiter.patrol.shot:
        where = "on the way to" if arbiter.patrol.travelling else "at"
        return activity("patrol", f"patrolling, {where} {shot.name!r}", shot=shot.name)
    if mode == "off_schedule":
        return activity(mode, reason)
    if arbiter.auto.phase in ("follow", "coast"):
        return activity("following", f"following {whom}", tracks=tracks)
    if context.framer.waiting:
        return activity("waiting", "waiting for the person whom the operator chose", tracks=tracks)
    if mode in ("wait", "widen"):
        return activity("searching", "looking for a target that was lost", tracks=tracks)
    return activity("home", "at home, with nobody to follow") if mode == "home" else activity("idle", reason)
