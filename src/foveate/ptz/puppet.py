"""A head whose motors are ours to compute: the digital crop, and UVC cameras that only take positions."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from foveate import places
from foveate.errors import FoveateError
from foveate.ptz.mechanics import HeadPose, Mechanics
from foveate.ptz.motion import Motion, Preset
from foveate.ptz.orders import is_finite
from foveate.ptz.profile import HeadProfile
from foveate.storage import replace_file

PRESETS = range(256)


class _Stored(Struct, frozen=True):
    version: Literal[1]
    presets: dict[int, HeadPose]


def presets_path(camera: str, scheme: str) -> Path:
    return places.state_dir() / "presets" / f"{camera}.{scheme}.json"


class Puppet:
    """Such a head has no memory of its own, so its presets are kept in a file, if it is given one."""

    def __init__(self, profile: HeadProfile, pose: HeadPose, path: Path | None = None) -> None:
        self.motors = Mechanics(profile, *pose)
        self._path, self._unreadable = path, ""
        self._writer = ThreadPoolExecutor(1, "presets")
        self._writing: Future[None] | None = None
        try:
            if path and path.exists():
                self.motors.presets = msgspec.json.decode(path.read_bytes(), type=_Stored).presets
        except (OSError, msgspec.DecodeError) as error:
            self._unreadable = (
                f"cannot read the presets in {path}: {error}. Mend or delete the file, and restart"
            )

    def place(self, profile: HeadProfile, pose: HeadPose) -> None:
        """Start afresh, at rest."""
        presets, self.motors = self.motors.presets, Mechanics(profile, *pose)
        self.motors.presets = presets

    def obey(self, motion: Motion, t_ns: int) -> str:
        """Returns the reason if it cannot."""
        if not is_finite(motion):
            return f"{motion} is not a position"
        if isinstance(motion, Preset):
            if self._unreadable or motion.number not in PRESETS:
                return self._unreadable or f"presets run from 0 to {PRESETS[-1]}, not {motion.number}"
            if not motion.store and motion.number not in self.motors.presets:
                return f"no preset {motion.number} has been stored"
        self.motors.apply(motion, t_ns)
        if isinstance(motion, Preset) and motion.store and self._path:
            content = msgspec.json.encode(_Stored(1, self.motors.presets))
            self._writing = self._writer.submit(replace_file, self._path, content)
        return ""

    def complaint(self) -> str:
        """Why the presets could not be written, once."""
        if self._writing and self._writing.done():
            error, self._writing = self._writing.exception(), None
            return str(error) if isinstance(error, FoveateError) else ""
        return ""
