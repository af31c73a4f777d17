"""Records a running daemon's bus to one file."""

import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from foveate.bus.client import ask
from foveate.bus.requests import Status
from foveate.calibration.store import readable_calibrations
from foveate.errors import FoveateError
from foveate.recording.bus_recorder import BusRecorder
from foveate.recording.settings import RecordingSettings
from foveate.recording.write_queue import FLUSH_S
from foveate.recording.writer import McapWriter
from foveate.tools.bus.listening import Deadline


def record(
    folder: Path,
    path: Path,
    mode: Literal["wb", "xb"],
    prefixes: tuple[str, ...],
    settings: RecordingSettings,
    deadline: Deadline,
) -> None:
    """Record until the deadline. Then print what was recorded, and what is missing from it."""
    with closing(BusRecorder(folder, settings, prefixes)) as recorder:
        config: dict[str, Any] = {}
        calibrated, no_config = {}, None
        try:
            status = ask(Status(), runtime_dir=folder)
            config = status["config"]
            calibrated = readable_calibrations(Path(status["state_dir"]), config["cameras"])
        except FoveateError as error:
            no_config = str(error)
        writer = None
        try:
            writer = McapWriter(path.open(mode))
            writer.write([recorder.manifest(config, calibrated)])
            writer.flush()
            flushed_at = time.monotonic()
            while deadline:
                time.sleep(max(0, min(recorder.poll_s, deadline.left_s)))
                writer.write(recorder.take())
                if time.monotonic() - flushed_at >= FLUSH_S:
                    flushed_at = time.monotonic()
                    writer.flush()
            writer.finish()
        except OSError as error:
            if writer:
                writer.abandon()
            kept = " What was recorded until now is in it." if writer and writer.messages else ""
            raise FoveateError(f"cannot write {path}: {error.strerror}.{kept}") from None
    print(f"Recorded {writer.messages} messages to {path} ({path.stat().st_size / 1e6:.1f} MB).", flush=True)
    if no_config:
        print(f"foveate: the file lacks the config, because {no_config}", file=sys.stderr)
    for cause, count in recorder.drops.items():
        print(f"foveate: {count} were missed ({cause}).", file=sys.stderr)
