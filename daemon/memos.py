"""What workers ask to keep across a crash, such as a pause and the next track id.

The file lies in the runtime folder and goes with a clean exit, so only a crashed daemon's successor finds it.
"""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec

from foveate.daemon.table import Plan
from foveate.errors import FoveateError
from foveate.storage import replace_file

log = logging.getLogger(__name__)


class Memos:
    def __init__(self, runtime_dir: Path) -> None:
        self._path = runtime_dir / "memos.msgpack"
        self._by_worker: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        try:
            self._by_worker.update(
                msgspec.msgpack.decode(self._path.read_bytes(), type=dict[str, dict[str, Any]])
            )
        except FileNotFoundError:
            pass
        except (OSError, msgspec.DecodeError) as error:
            log.warning(
                "cannot read %s, so a pause from before the crash is forgotten: %s", self._path, error
            )

    def of(self, plan: Plan) -> dict[str, dict[str, Any]]:
        """The memos of each of a worker's cameras, or under "" those of the box. They stay up to date."""
        return {camera: self._by_worker[f"{plan.kind.name}/{camera}"] for camera in plan.cameras or ("",)}

    def save(self) -> None:
        try:
            replace_file(self._path, msgspec.msgpack.encode(dict(self._by_worker)), 0o600)
        except FoveateError as error:
            log.warning("%s", error)

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)
