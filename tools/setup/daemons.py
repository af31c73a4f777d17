"""Which cameras the running daemons hold, so that set-up can leave them alone."""

import os
from pathlib import Path
from typing import NamedTuple

from foveate import paths
from foveate.bus.client import NoDaemonError, ask
from foveate.bus.requests import Status
from foveate.bus.status import DaemonStatus, WorkerKind, WorkerStatus
from foveate.errors import FoveateError
from foveate.ptz.address import PtzAddress, parse_ptz
from foveate.urls import HIDDEN
from foveate.video.source import Source


class DaemonCamera(NamedTuple):
    """One camera of a running daemon."""

    runtime_dir: Path
    name: str
    source: str
    head: PtzAddress | None
    workers: dict[WorkerKind, WorkerStatus]
    """Their rows of the status, by kind."""


class Daemons:
    """The user's own daemon and the service, or the one that FOVEATE_RUNTIME_DIR names."""

    def __init__(self) -> None:
        self.statuses: list[DaemonStatus] = []
        self.unknown: str | None = None
        """Why a daemon that runs would not say what it holds. It may then hold anything."""
        self._held: list[DaemonCamera] = []
        service = [] if os.environ.get("FOVEATE_RUNTIME_DIR") else [paths.SERVICE_RUNTIME_DIR]
        for folder in dict.fromkeys([paths.runtime_dir(), *service]):
            try:
                status = ask(Status(), runtime_dir=folder)
            except NoDaemonError:
                continue
            except FoveateError as error:
                self.unknown = str(error)
                continue
            self.statuses.append(status)
            for camera in status["cameras"]:
                name, head = camera["name"], parse_ptz(camera["ptz"])
                self._held.append(DaemonCamera(folder, name, camera["source"], head, _workers(status, name)))

    def capturing(self, source: Source, name: str) -> DaemonCamera | None:
        """The status shows addresses redacted, so where the end is hidden the camera's name must fit too."""
        same = os.path.realpath if source.kind == "device" else str
        alike = (held for held in self._held if same(held.source) == same(str(source)))
        return next((held for held in alike if held.name == name or not held.source.endswith(HIDDEN)), None)

    def steering(self, head: PtzAddress) -> DaemonCamera | None:
        """The camera with this very head, or else one whose link a probe of it would get in the way of."""
        near = [held for held in self._held if held.head and _interfere(held.head, head)]
        return next((held for held in near if held.head and same_head(held.head, head)), None) or next(
            iter(near), None
        )


def same_head(first: PtzAddress, second: PtzAddress) -> bool:
    def identity(head: PtzAddress) -> tuple[object, ...]:
        device = head.device and os.path.realpath(head.device)
        return head.scheme, device, head.host, head.port, head.baud, head.unit

    return identity(first) == identity(second)


def _interfere(first: PtzAddress, second: PtzAddress) -> bool:
    """One camera may answer to several protocols, and cameras over UDP all reply to one local port."""
    return bool(first.host and first.host == second.host) or (
        first.link_key("first") == second.link_key("second")
    )


def _workers(status: DaemonStatus, camera: str) -> dict[WorkerKind, WorkerStatus]:
    return {row["kind"]: row for row in status["workers"] if camera in row["cameras"]}
