"""State that workers persist across their restarts, such as a pause and the next track id.

It is kept by kind of worker and camera, so it does not matter how cameras are grouped into workers. The file
in the runtime folder goes with a clean exit, but for visits that the disk has refused. Pauses are also kept
in the state folder, until they are ended.
"""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from foveate.atomic_write import ordinary_file, replace_file, replace_runtime_file
from foveate.bus.requests import Pause
from foveate.daemon.process_table import WorkerSpec
from foveate.daemon.threads import FileUpdater, Threads

log = logging.getLogger(__name__)

_CONTROL, _HOLD, _PAUSE = "control", "hold", msgspec.to_builtins(Pause())
_TRACKING, _UNSAVED_VISITS = "tracking", "unsaved_visits"

SavedState = dict[str, dict[str, Any]]
"""By camera, or "" for the box, and then by key."""
_T = TypeVar("_T")


class _StoredState(msgspec.Struct):
    version: Literal[2]
    by_kind: dict[str, SavedState]


class _StoredPauses(msgspec.Struct):
    version: Literal[1]
    cameras: list[str]


class WorkerStateStore:
    def __init__(self, threads: Threads, runtime_dir: Path, state_dir: Path | None) -> None:
        """Without `state_dir`, pauses end with a clean exit."""
        self._path = runtime_dir / "memos.msgpack"
        self._pauses_path = state_dir and state_dir / "paused.json"
        self._writer, self._pauses_writer = FileUpdater(threads, "memos"), FileUpdater(threads, "pauses")
        stored = _read(self._path, msgspec.msgpack.Decoder(_StoredState))
        pauses = self._pauses_path and _read(self._pauses_path, msgspec.json.Decoder(_StoredPauses))
        self._by_kind: defaultdict[str, SavedState] = defaultdict(dict, stored.by_kind if stored else {})
        self.memory_only: set[str] = set()
        """Keys that are never written to a file, such as the colours of the people who are followed."""
        self._paused = pauses.cameras if pauses else []
        for camera in self._paused:
            self._by_kind[_CONTROL].setdefault(camera, {})[_HOLD] = _PAUSE
        self._save_pauses()

    @property
    def saving(self) -> bool:
        return self._writer.busy or self._pauses_writer.busy

    def of(self, spec: WorkerSpec) -> SavedState:
        """The state of a worker's cameras. Change it in place, and `save` if it must outlast a crash."""
        saved_state = self._by_kind[spec.kind.name]
        return {camera: saved_state.setdefault(camera, {}) for camera in spec.cameras or ("",)}

    def save(self) -> None:
        lasting = {
            kind: {camera: self._lasting(values) for camera, values in saved_state.items()}
            for kind, saved_state in self._by_kind.items()
        }
        self._write(lasting)
        self._save_pauses()

    def poll(self, now: float) -> str | None:
        """Returns what is wrong, while a file cannot be written."""
        errors = self._writer.poll(now), self._pauses_writer.poll(now)
        return next((f"a pause would not outlast a restart: {error}" for error in errors if error), None)

    def clear(self) -> None:
        """For a clean exit."""
        waiting = {
            camera: {_UNSAVED_VISITS: values[_UNSAVED_VISITS]}
            for camera, values in self._by_kind[_TRACKING].items()
            if values.get(_UNSAVED_VISITS, {}).get("refused")
        }
        if waiting:
            log.warning("some visits could not be stored. They wait in %s for the next run", self._path)
            self._write({_TRACKING: waiting})
        else:
            self._writer.write(lambda: self._path.unlink(missing_ok=True))

    def _write(self, by_kind: dict[str, SavedState]) -> None:
        content = msgspec.msgpack.encode(_StoredState(2, by_kind))
        self._writer.write(lambda: replace_runtime_file(self._path, content))

    def _lasting(self, values: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if key not in self.memory_only}

    def _save_pauses(self) -> None:
        paused = sorted(
            name for name, saved_state in self._by_kind[_CONTROL].items() if saved_state.get(_HOLD) == _PAUSE
        )
        if (path := self._pauses_path) and paused != self._paused:
            self._paused, content = paused, msgspec.json.encode(_StoredPauses(1, paused)) + b"\n"
            self._pauses_writer.write(lambda: replace_file(path, content))


def _read(path: Path, decoder: "msgspec.json.Decoder[_T] | msgspec.msgpack.Decoder[_T]") -> _T | None:
    try:
        return decoder.decode(ordinary_file(path).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, RecursionError) as error:
        log.warning("cannot read %s, so a pause that it holds is forgotten: %s", path, error)
        return None
