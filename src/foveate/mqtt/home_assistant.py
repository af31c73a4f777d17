"""Keeps what the broker retains for Home Assistant in step with the cameras.

The broker's own retained configs tell what an earlier run announced, so nothing about them is stored here.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from foveate.bus.status import DaemonStatus
from foveate.mqtt.bridge import Bridge
from foveate.mqtt.entities import Entities, Retained
from foveate.mqtt.last_pictures import LastPictures
from foveate.mqtt.settings import CameraFeatures


class _Availability(msgspec.Struct):
    topic: str


class _Announced(msgspec.Struct):
    state_topic: str = ""
    image_topic: str = ""
    availability: list[_Availability] = []


class HomeAssistant:
    def __init__(
        self, bridge: Bridge, prefix: str, cameras: Mapping[str, CameraFeatures], state_dir: Path
    ) -> None:
        """Without cameras, it only removes what was announced."""
        self._bridge, self._prefix, self._pictures = bridge, prefix, LastPictures(state_dir)
        self._sent: Retained = {}
        self._found: Retained = {}
        self._connection = 0
        self.configure(cameras)
        bridge.watch(self._entities.config_filter, f"{prefix}/status")

    def configure(self, cameras: Mapping[str, CameraFeatures]) -> None:
        self._entities = Entities(self._prefix, self._bridge.root, cameras)

    def poll(self) -> bool:
        """Returns whether an `update` is due."""
        due = False
        while self._bridge.heard:
            topic, payload = self._bridge.heard.popleft()
            if topic != f"{self._prefix}/status":
                self._found[topic], due = payload, True
            elif payload == b"online":  # Home Assistant's birth message.
                self._connection, due = 0, True
        for camera, picture in self._pictures.take().items():
            if camera in self._entities.cameras and self._entities.cameras[camera].pictures:
                self._send({self._entities.picture_topic(camera): picture})
        return due

    def update(self, status: DaemonStatus) -> None:
        entities = self._entities
        with_pictures = [camera for camera, features in entities.cameras.items() if features.pictures]
        retained = entities.states(status) | entities.configs
        wanted = {*retained, *map(entities.picture_topic, with_pictures)}
        announced = [*self._sent]
        while self._found:
            topic, config = self._found.popitem()
            announced += [topic, *self._state_topics(config)] if config else []
        for topic in dict.fromkeys(topic for topic in announced if topic not in wanted):
            self._bridge.retain(topic, b"")
            self._sent.pop(topic, None)
        if self._connection != self._bridge.connections:
            self._connection, self._sent = self._bridge.connections, {}
        self._send(retained)
        self._pictures.refresh(with_pictures)

    def _send(self, retained: Retained) -> None:
        for topic, payload in retained.items():
            if self._sent.get(topic) != payload:
                self._bridge.retain(topic, payload)
                self._sent[topic] = payload

    def _state_topics(self, config: bytes) -> list[str]:
        """Those of this box's cameras that a retained config names."""
        with suppress(ValueError, RecursionError):
            old = msgspec.json.decode(config, type=_Announced)
            topics = old.state_topic, old.image_topic, *(each.topic for each in old.availability)
            own = (topic for topic in topics if topic.startswith(self._entities.state_root))
            return [topic for topic in own if topic.isprintable() and not {"+", "#"} & set(topic)]
        return []
