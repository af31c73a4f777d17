"""Live JPEG previews. Each is encoded once per size, and only if a watcher is ready for it."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib import import_module

from foveate.bus.async_client import AsyncClient
from foveate.bus.messages import FrameNotice, Pose, Tracks
from foveate.console.overlay import Overlay, PreviewImage, overlay_of
from foveate.geometry.pose_history import PoseHistory

WIDTHS = (320, 640, 960, 1280, 1920)
"""Watchers get the next of these widths, so that they can share pictures."""
CORE_SHARE = 0.3
"""The most of one core that encoding takes for all cameras together. Past it, frames are left out."""
FRAME_S = 1 / 40
"""Shows every frame of 30 a second, and every other of 50 or 60."""
UNTRACKED_NS = 500_000_000
"""When tracks have not come for this long, pictures go out without them."""
_KEPT_NOTICES = 8


@dataclass(eq=False)
class Watcher:
    width: int
    credit: int
    """How many more pictures it may be sent. One that has stalled runs out, and costs nothing."""
    pictures: asyncio.Queue[PreviewImage] = field(default_factory=asyncio.Queue)

    @property
    def ready(self) -> bool:
        return self.credit > 0 and self.pictures.empty()


class Previews:
    """A preview for each camera that is being watched, and none for the others."""

    def __init__(
        self, client: AsyncClient, record_work: Callable[[int], None], dropped: Callable[[str], None]
    ) -> None:
        self.client, self.record_work, self.dropped = client, record_work, dropped
        self.encoded: Counter[str] = Counter()
        self.encoder = ThreadPoolExecutor(1, "encoder")
        self.encoding_lock = asyncio.Lock()
        self._previews: dict[str, _Preview] = {}

    @property
    def watchers(self) -> int:
        return sum(len(preview.watchers) for preview in self._previews.values())

    @contextmanager
    def watching(self, camera: str, watcher: Watcher) -> Iterator[None]:
        preview = self._previews[camera] = self._previews.get(camera) or _Preview(self, camera)
        preview.watchers.add(watcher)
        try:
            yield
        finally:
            preview.watchers.remove(watcher)
            if not preview.watchers:
                self._previews.pop(camera).close()


class _Preview:
    def __init__(self, previews: Previews, camera: str) -> None:
        self.watchers: set[Watcher] = set()
        self._previews, self._camera = previews, camera
        self._notices: deque[FrameNotice] = deque(maxlen=_KEPT_NOTICES)
        self._poses = PoseHistory[Pose]()
        self._tracked_ns = time.monotonic_ns()
        self._newest: tuple[FrameNotice, Tracks | None]
        self._fresh = asyncio.Event()
        self._stack = stack = ExitStack()
        stack.enter_context(previews.client.listening(FrameNotice, camera, self._on_notice))
        stack.enter_context(previews.client.listening(Tracks, camera, self._on_tracks))
        stack.enter_context(previews.client.listening(Pose, camera, self._poses.add))
        stack.callback(asyncio.create_task(self._run()).cancel)

    def close(self) -> None:
        self._stack.close()

    def _on_notice(self, notice: FrameNotice) -> None:
        self._notices.append(notice)
        if notice.ready_ns > self._tracked_ns + UNTRACKED_NS:
            self._newest = notice, None
            self._fresh.set()

    def _on_tracks(self, tracks: Tracks) -> None:
        self._tracked_ns = time.monotonic_ns()
        for notice in self._notices:
            if notice.ready_ns == tracks.ready_ns:
                self._newest = notice, tracks
                self._fresh.set()

    async def _run(self) -> None:
        previews, loop = self._previews, asyncio.get_running_loop()
        # Loading takes longer than a frame stays in the ring, so it comes before the first is chosen.
        module = await loop.run_in_executor(previews.encoder, import_module, "foveate.console.pictures")
        encode = module.PreviewEncoder().encode
        while await self._fresh.wait():
            started_s = loop.time()
            async with previews.encoding_lock:
                self._fresh.clear()
                ready = {watcher: _width_for(watcher.width) for watcher in self.watchers if watcher.ready}
                if not ready:
                    continue
                notice, tracks = self._newest
                images, spent_s = await loop.run_in_executor(
                    previews.encoder, encode, notice, self._overlay(notice, tracks), set(ready.values())
                )
                if images:
                    previews.encoded[self._camera] += 1
                    previews.record_work(time.monotonic_ns() - notice.ready_ns)
                    for watcher, width in ready.items():
                        watcher.credit -= 1
                        watcher.pictures.put_nowait(images[width])
                else:
                    previews.dropped("torn")
                await asyncio.sleep(spent_s * (1 / CORE_SHARE - 1))
            await asyncio.sleep(started_s + FRAME_S - loop.time())

    def _overlay(self, notice: FrameNotice, tracks: Tracks | None) -> Overlay:
        pose = self._poses.at(self._poses.exposure_ns(notice.t_ns))
        if tracks:
            return overlay_of(tracks, pose, self._previews.client.config["cameras"].get(self._camera, {}))
        return Overlay(width=notice.width, height=notice.height, frame=notice.frame, pose=pose)


def _width_for(wanted: int) -> int:
    return next((width for width in WIDTHS if width >= wanted), WIDTHS[-1])
