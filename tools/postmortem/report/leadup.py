"""What happened just before an incident, read again from the recording in full detail."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import hypot
from typing import NamedTuple, TypeVar

from foveate.bus.messages import Command, Event, Health, Message, Pose, Track, Tracks, Wire
from foveate.recording.reader import Selection
from foveate.recording.recording import Recording
from foveate.tools.bus import format
from foveate.tools.postmortem.report.incidents import Incident, target_in
from foveate.tools.postmortem.report.scan import cameras_of_topic
from foveate.tools.postmortem.report.traces import Traces

BEFORE_NS = 10_000_000_000
AFTER_NS = 5_000_000_000

_KINDS = ("track/", "pose/", "command/", "event/", "health/", "wire/")
_ABOUT_THE_TARGET = ("lost", "hidden", "switched")
_CAUSES = ("stall", "head", "manual", "restart")
_CAUSE_NS = 1_000_000_000  # How long after its end such an incident may still cost the target.
_EDGE = 0.5  # Of the box's size: nearer to the picture's edge than this, the target was on its way out.
_NEAR = 1.5  # Of the box's height: a head whose centre is nearer than this may have covered the target.
_MAX_LINES = 14

_M = TypeVar("_M", bound=Message)


class LeadUp(NamedTuple):
    verdict: str
    """The likely cause, where the incident's notes do not give one."""
    facts: list[str]
    timeline: list[tuple[int, str]]
    traces: Traces


class _Window:
    def __init__(self, recording: Recording, incident: Incident, cameras: Sequence[str]) -> None:
        self.start_ns = start_ns = incident.start_ns
        self.traces = Traces(start_ns - BEFORE_NS, start_ns + AFTER_NS)
        self.messages: list[tuple[int, Message]] = []
        topics = tuple(
            topic
            for topic in recording.contents.counts
            if topic.startswith(_KINDS)
            and incident.camera in (cameras_of_topic(topic, cameras) or [incident.camera])
        )
        selection = Selection(topics, max(0, start_ns - BEFORE_NS), start_ns + AFTER_NS)
        for record, message, time_ns in recording.messages(selection):
            self.messages.append((time_ns, message))
            self.traces.add(message, time_ns, record.time_ns)

    def before(self, kind: type[_M]) -> list[tuple[int, _M]]:
        return [(t_ns, m) for t_ns, m in self.messages if isinstance(m, kind) and t_ns <= self.start_ns]


def lead_up(
    recording: Recording, incident: Incident, others: Sequence[Incident], cameras: Sequence[str]
) -> LeadUp:
    window = _Window(recording, incident, cameras)
    observations = [(t_ns, m, target) for t_ns, m in window.before(Tracks) if (target := target_in(m))]
    if incident.kind == "switched":  # The new target's first frame may lie just before the event.
        observations = [observation for observation in observations if observation[2].id != incident.track]
    elif incident.track is not None:
        observations = [observation for observation in observations if observation[2].id == incident.track]
    verdict, facts = "", []
    if observations:
        facts.append(_last_seen(observations))
        if incident.kind in _ABOUT_THE_TARGET and "operator" not in incident.notes[0]:
            verdict = " ".join([*_coinciding(incident, others), _likely_cause(*observations[-1][1:])])
    facts += [_head(pose) for _, pose in window.before(Pose)[-1:]]
    facts += _drops(window.before(Health))

    lines: list[tuple[int, Message]] = [(t_ns, m) for t_ns, m in window.messages if isinstance(m, Event)]
    lines = sorted(lines, key=lambda line: abs(line[0] - incident.start_ns))[:_MAX_LINES]
    lines += window.before(Command)[-2:]
    if incident.kind == "head":
        for direction in "tx", "rx":
            lines += [(t_ns, m) for t_ns, m in window.before(Wire) if m.direction == direction][-2:]
    timeline = sorted((t_ns, _line(message)) for t_ns, message in lines)
    return LeadUp(verdict, facts, timeline, window.traces)


def _line(message: Message) -> str:
    if isinstance(message, Wire):
        return f"{'to' if message.direction == 'tx' else 'from'} the head {format.summary(message)}"
    return "command, " * isinstance(message, Command) + format.summary(message)


def _last_seen(observations: list[tuple[int, Tracks, Track]]) -> str:
    time_ns, tracks, target = observations[-1]
    x, y = target.box.centre
    scores = [track.score for _, _, track in observations if track.id == target.id]
    return (
        f"Target #{target.id} was seen at {format.clock(time_ns, 1)}, {target.box.h:.0f} px tall, "
        f"{x / max(tracks.width, 1):.0%} across and {y / max(tracks.height, 1):.0%} down the picture. "
        f"Its score was {target.score:.2f}, after a mean of {sum(scores) / len(scores):.2f}."
    )


def _coinciding(incident: Incident, others: Sequence[Incident]) -> list[str]:
    return [
        f"It came during or just after “{other.title}” of {format.clock(other.start_ns, 1)}."
        for other in others
        if other.kind in _CAUSES
        and other.camera == incident.camera
        and other.overlaps(incident.start_ns - _CAUSE_NS, incident.start_ns)
    ][-2:]


def _likely_cause(tracks: Tracks, target: Track) -> str:
    (x, y, w, h), centre = target.box, target.box.centre
    room = {
        "left": x - _EDGE * w,
        "right": tracks.width - x - (1 + _EDGE) * w,
        "top": y - _EDGE * h,
        "bottom": tracks.height - y - (1 + _EDGE) * h,
    }
    if room[edge := min(room, key=room.__getitem__)] < 0:
        return f"The target was at the {edge} edge, so it probably left the picture."
    for other in tracks.tracks:
        across, down = other.box.centre
        if (
            other is not target
            and other.state == "tracked"
            and hypot(across - centre[0], down - centre[1]) < _NEAR * h
        ):
            return f"Person #{other.id} was right beside the target, and probably covered it."
    return "The target vanished well inside the picture, so it was probably hidden or had turned away."


def _head(pose: Pose) -> str:
    speed_dps = hypot(pose.pan_dps, pose.tilt_dps)
    return (
        f"The head pointed at pan {pose.pan:.1f}°, tilt {pose.tilt:.1f}° and zoom {pose.zoom:.1f}×, and "
        + (f"was turning at {speed_dps:.0f}°/s." if speed_dps >= 0.5 else "was still.")
    )


def _drops(reports: list[tuple[int, Health]]) -> Iterator[str]:
    first = {health.sender: health for _, health in reversed(reports)}
    for worker, last in {health.sender: health for _, health in reports}.items():
        if dropped := Counter(last.drops) - Counter(first[worker].drops):
            causes = ", ".join(f"{count} ({cause})" for cause, count in dropped.items())
            yield f"In the seconds before, {worker} dropped {causes}."
