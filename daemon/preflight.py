"""What can be found wrong before any worker starts."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from foveate.config import Camera, Config
from foveate.daemon.service import under_systemd
from foveate.ptz.drivers import check_reachable
from foveate.video.source import check_source


def preflight(config: Config) -> None:
    """Call before ZeroMQ has threads: it forks, so that the supervisor keeps none of the libraries used."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        child.submit(_preflight, config).result()


def prepare(config: Config) -> None:
    """Do the one-time work that settings call for, and refuse those that no worker could run with."""
    config.detection.prepare()
    if broker := config.mqtt.address:
        from foveate.site.client import create_client

        create_client(broker)


def _preflight(config: Config) -> None:
    # Someone who starts one camera by hand wants to hear at once. Otherwise its workers keep trying.
    if len(config.cameras) == 1 and not under_systemd():
        _check(*config.cameras.values())
    prepare(config)


def _check(camera: Camera) -> None:
    source = camera.source_address
    check_source(source)
    if source.is_file:
        from foveate.video.files import VideoFile

        VideoFile(source.location, threads=1).close()
    if head := camera.ptz_address:
        check_reachable(head)
