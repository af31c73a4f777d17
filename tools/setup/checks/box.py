"""What the box must offer, whatever the cameras: shared memory, folders, a model and a port."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from foveate import paths
from foveate.bus.broker import lock_folder
from foveate.bus.ring import SLOTS
from foveate.bus.segments import SHM
from foveate.config import Camera, Config
from foveate.errors import FoveateError
from foveate.tools.setup.checks.finding import Finding
from foveate.video.frame import Frame
from foveate.vision import detectors
from foveate.vision.detectors.model_files import missing_models
from foveate.vision.settings import TrackingSettings
from foveate.vision.trackers.meanshift.model_file import check_face_model

_FULL_HD_BYTES = 1920 * 1080 * 3 // 2


def ring_bytes(camera: Camera, frame: Frame | None) -> int:
    """A picture that was not seen is taken for 1080p. A crop with no `size` is as large as its source."""
    picture = sum(plane.nbytes for plane in frame.planes) if frame else _FULL_HD_BYTES
    head = camera.ptz_address
    size = camera.program.size_options.size
    crop = size.width * size.height * 2 if size else picture  # Enough for 4:2:2.
    return SLOTS * (picture + (crop if head and not head.driver.physical else 0))


def check_shared_memory(needed_bytes: int) -> Finding:
    if not os.access(SHM, os.W_OK):
        return Finding(
            "memory", "failed", f"{SHM} is missing or closed. Mount a tmpfs there, with mode 1777."
        )
    usage = shutil.disk_usage(SHM)
    facts = f"{SHM} has {usage.free / 1e6:,.0f} MB free"
    if needed_bytes < usage.free:
        needs = f", and the frames need {needed_bytes / 1e6:,.1f}" if needed_bytes else ""
        return Finding("memory", "ok", f"{facts}{needs}.")
    size_mb = (usage.used + 2 * needed_bytes >> 20) + 1
    return Finding(
        "memory",
        "failed",
        f"{facts}, but the frames need {needed_bytes / 1e6:,.1f}. Run `sudo mount -o remount,size={size_mb}M"
        f" {SHM}`, or give the container --shm-size={size_mb}m.",
    )


def check_model(config: Config) -> Finding:
    detection = config.detection
    tracking = [camera.tracking for camera in config.cameras.values()] or [TrackingSettings()]
    try:
        detectors.prepare(detection.detector)
        check_face_model(detection.face_model)
        if any(each.finds_bodies(detection) for each in tracking):
            detectors.body_detector_for(detection)
    except FoveateError as error:
        return Finding("model", "failed", str(error))
    missing = missing_models(detection, *tracking)
    return Finding("model", "warning" if missing else "ok", detectors.describe(detection, *tracking))


def check_runtime_folder() -> Iterator[Finding]:
    """Only call this while no daemon runs there."""
    try:
        os.close(lock_folder(paths.runtime_dir()))
    except FoveateError as error:
        yield Finding("folders", "failed", str(error))


def check_state_folder(config: Config, as_service: bool) -> Finding:
    """systemd makes the service's folder, and hands it over, at each start."""
    folder = paths.state_dir()
    there = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110 (no raising)
    if not as_service and not (there.is_dir() and os.access(there, os.W_OK | os.X_OK)):
        return Finding(
            "folders",
            "failed",
            f"this user cannot write to {there}, so no calibration or recording would be kept. Change its"
            " owner, or set FOVEATE_STATE_DIR.",
        )
    room_mb = (shutil.disk_usage(there).free + _bytes_in(folder / "recordings")) / 1e6
    if config.recording.enabled and room_mb < config.recording.max_mb:
        return Finding(
            "folders",
            "warning",
            f"{folder} has room for {room_mb:,.0f} MB, and the black box may grow to"
            f" {config.recording.max_mb:,.0f}. Free some space, or lower `recording.max_mb`.",
        )
    return Finding("folders", "ok", f"{folder} holds the state, and has room for {room_mb / 1000:,.1f} GB.")


def check_console(config: Config) -> Iterator[Finding]:
    """Unless a port is named, the console takes any that is free."""
    if config.console.enabled and (config.console.port or not config.console.address.is_loopback):
        from foveate.console.listener import listen

        try:
            listen(config.console).close()
        except FoveateError as error:
            yield Finding("console", "failed", str(error))


def _bytes_in(folder: Path) -> int:
    try:
        return sum(path.stat().st_size for path in folder.iterdir())
    except OSError:
        return 0
