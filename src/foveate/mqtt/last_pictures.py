"""The picture of each camera's latest visit, read on a thread so that a stalled disk holds nothing up."""

from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from foveate.background import BackgroundWriter
from foveate.clips.files import PICTURE_NAMES, pictures_folder


class LastPictures:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir, self._thread = state_dir, BackgroundWriter("pictures", close_s=0)
        self._job: Future[dict[str, bytes]] | None = None
        self._known: dict[str, tuple[int, bytes]] = {}
        """By camera, when its folder last changed, and the picture then."""

    def refresh(self, cameras: Iterable[str]) -> None:
        if self._job is None and (names := list(cameras)):
            self._job = self._thread.submit(lambda: {name: self._read(name) for name in names})

    def take(self) -> dict[str, bytes]:
        """What a `refresh` found, once: by camera the JPEG, which is empty where there is none."""
        if not (self._job and self._job.done()):
            return {}
        job, self._job = self._job, None
        return job.result()

    def _read(self, camera: str) -> bytes:
        folder = pictures_folder(self._state_dir, camera)
        with suppress(OSError):
            # A picture is replaced by a rename, and so each new, bettered or deleted one changes the folder.
            changed_ns = folder.stat().st_mtime_ns
            if camera not in self._known or self._known[camera][0] != changed_ns:
                newest = max(folder.glob(PICTURE_NAMES), key=lambda path: path.name, default=None)
                self._known[camera] = changed_ns, newest.read_bytes() if newest else b""
            return self._known[camera][1]
        return b""
