"""What can be found wrong before any worker starts."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from foveate.atomic_write import ordinary_file
from foveate.config import Camera, Config
from foveate.config.validation import blaming
from foveate.daemon.sd_notify import under_systemd
from foveate.errors import UsageError
from foveate.ptz.connect import check_reachable
from foveate.video.source import check_source
from foveate.vision import detectors
from foveate.vision.detectors.model_files import FACE, person_model
from foveate.vision.detectors.yolox_model import prepared_export
from foveate.vision.detectors.yunet_model import prepared_model
from foveate.vision.trackers.meanshift.model_file import check_face_model

_FileVersion = tuple[Path, int, int, int]
_sound_models: set[_FileVersion] = set()


def preflight(config: Config) -> None:
    """Call before ZeroMQ has threads: it forks, so that the supervisor keeps none of the libraries used."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        _sound_models.update(pool.submit(_preflight, config).result())


def prepare(config: Config) -> None:
    """Do the one-time work that settings call for, and refuse those that no worker could run with."""
    if detectors.resolved(config.detection.detector) == "yunet":
        with blaming("`detection.detector`"):
            _check_model(FACE.path, prepared_model)
    if any(camera.tracking.finds_bodies(config.detection) for camera in config.cameras.values()):
        with blaming("`detection.person_model`"):
            if model := person_model(config.detection.person_model):
                _check_model(model, partial(prepared_export, model))
    with blaming("`detection.face_model`"):
        check_face_model(config.detection.face_model)
    for name, camera in config.cameras.items():
        if camera.video.ca_file and camera.source_address.is_encrypted:
            with blaming(f"`cameras.{name}.video.ca_file`"):
                _check_readable(camera.video.ca_file)
        if camera.program.ca_file:
            with blaming(f"`cameras.{name}.program.ca_file`"):
                _check_readable(camera.program.ca_file)
    if config.publish.listen and config.publish.secret_key_file:
        from foveate.bus.tcp_bridge import read_secret_key

        with blaming("`publish.secret_key_file`"):
            _check_readable(config.publish.secret_key_file)
            read_secret_key(config.publish.secret_key_file)
    for name, alert in config.alerts.items():
        if alert.ca_file:
            with blaming(f"`alerts.{name}.ca_file`"):
                _check_readable(alert.ca_file)
    if broker := config.mqtt.address:
        from foveate.mqtt.client import create_client

        with blaming("`mqtt.ca_file`" if broker.ca_file else "`mqtt.broker`"):
            if broker.ca_file:
                _check_readable(broker.ca_file)
            create_client(broker)


def _check_model(path: Path, check: Callable[[], object]) -> None:
    """Checking reads and hashes megabytes, so it is done once for each version of a file."""
    try:
        stat = path.stat()
    except (OSError, ValueError):
        check()  # It says what is wrong.
        return
    version = path, stat.st_ino, stat.st_size, stat.st_ctime_ns
    if version not in _sound_models:
        check()
        _sound_models.add(version)


def _check_readable(path: str) -> None:
    try:
        ordinary_file(Path(path)).open("rb").close()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}.") from None


def _preflight(config: Config) -> set[_FileVersion]:
    # Someone who starts one camera by hand wants to hear at once. Otherwise its workers keep trying.
    if len(config.cameras) == 1 and not under_systemd():
        _check(*config.cameras.values())
    prepare(config)
    return _sound_models


def _check(camera: Camera) -> None:
    source = camera.source_address
    check_source(source)
    if source.is_file:
        from foveate.video.files.reader import VideoFile

        VideoFile(source.location, threads=1).close()
    if head := camera.ptz_address:
        check_reachable(head)
