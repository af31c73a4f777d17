"""The one table of processes: which workers a config needs, and what is expected of each."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from foveate.config import Config


class Kind(NamedTuple):
    name: str
    """Also its module in `foveate.workers`."""
    shares: Callable[[Config], dict[str, Config]]
    """One entry per process: what it serves, and the part of the config that it gets."""
    beat_s: float
    deadline_s: float
    """It counts as hung after this long without a beat."""
    niceness: int = 0
    """Work that can wait yields the processor to the path from frame to motor."""
    witness: bool = False
    """It starts first and leaves last, so as to see all that the others publish."""


class Plan(NamedTuple):
    """One process. A reload restarts it only if its plan has changed."""

    name: str
    kind: Kind
    config: Config


def _each_camera(config: Config) -> dict[str, Config]:
    return {name: Config(cameras={name: camera}) for name, camera in config.cameras.items()}


def _each_camera_with_detection(config: Config) -> dict[str, Config]:
    return {name: replace(share, detection=config.detection) for name, share in _each_camera(config).items()}


def _each_digital(config: Config) -> dict[str, Config]:
    shares = _each_camera(config)
    return {name: shares[name] for name, head in config.heads().items() if head.scheme == "digital"}


def _each_link(config: Config) -> dict[str, Config]:
    return {
        "+".join(names): Config(cameras={n: config.cameras[n] for n in names}) for names in config.links()
    }


def _whole(config: Config, wanted: object) -> dict[str, Config]:
    return {"": config} if wanted else {}


KINDS = (
    Kind("recorder", lambda c: _whole(c, c.recording.enabled), 0.5, deadline_s=2.5, niceness=5, witness=True),
    Kind(
        "relay",
        lambda c: _whole(Config(publish=c.publish), c.publish.listen),
        0.5,
        deadline_s=2.5,
        witness=True,
    ),
    Kind("control", _each_link, beat_s=0.1, deadline_s=0.4),
    Kind("tracking", _each_camera_with_detection, beat_s=0.1, deadline_s=0.4),
    Kind("capture", _each_camera, beat_s=0.1, deadline_s=0.4),
    Kind("reframe", _each_digital, beat_s=0.5, deadline_s=2.0, niceness=5),
    Kind("detection", lambda c: {"": Config(detection=c.detection)}, beat_s=0.5, deadline_s=2.0, niceness=5),
    Kind(
        "console",
        lambda c: _whole(Config(console=c.console), c.console.enabled),
        beat_s=1.0,
        deadline_s=2.5,
        niceness=10,
    ),
    Kind(
        "mqtt",
        lambda c: _whole(Config(mqtt=c.mqtt), c.mqtt.broker),
        0.5,
        deadline_s=2.5,
        niceness=5,
        witness=True,
    ),
)


def plans(config: Config) -> dict[str, Plan]:
    found = (
        Plan(f"{kind.name}/{served}" if served else kind.name, kind, share)
        for kind in KINDS
        for served, share in kind.shares(config).items()
    )
    return {plan.name: plan for plan in found}
