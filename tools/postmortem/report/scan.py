"""One pass over a recording, for its incidents and traces."""

from collections.abc import Collection
from typing import NamedTuple

from foveate.bus.codec import split_worker_name
from foveate.bus.messages import Event, FrameNotice, Health, Tracks, Visit
from foveate.errors import UsageError
from foveate.recording.format import Manifest, kind_of, moment_ns, sender_of
from foveate.recording.reader import Selection
from foveate.recording.recording import Recording
from foveate.tools.postmortem.report.incidents import Incident, IncidentDetector, target_in
from foveate.tools.postmortem.report.traces import Traces
from foveate.tools.postmortem.report.visits import VisitCollector
from foveate.tools.postmortem.source import Excerpt

_CAMERA_KINDS = ("frame/", "track/", "pose/", "command/")
_CAMERA_HEALTH = ("health/capture/", "health/tracking/")
_KINDS = (*_CAMERA_KINDS, "event/", "health/")
_LOOK_BACK_NS = 3600 * 1_000_000_000  # For what began before the chosen time, and lasts into it.
_UNSEEN_NS = 10 * 1_000_000_000  # Longer than a target is waited for.


class Findings(NamedTuple):
    incidents: list[Incident]
    """In the order of their beginning."""
    unlisted: int
    traces: dict[str, Traces]
    """By camera."""
    manifest: Manifest | None
    cameras: list[str]
    """Also those that never gave a frame."""
    visits: list[Visit]


def cameras_of_topic(topic: str, cameras: Collection[str]) -> list[str]:
    """The cameras that a topic is about. An empty list means the daemon as a whole, and so all of them."""
    sender = sender_of(topic)
    names = split_worker_name(sender)[1] if kind_of(topic) == "health" else [sender]
    return [name for name in names if name in cameras]


def _cameras_in(excerpt: Excerpt) -> list[str]:
    """The cameras whose workers ran. A camera that failed at once appears only in its events."""
    topics = excerpt.recording.contents.counts
    own = {sender_of(topic) for topic in topics if topic.startswith(_CAMERA_KINDS)}
    return sorted(own | {topic.split("/")[2] for topic in topics if topic.startswith(_CAMERA_HEALTH)})


def scan_recording(excerpt: Excerpt, only: str | None = None) -> Findings:
    recording, (_, since_ns, until_ns) = excerpt
    cameras, topics = _cameras_in(excerpt), recording.contents.counts
    if only is not None and only not in cameras and f"event/{only}/" not in topics:
        raise UsageError(f"the recording has no camera {only!r}. It has {', '.join(cameras) or 'none'}.")
    traces = {name: Traces(*excerpt.span_ns) for name in cameras if only in (None, name)}
    camera_by_topic = {topic: next(iter(cameras_of_topic(topic, cameras)), "") for topic in topics}
    traces_by_topic = {
        t: [traces[n] for n in cameras_of_topic(t, cameras) or traces if n in traces] for t in topics
    }
    # Without the frames' notices, the tracks show when there were frames.
    frame_topics = {f"{'frame' if f'frame/{name}/' in topics else 'track'}/{name}/" for name in traces}
    wanted = tuple(
        t for t in topics if t.startswith(_KINDS) and (traces_by_topic[t] or not camera_by_topic[t])
    )

    detector, manifest, clock_ns, last_ns = IncidentDetector(), None, 0, 0
    collector = VisitCollector([name for name in traces if f"visit/{name}/" not in topics])
    last_by_topic: dict[str, tuple[int, int]] = {}
    events = tuple(topic for topic in wanted if kind_of(topic) == "event")
    earlier = Selection(events, max(0, since_ns - _LOOK_BACK_NS), since_ns - 1)
    for selection in earlier, Selection(wanted, since_ns, until_ns):
        for record in recording.read(selection):
            if isinstance(record, Manifest):
                manifest, clock_ns = record, record.clock_ns
                detector.on_manifest(record, last_ns)
                continue
            topic, sent_ns, seq, _ = record
            if topic not in camera_by_topic:
                continue
            last_seq, topic_ns = last_by_topic.get(topic, (seq, 0))
            if seq > last_seq + 1:
                detector.on_gap(topic_ns, last_ns, sent_ns)
            last_by_topic[topic], last_ns, camera = (seq, sent_ns), sent_ns, camera_by_topic[topic]
            if topic in frame_topics:
                frame = (
                    recording.typed(record) if detector.may_idle(camera) else None
                )  # Most need no decoding.
                detector.on_frame(
                    camera, sent_ns, frame.idle_s if isinstance(frame, FrameNotice | Tracks) else 0
                )
            if topic.startswith("frame/") or (message := recording.typed(record)) is None:
                continue
            time_ns = moment_ns(record, message, clock_ns)
            for each in traces_by_topic[topic]:
                each.add(message, time_ns, sent_ns)
            collector.add(camera, message, clock_ns)
            if isinstance(message, Tracks):
                detector.on_tracks(camera, time_ns, message.target, target_in(message) is not None)
            elif isinstance(message, Event):
                detector.on_daemon_alive(message.epoch, sent_ns)
                if not camera and message.worker not in ("", message.sender):
                    camera = camera_by_topic[topic] = message.sender
                    cameras.append(camera)
                detector.on_event(camera, time_ns, message)
            elif isinstance(message, Health):
                detector.on_daemon_alive(message.epoch, sent_ns)
                if topic.startswith("health/capture/"):
                    detector.on_capture_alive(camera, sent_ns)
    incidents = [
        each
        for each in detector.incidents
        if each.overlaps(since_ns, until_ns) and (only is None or each.camera in ("", only))
    ]
    for incident in incidents:
        if incident.kind in ("lost", "hidden") and incident.start_ns < since_ns + _UNSEEN_NS:
            incident.start_ns = _vanished_ns(recording, incident)
    incidents.sort(key=lambda each: each.start_ns)
    # A visit that overlaps the chosen time may be reported long before or after it.
    recorded = tuple(topic for name in traces if (topic := f"visit/{name}/") in topics)
    if recorded:
        for record, message, _ in recording.messages(Selection(recorded, max(0, since_ns - _LOOK_BACK_NS))):
            collector.add(sender_of(record.topic), message, clock_ns)
    visits = collector.overlapping(since_ns, until_ns)
    return Findings(incidents, detector.unlisted, traces, manifest, cameras, visits)


def _vanished_ns(recording: Recording, incident: Incident) -> int:
    """The first frame without the incident's target, which may lie before the chosen time."""
    vanished_ns, seen = incident.start_ns, False
    earlier = Selection(
        (f"track/{incident.camera}/",), max(0, vanished_ns - _UNSEEN_NS), vanished_ns + _UNSEEN_NS
    )
    for _, message, time_ns in recording.messages(earlier):
        if isinstance(message, Tracks) and time_ns <= incident.start_ns:
            if (target := target_in(message)) and target.id == incident.track:
                vanished_ns, seen = incident.start_ns, True
            elif seen:
                vanished_ns, seen = time_ns, False
    return vanished_ns
