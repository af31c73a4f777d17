"""Writes the clips of one camera's visits from its packet buffer. All of it runs on a writer's thread."""

import errno
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import av

from foveate.clips.files import CLIP_NAMES, make_folder, part_path, parts_in
from foveate.clips.mp4 import Mp4File
from foveate.clips.retention import CLIPS_RESERVE, Retention
from foveate.clips.settings import ClipSettings
from foveate.video.packet_buffer import CodedPacket, PacketBuffer

MAX_OPEN = 4
"""However many people come, the disk takes no more than this many times the camera's bit rate."""
MAX_CAP_SHARE = 1 / (MAX_OPEN + 1)
"""One clip ends at this share of `max_mb`, so that a long stay cannot push all the others out."""
SHARE_NS = 10_000_000_000
"""Visits that begin within this time of each other share one file."""
_RETRY_NS = 2_000_000_000
_IN_USE_S = 5.0
_NO_KEYFRAME = "the camera sent no keyframe during a visit: set it to send one every few seconds"


@dataclass(eq=False)
class _OpenClip:
    """A stretch of video, and the visits under whose ids it is stored as hard links."""

    from_ns: int
    next_packet: int
    until_ns: dict[str, int] = field(default_factory=dict)
    """By visit."""
    file: Mp4File | None = None
    paths: list[Path] = field(default_factory=list)
    """The names of `file`."""
    size: int = 0
    """The bytes stored, in all parts."""
    stored_ns: int | None = None
    """All that had arrived by then is on the disk."""
    retry_ns: int = 0


class ClipWriter:
    def __init__(self, folder: Path, packets: PacketBuffer, settings: ClipSettings) -> None:
        self.settings = settings
        self.lost_packets = 0
        """Those that were due in a clip and are in none. It only counts up."""
        self.error: str | None = None
        """Why clips are being lost, until a write works again."""
        self._folder, self._packets = folder, packets
        self._retention = Retention(folder, CLIP_NAMES, CLIPS_RESERVE, in_use_s=_IN_USE_S)
        self._clips: list[_OpenClip] = []

    @property
    def busy(self) -> bool:
        return bool(self._clips)

    def record(self, visit: str, from_ns: int, until_ns: int) -> None:
        """Record between these times of arrival."""
        for clip in self._clips:
            if 0 <= from_ns - clip.from_ns <= SHARE_NS:
                clip.until_ns[visit] = until_ns
                try:
                    self._link(clip, visit)
                except OSError:  # The file is gone, or the file system has no hard links.
                    del clip.until_ns[visit]
                else:
                    return
        clip = _OpenClip(from_ns, self._packets.keyframe_before(from_ns), {visit: until_ns})
        if len(self._clips) == MAX_OPEN:
            oldest = self._clips.pop(0)
            self._catch_up(oldest, from_ns)
            self._close(oldest)
            clip.until_ns |= oldest.until_ns  # They go on in the new file, as their next part.
        self._clips.append(clip)

    def end(self, visit: str, until_ns: int) -> None:
        for clip in self._clips:
            if visit in clip.until_ns:
                clip.until_ns[visit] = min(until_ns, clip.until_ns[visit])

    def write(self, now_ns: int) -> None:
        """Write the packets that have come, finish the clips whose time is up, and apply the caps."""
        for clip in list(self._clips):
            self._catch_up(clip, now_ns)
            until_ns = {visit: t_ns for visit, t_ns in clip.until_ns.items() if t_ns >= now_ns}
            if until_ns and clip.size < MAX_CAP_SHARE * self.settings.max_mb * 1e6:
                clip.until_ns = until_ns
                continue
            if not (clip.file or clip.size or clip.retry_ns):
                self.error = _NO_KEYFRAME
            self._close(clip)
            self._clips.remove(clip)
        try:
            self._retention.enforce(self.settings)
        except OSError as error:
            self._fail(error)

    def close(self, now_ns: int) -> None:
        while self._clips:
            self._catch_up(clip := self._clips.pop(), now_ns)
            self._close(clip)

    def _catch_up(self, clip: _OpenClip, now_ns: int) -> None:
        if now_ns < clip.retry_ns:
            return
        packets, until_ns = self._packets.read(clip.next_packet), max(clip.until_ns.values())
        try:
            for packet in packets:
                # A stream's shape is known from its first decoded picture, which may be about to come.
                pending = not packet.stream.width and packet.stream is packets[-1].stream
                if pending or packet.arrival_ns > until_ns:
                    break
                self.lost_packets += packet.number - clip.next_packet
                clip.next_packet = packet.number + 1
                self._write(clip, packet)
        except (OSError, av.FFmpegError) as error:
            self._close(clip)
            self._fail(error)
            clip.retry_ns = now_ns + _RETRY_NS
            clip.next_packet = self._packets.keyframe_before(clip.stored_ns or clip.from_ns)

    def _write(self, clip: _OpenClip, packet: CodedPacket) -> None:
        if not packet.stream.width or not (clip.file or packet.key):
            self.lost_packets += 1
            return
        if clip.file and not clip.file.takes(packet):
            self._close(clip)
        file = clip.file or self._open(clip, packet)
        stored = file.size
        file.write(packet)
        if file.size > stored:
            clip.size, clip.stored_ns = clip.size + file.size - stored, packet.arrival_ns
            self._retention.wrote(file.size - stored)
            self.error = None

    def _open(self, clip: _OpenClip, first: CodedPacket) -> Mp4File:
        make_folder(self._folder)
        self._retention.enforce(self.settings)
        visit, *others = clip.until_ns
        clip.paths = [self._next_part(visit)]
        file = clip.file = Mp4File(clip.paths[0], first)
        for other in others:
            self._link(clip, other)
        return file

    def _link(self, clip: _OpenClip, visit: str) -> None:
        if clip.file:
            (path := self._next_part(visit)).hardlink_to(clip.paths[0])
            clip.paths.append(path)

    def _next_part(self, visit: str) -> Path:
        path = part_path(self._folder, visit, len(parts_in(self._folder, visit)) + 1)
        path.unlink(missing_ok=True)  # A kill may have left it empty.
        return path

    def _close(self, clip: _OpenClip) -> None:
        file, clip.file = clip.file, None
        if file is None:
            return
        try:
            file.close()
        except (OSError, av.FFmpegError) as error:
            self._fail(error)
        for path in () if file.playable else clip.paths:
            with suppress(OSError):
                path.unlink()

    def _fail(self, error: OSError | av.FFmpegError) -> None:
        self.error = f"cannot write in {self._folder}: {error.strerror}"
        self._retention.failed(no_space=error.errno in (errno.ENOSPC, errno.EDQUOT))
