"""A camera as a device of Home Assistant: the payloads of MQTT discovery, and its entities' states.

A zone's name appears only as an entity's `name`. Topics and ids have a digest of it, and no template is used.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

import foveate
from foveate.bus.requests import Pause, Resume
from foveate.bus.status import DaemonStatus
from foveate.mqtt.settings import CameraFeatures

Retained = dict[str, bytes]
"""Payloads by topic."""


class Entities:
    def __init__(self, prefix: str, root: str, cameras: Mapping[str, CameraFeatures]) -> None:
        """`prefix` is that of discovery, and `root` begins this box's own topics."""
        self.cameras = cameras
        self.state_root = f"{root}/camera/"
        self._root, self._prefix, self._node = root, prefix, _identifier(root)
        self._zone_levels = {zone: _identifier(zone) for each in cameras.values() for zone in each.zones}
        self.config_filter = f"{prefix}/+/{self._node}/+/config"
        self.configs: Retained = dict(pair for camera in cameras for pair in self._configs_of(camera))

    def picture_topic(self, camera: str) -> str:
        return f"{self.state_root}{camera}/picture"

    def states(self, status: DaemonStatus) -> Retained:
        states: Retained = {}
        for camera, features in self.cameras.items():
            visits = status["present"].get(camera, {})
            for zone, base in self._places(camera):
                count = sum(zone is None or zone in zones for zones in visits.values())
                states |= {f"{base}/occupancy": b"ON" if count else b"OFF", f"{base}/count": b"%d" % count}
            running = {
                row["kind"]
                for row in status["workers"]
                if camera in row["cameras"] and row["state"] == "running"
            }
            base = self.state_root + camera
            states[f"{base}/available"] = b"online" if {"capture", "tracking"} <= running else b"offline"
            if features.switch:
                activity = status["heads"].get(camera, {}).get("state", "offline")
                states[f"{base}/following"] = {"paused": b"OFF", "offline": b"None"}.get(activity, b"ON")
        return states

    def _places(self, camera: str) -> Iterator[tuple[str | None, str]]:
        """The whole picture and each zone, with what their topics begin with."""
        yield None, self.state_root + camera
        for zone in self.cameras[camera].zones:
            yield zone, f"{self.state_root}{camera}/zone/{self._zone_levels[zone]}"

    def _configs_of(self, camera: str) -> Iterator[tuple[str, bytes]]:
        features = self.cameras[camera]
        for zone, base in self._places(camera):
            place = (camera,) if zone is None else (camera, zone)
            yield self._config(
                "binary_sensor",
                (*place, "occupancy"),
                name="Occupancy" if zone is None else f"{zone} occupancy",
                state_topic=f"{base}/occupancy",
                device_class="occupancy",
            )
            yield self._config(
                "sensor",
                (*place, "count"),
                name="People" if zone is None else f"{zone} people",
                state_topic=f"{base}/count",
                state_class="measurement",
                icon="mdi:account-multiple",
            )
        if features.pictures:
            yield self._config(
                "image",
                (camera, "picture"),
                name="Last visit",
                image_topic=self.picture_topic(camera),
                content_type="image/jpeg",
            )
        if features.switch:
            yield self._config(
                "switch",
                (camera, "following"),
                name="Following",
                state_topic=f"{self.state_root}{camera}/following",
                state_on="ON",
                state_off="OFF",
                command_topic=f"{self._root}/command",
                payload_on=msgspec.json.encode(Resume(camera=camera)).decode(),
                payload_off=msgspec.json.encode(Pause(camera=camera)).decode(),
                icon="mdi:cctv",
            )

    def _config(self, component: str, path: tuple[str, ...], **fields: Any) -> tuple[str, bytes]:
        """`path` begins with the camera."""
        camera, entity = path[0], _identifier(*path)
        shared = {
            "unique_id": f"{self._node}_{entity}",
            "availability": [
                {
                    "topic": f"{self._root}/online",
                    "payload_available": "true",
                    "payload_not_available": "false",
                },
                {"topic": f"{self.state_root}{camera}/available"},
            ],
            "availability_mode": "all",
            "device": {
                "identifiers": [_identifier(self._root, camera)],
                "name": camera,
                "manufacturer": "Foveate",
                "model": f"Camera of {self._root}",
                "sw_version": foveate.__version__,
            },
            "origin": {"name": "Foveate", "sw_version": foveate.__version__},
        }
        return f"{self._prefix}/{component}/{self._node}/{entity}/config", msgspec.json.encode(
            fields | shared
        )


def _identifier(*names: str) -> str:
    """Only the characters that a discovery topic allows. The digest keeps apart names that read alike."""
    readable = re.sub("[^A-Za-z0-9]+", "_", " ".join(names))[:48].strip("_")
    return f"{readable}_{hashlib.sha256(msgspec.json.encode(names)).hexdigest()[:8]}"
