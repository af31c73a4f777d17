"""One pass over a recording, for its incidents and traces."""

from collections.abc import Collection
from typing import NamedTuple

from foveate.bus.messages import Event, Health, Tracks
from foveate.errors import UsageError
from foveate.recording.format import Manifest, kind_of, moment_ns, sender_of
from foveate.recording.reader import Selection
from foveate.tools.postmortem.report.incidents import Detective, Incident, target_in
from foveate.tools.postmortem.report.traces import Traces
from foveate.tools.postmortem.source import Excerpt

_CAMERA_KINDS = ("frame/", "track/", "pose/", "command/")
_KINDS = (*_CAMERA_KINDS, "event/", "health/")
_LOOK_BACK_NS = 3600 * 1_000_000_000  # For what began before the chosen time, and lasts into it.


class Findings(NamedTuple):
    incidents: list[Incident]
    """In the order of their beginning."""
    unlisted: int
    traces: dict[str, Traces]
    """By camera."""
    manifest: Manifest | None


def concerned(topic: str, cameras: Collection[str]) -> list[str]:
    """The cameras that a topic is about. An empty list means the daemon as a whole, and so all of them."""
    sender = sender_of(topic)
    names = sender.partition("/")[2].split("+") if kind_of(topic) == "health" else [sender]
    return [name for name in names if name in cameras]


def cameras_in(excerpt: Excerpt) -> list[str]:
    topics = excerpt.recording.contents.counts
    own = {sender_of(topic) for topic in topics if topic.startswith(_CAMERA_KINDS)}
    return sorted(own | {topic.split("/")[2] for topic in topics if topic.startswith("health/capture/")})


def survey(excerpt: Excerpt, only: str | None = None) -> Findings:
    recording, (_, since_ns, until_ns) = excerpt
    cameras, topics = cameras_in(excerpt), recording.contents.counts
    if only is not None and only not in cameras:
        raise UsageError(f"the recording has no camera {only!r}. It has {', '.join(cameras) or 'none'}.")
    traces = {name: Traces(*excerpt.span_ns) for name in cameras if only in (None, name)}
    about = {topic: next(iter(concerned(topic, cameras)), "") for topic in topics}
    drawn = {t: [traces[n] for n in concerned(t, cameras) or traces if n in traces] for t in topics}
    # Without the frames' notices, the tracks show when there were frames.
    pulses = {f"{'frame' if f'frame/{name}/' in topics else 'track'}/{name}/" for name in traces}
    wanted = tuple(t for t in topics if t.startswith(_KINDS) and (drawn[t] or not about[t]))

    detective, manifest, clock_ns, last_ns = Detective(), None, 0, 0
    heard: dict[str, tuple[int, int]] = {}
    events = tuple(topic for topic in wanted if kind_of(topic) == "event")
    earlier = Selection(events, max(0, since_ns - _LOOK_BACK_NS), since_ns - 1)
    for selection in earlier, Selection(wanted, since_ns, until_ns):
        for record in recording.read(selection):
            if isinstance(record, Manifest):
                manifest, clock_ns = record, record.clock_ns
                detective.manifest(record, last_ns)
                continue
            topic, sent_ns, seq, _ = record
            if topic not in about:
                continue
            last_seq, topic_ns = heard.get(topic, (seq, 0))
            if seq > last_seq + 1:
                detective.gap(topic_ns, last_ns, sent_ns)
            heard[topic], last_ns, camera = (seq, sent_ns), sent_ns, about[topic]
            if topic in pulses:
                detective.frame(camera, sent_ns)
            if topic.startswith("frame/") or (message := recording.typed(record)) is None:
                continue
            time_ns = moment_ns(record, message, clock_ns)
            for each in drawn[topic]:
                each.add(message, time_ns, sent_ns)
            if isinstance(message, Tracks):
                detective.tracks(camera, time_ns, message.target, target_in(message) is not None)
            elif isinstance(message, Event):
                detective.supervisor(message.epoch, sent_ns)
                detective.event(camera, time_ns, message)
            elif isinstance(message, Health):
                detective.supervisor(message.epoch, sent_ns)
                if topic.startswith("health/capture/"):
                    detective.capture_alive(camera, sent_ns)
    incidents = [each for each in detective.incidents if each.overlaps(since_ns, until_ns)]
    return Findings(sorted(incidents, key=lambda each: each.start_ns), detective.forgotten, traces, manifest)
