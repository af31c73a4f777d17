"""Recordings that are made up."""

from collections import Counter

from foveate.bus.codec import KIND_OF, pack
from foveate.bus.messages import Event, FrameNotice, Health, Pose, Track, Tracks
from foveate.geometry.box import Box
from foveate.recording.format import Manifest, Picture, Record
from foveate.recording.writer import McapWriter

START_NS = 1_780_000_000 * 10**9  # 2026-05-28 20:26:40 UTC
MANIFEST = Manifest(boot="boot", epoch=1, clock_ns=START_NS)
MIDDLE = Box(300, 150, 40, 50)


def at(seconds):
    return START_NS + round(seconds * 1e9)


class Script:
    """Stamps messages as a publisher would. Times are seconds from START_NS."""

    def __init__(self, camera="main"):
        self.camera, self.records, self.epoch = camera, [], 1
        self._sent = Counter()

    def add(self, seconds, message, sender=None):
        kind = "picture" if isinstance(message, Picture) else KIND_OF[type(message)]
        message.sender = sender or self.camera
        topic = f"{kind}/{message.sender}/"
        message.seq, message.epoch, message.wall_ns = self._sent[topic], self.epoch, at(seconds)
        message.t_ns = message.t_ns or round(seconds * 1e9)
        self._sent[topic] += 1
        self.records.append(Record(topic, at(seconds), message.seq, pack(message)))
        return self

    def restart(self):
        self.epoch += 1
        self._sent.clear()

    def event(self, seconds, event, reason="because", worker="tracking", track=None, sender=None):
        worker = worker if sender else f"{worker}/{self.camera}"
        return self.add(seconds, Event(event=event, reason=reason, worker=worker, track=track), sender)

    def film(self, start, end, box=MIDDLE, target=1, others=(), fps=10):
        """Frames, tracks, poses and capture's health. Without a box, the target is unseen."""
        for frame in range(round(start * fps), round(end * fps)):
            seconds, size = frame / fps, {"frame": frame, "width": 640, "height": 360}
            size["ready_ns"] = round(seconds * 1e9) - 2_000_000
            tracks = [Track(target, "tracked", box, 0.9, seconds, 2.0, rho=0.8, iterations=3)] if box else []
            self.add(seconds, FrameNotice(ring="ring", generation=1, ticket=frame + 1, **size))
            self.add(seconds, Tracks(target=target, tracks=[*tracks, *others], **size))
            self.add(seconds, Pose(pan=seconds, tilt=2.0, zoom=1.0, mode="pursuit"))
        return self.idle(start, end)

    def idle(self, start, end):
        for seconds in range(round(start), round(end)):
            health = Health(state="running", rate_hz=10, drops={}, latency_ms=1, cpu=0, memory_mb=1)
            self.add(seconds, health, f"capture/{self.camera}")
        return self

    def save(self, path):
        return save(path, sorted(self.records, key=lambda record: record.time_ns))


def save(path, records, manifest=MANIFEST, per_chunk=200):
    writer = McapWriter(path.open("wb"))
    writer.write([manifest])
    for start in range(0, len(records), per_chunk):
        writer.write(records[start : start + per_chunk])
        writer.flush()
    writer.finish()
    return path
