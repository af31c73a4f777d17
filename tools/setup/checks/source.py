"""Whether pictures come, and whether they will do for following."""

import select
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NamedTuple

from foveate import logins, paths
from foveate.config import Camera
from foveate.errors import FoveateError
from foveate.tools.picture_advice import as_setting, shape_advice, turn_advice
from foveate.tools.setup import devices, v4l2
from foveate.tools.setup.checks.finding import Finding
from foveate.tools.setup.daemons import DaemonCamera, Daemons
from foveate.video.convert import to_grey
from foveate.video.feed import Captured
from foveate.video.files.reader import VideoFile
from foveate.video.frame import Frame
from foveate.video.live.stream import LiveStream
from foveate.video.source import Source
from foveate.vision.detectors import detector_for
from foveate.vision.settings import DetectionSettings

WATCH_S = 1.0
# Longer than the stream's own deadlines, whose messages say more.
_FIRST_FRAME_S = 25.0
# Below this a walking person crosses too much of the picture between two frames.
_MIN_FPS = 10
# Tracking and detection need the rest.
_MAX_CORE_SHARE = 0.7
# The spread of brightness, out of 255, that noise alone gives a shrunken picture of nothing.
_BLANK_SPREAD = 1.5


class SourceCheck(NamedTuple):
    findings: list[Finding]
    frame: Frame | None = None
    held: bool = False
    """Whether a running daemon has its frames already."""


def check_source(name: str, camera: Camera, daemons: Daemons) -> SourceCheck:
    source = camera.source_address
    held = None if source.is_file else daemons.capturing(source, name)
    if held and (source.kind == "device" or _daemon_status_suffices(held)):
        return SourceCheck([_finding_from_daemon(source, held)], held=True)
    if daemons.unknown and not source.is_file:
        return SourceCheck(
            [Finding("source", "skipped", f"{source} was left alone: a daemon may be using it.")]
        )
    try:
        checked = _file(source, camera) if source.is_file else _live(source, camera)
    except FoveateError as error:
        hint = _device_hint(source) if source.kind == "device" else ""
        return SourceCheck([Finding("source", "failed", f"{str(error).rstrip('.')}.{hint}")])
    if checked.frame:
        checked.findings.extend(_picture_warnings(checked.frame, camera))
    return checked


def _picture_warnings(frame: Frame, camera: Camera) -> Iterator[Finding]:
    """Warns of a picture that seems to be squeezed or turned."""
    advice = list(shape_advice(frame, camera.video, as_setting))
    with suppress(FoveateError):  # A damaged model has a check of its own.
        advice += turn_advice([frame], camera.video, detector_for(DetectionSettings()), as_setting)
    yield from (Finding("source", "warning", each) for each in advice)


def _daemon_status_suffices(held: DaemonCamera) -> bool:
    if (row := held.workers.get("capture")) is None:
        return False
    if logins.ADVICE in (row["fault"] or ""):
        return held.runtime_dir != paths.runtime_dir()  # That daemon's count of failed logins is not ours.
    return row["state"] == "running"


def _finding_from_daemon(source: Source, held: DaemonCamera) -> Finding:
    row = held.workers.get("capture")
    if row and row["state"] == "running":
        rate = f", at {row['rate_hz']:.0f} frames a second" if row["rate_hz"] else ""
        rate += " while it idles" if rate and row.get("idle") else ""
        return Finding("source", "ok", f"{source}: the running daemon has its pictures{rate}.")
    if row and row["fault"]:
        return Finding("source", "failed", f"the running daemon says: {row['fault']}.")
    return Finding("source", "skipped", f"the running daemon is about to open {source}. Try again shortly.")


def _file(source: Source, camera: Camera) -> SourceCheck:
    with VideoFile(source.location, camera.video, threads=1) as video:
        frame, _ = next(iter(video))
    facts = f"{source}: a file of {frame.width}×{frame.height} at {video.fps:.3g} frames a second."
    return SourceCheck([Finding("source", "ok", facts)], frame)


def _live(source: Source, camera: Camera) -> SourceCheck:
    with closing(LiveStream(source, camera.video)) as stream:
        first = _next_frame(stream, source)
        began_s, began_cpu_s = time.monotonic(), time.process_time()
        last = _next_frame(stream, source)
        while last.t_ns - first.t_ns < WATCH_S * 1e9:
            last = _next_frame(stream, source)
        core_share = (time.process_time() - began_cpu_s) / (time.monotonic() - began_s)
    assert stream.decoding
    decoder, frame = stream.decoding.connection.decoder, last.frame
    fps = (last.number - first.number) / (last.t_ns - first.t_ns) * 1e9
    codec = {"rawvideo": "uncompressed", "h264": "H.264", "hevc": "H.265"}.get(
        decoder.name, decoder.name.upper()
    )
    facts = f"{source}: {frame.width}×{frame.height} {codec}, {fps:.0f} frames a second."
    warnings = _warnings(frame, fps, core_share, bool(decoder.has_b_frames), stream.drops["damaged"])
    return SourceCheck(
        [Finding("source", "ok", facts), *(Finding("source", "warning", w) for w in warnings)], frame
    )


def _next_frame(stream: LiveStream, source: Source) -> Captured:
    """Wait for a frame. Give up at the first fault, since cameras lock an account after failed logins."""
    deadline_s = time.monotonic() + _FIRST_FRAME_S
    faults = [f"no picture from {source} in {_FIRST_FRAME_S:.0f} s: check the camera and the network"]
    while time.monotonic() < deadline_s and not (faults[1:] and stream.state == "connecting"):
        select.select(stream.filenos, [], [], stream.sleep_s())
        if captured := stream.read():
            return captured
        faults[1:] = [reason for event, reason in stream.events if event == "fault"]
    raise FoveateError(faults[-1])


def _warnings(frame: Frame, fps: float, core_share: float, reordered: bool, damaged: int) -> Iterator[str]:
    if fps < _MIN_FPS:
        yield "so few frames make following sluggish. Set the camera, or `video.fps`, to 25 or more."
    if core_share > _MAX_CORE_SHARE:
        yield f"decoding takes {core_share:.0%} of a core. Use the camera's substream, or a lower size."
    if reordered:
        yield "the stream has B-frames, which delay every picture. Turn them off in the camera's settings."
    if damaged:
        yield f"{damaged} frames were damaged. Check the network or the cable, or lower the bit rate."
    if to_grey(frame, 64).std() < _BLANK_SPREAD:
        yield "the picture is blank. Check the lens cap and the light, and a grabber's `video.input`."


def _device_hint(source: Source) -> str:
    if holder := devices.holder(source.location):
        return f" {holder} has it open."
    try:
        device = v4l2.inspect(source.location)
    except FoveateError:
        device = None
    if device and (mode := device.best_mode()):
        return f' It offers format = "{mode.format}" at {mode.width}×{mode.height} and {mode.fps:g} fps.'
    others = [] if device else devices.video_paths()
    return f" This machine has {', '.join(others)}." if others else ""
