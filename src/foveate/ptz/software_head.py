"""A head whose movement we compute ourselves: the digital crop, and UVC cameras that only take positions."""

from collections import deque
from concurrent.futures import Future
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from foveate import paths
from foveate.atomic_write import replace_file
from foveate.background import BackgroundWriter
from foveate.ptz.command_queue import is_finite
from foveate.ptz.kinematics import HeadKinematics, HeadPose
from foveate.ptz.link import LinkError, Receipt, Report
from foveate.ptz.motion import Motion, UsePreset
from foveate.ptz.profile import HeadProfile

PRESETS = range(256)


class _PresetFile(Struct, frozen=True):
    version: Literal[1]
    presets: dict[int, HeadPose]


def presets_path(camera: str, scheme: str) -> Path:
    return paths.state_dir() / "presets" / f"{camera}.{scheme}.json"


class SoftwareHead:
    """Such a head has no memory of its own, so its presets are kept in a file, if it is given one."""

    def __init__(self, profile: HeadProfile, pose: HeadPose, path: Path | None = None) -> None:
        self.motors = HeadKinematics(profile, *pose)
        self._path, self._unreadable = path, ""
        self._writer = BackgroundWriter("presets")
        self._writes: deque[tuple[Future[None], int | None, dict[int, HeadPose]]] = deque()
        """Each unfinished write, with its ticket and the presets that it saves."""
        try:
            if path and path.exists():
                self.motors.presets = msgspec.json.decode(path.read_bytes(), type=_PresetFile).presets
        except (OSError, msgspec.DecodeError) as error:
            self._unreadable = (
                f"cannot read the presets in {path}: {error}. Fix or delete the file, and restart"
            )
        self._saved = dict(self.motors.presets)

    def reset(self, profile: HeadProfile, pose: HeadPose) -> None:
        """Start afresh, at rest."""
        presets, self.motors = self.motors.presets, HeadKinematics(profile, *pose)
        self.motors.presets = presets

    def execute(self, motion: Motion, t_ns: int) -> str:
        """Returns the reason if it cannot."""
        if not is_finite(motion):
            return f"{motion} is not a position"
        if isinstance(motion, UsePreset):
            if self._unreadable or motion.number not in PRESETS:
                return self._unreadable or f"presets run from 0 to {PRESETS[-1]}, not {motion.number}"
            if not motion.store and motion.number not in self.motors.presets:
                return f"no preset {motion.number} has been stored"
        self.motors.apply(motion, t_ns)
        return ""

    def save(self, ticket: int | None) -> None:
        """Begin to write the presets, after one was stored. `finished_saves` tells how it went."""
        presets = dict(self.motors.presets)
        self._writes.append((self._writer.submit(lambda: self._write(presets)), ticket, presets))

    def finished_saves(self, camera: str, now_ns: int) -> list[Report]:
        """The reports of writes that have ended. A preset that could not be written is forgotten."""
        reports: list[Report] = []
        while self._writes and self._writes[0][0].done():
            write, ticket, presets = self._writes.popleft()
            if error := str(write.exception() or ""):
                reports.append(LinkError(camera, now_ns, error, down=False))
            else:
                self._saved = presets
            if not self._writes:
                self.motors.presets = dict(self._saved)
            if ticket is not None:
                reports.append(Receipt(camera, now_ns, ticket, error))
        return reports

    def close(self) -> None:
        """Wait for the writes that are under way."""
        self._writer.close()

    def _write(self, presets: dict[int, HeadPose]) -> None:
        if self._path:
            replace_file(self._path, msgspec.json.encode(_PresetFile(1, presets)))
