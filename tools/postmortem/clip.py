"""A recording's pictures as an ordinary video, with the tracks drawn in."""

import statistics
from collections import deque
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from foveate.bus.messages import Tracks
from foveate.errors import FoveateError, UsageError
from foveate.geometry.box import Box
from foveate.recording.format import Picture, sender_of
from foveate.tools.offline.outputs import annotated
from foveate.tools.postmortem.source import Excerpt
from foveate.tools.postmortem.stills import MAX_TRACK_DELAY_NS, Still
from foveate.video.frame import Frame, Pixels
from foveate.video.output import VideoWriter

_LONGEST_PAUSE_S = 5.0  # A longer time without pictures is cut down to this.
_RATE_SAMPLE_PICTURES = 100


def write_clip(excerpt: Excerpt, path: Path) -> int:
    """Each picture is repeated until the next is due, so the video keeps real time. Returns their number."""
    recording, selection = excerpt
    topics = tuple(
        t for t in recording.contents.counts if t.startswith("picture/") and t.startswith(selection.prefixes)
    )
    if len(topics) > 1:
        raise UsageError(f"a video shows one camera. Choose it, as with --topic '*/{sender_of(topics[0])}'.")
    pictures = recording.records(selection._replace(prefixes=topics))
    times_s = [record.time_ns / 1e9 for record in islice(pictures, _RATE_SAMPLE_PICTURES)]
    if not times_s:
        raise FoveateError(
            "there are no pictures in that. `bus record --video` and `recording.video` keep them."
        )
    interval_s = statistics.median([b - a for a, b in pairwise(times_s)] or [1])
    fps = min(max(round(1 / max(interval_s, 1e-3)), 1), 60)
    count, written, due_s, last_ns, shown = 0, 0, 0.0, 0, None
    with VideoWriter(path, fps) as video:
        for still in _with_tracks(excerpt.only((*topics, f"track/{sender_of(topics[0])}/"))):
            if (image := _annotated_image(still)) is None:
                recording.garbled = True
                continue
            if shown is not None:
                due_s += min(max(still.time_ns - last_ns, 0) / 1e9, _LONGEST_PAUSE_S)
                while written < round(due_s * fps):
                    video.write(Frame.from_bgr(shown), written / fps)
                    written += 1
            count, last_ns, shown = count + 1, still.time_ns, image
        if shown is not None:
            video.write(Frame.from_bgr(shown), written / fps)
    return count


def _with_tracks(excerpt: Excerpt) -> Iterator[Still]:
    waiting: deque[Still] = deque()
    for record, message, _ in excerpt.recording.messages(excerpt.selection):
        if isinstance(message, Picture):
            waiting.append(Still(record.time_ns, message, None))
        elif isinstance(message, Tracks):
            waiting = deque(
                s._replace(tracks=message) if s.picture.frame == message.frame else s for s in waiting
            )
        while waiting and abs(record.time_ns - waiting[0].time_ns) > MAX_TRACK_DELAY_NS:
            yield waiting.popleft()
    yield from waiting


def _annotated_image(still: Still) -> Pixels | None:
    _, picture, tracks = still
    decoded = cv2.imdecode(np.frombuffer(picture.jpeg, np.uint8), cv2.IMREAD_COLOR) if picture.jpeg else None
    if decoded is None:
        return None
    image = np.asarray(decoded, np.uint8)
    if tracks is None:
        return image
    across, down = image.shape[1] / max(picture.width, 1), image.shape[0] / max(picture.height, 1)

    def in_image(box: Box) -> Box:
        return Box(box.x * across, box.y * down, box.w * across, box.h * down)

    scaled = [replace(t, box=in_image(t.box), body=t.body and in_image(t.body)) for t in tracks.tracks]
    return annotated(Frame.from_bgr(image), replace(tracks, tracks=scaled))
