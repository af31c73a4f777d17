"""Home Assistant's MQTT discovery as its manual gives it, and a stand-in that keeps what it is told.

The options are from its pages binary_sensor.mqtt, sensor.mqtt, image.mqtt and switch.mqtt,
less the templates and others that we must never send. `origin` and the topic's form are from its source.
"""

import json
import re

import jsonschema

CONFIG_TOPIC = re.compile(r"homeassistant/(\w+)/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config")

_TEXT = {"type": "string", "minLength": 1}
_TOPIC = {"type": "string", "pattern": r"^[^+#\x00-\x1f]+$"}


def _table(required, **options):
    return {"type": "object", "properties": options, "required": required, "additionalProperties": False}


_SHARED = {
    "name": _TEXT,
    "unique_id": _TEXT,
    "icon": {"pattern": "^mdi:[a-z-]+$"},
    "availability": {
        "type": "array",
        "items": _table(["topic"], topic=_TOPIC, payload_available=_TEXT, payload_not_available=_TEXT),
    },
    "availability_mode": {"enum": ["all", "any", "latest"]},
    "device": _table(
        ["identifiers"],
        identifiers={"type": ["array", "string"], "items": _TEXT},
        **dict.fromkeys(("name", "manufacturer", "model", "sw_version"), _TEXT),
    ),
    "origin": _table(["name"], name=_TEXT, sw_version=_TEXT),
}
_OWN = {
    "binary_sensor": {"state_topic": _TOPIC, "device_class": {"enum": ["motion", "occupancy", "presence"]}},
    "sensor": {"state_topic": _TOPIC, "state_class": {"enum": ["measurement", "total", "total_increasing"]}},
    "image": {"image_topic": _TOPIC, "content_type": _TEXT},
    "switch": {"command_topic": _TOPIC, "state_topic": _TOPIC}
    | dict.fromkeys(("payload_on", "payload_off", "state_on", "state_off"), _TEXT),
}


def entities(retained):
    """The configs among payloads by topic, checked, by the names of device and entity."""
    found = {}
    for topic, payload in retained.items():
        if topic.endswith("/config"):
            own, config = _OWN[CONFIG_TOPIC.fullmatch(topic)[1]], json.loads(payload)
            schema = _table([next(iter(own)), "unique_id", "device"], **own, **_SHARED)
            jsonschema.Draft7Validator(schema).validate(config)
            assert config["unique_id"] not in {each["unique_id"] for each in found.values()}
            found[config["device"]["name"], config["name"]] = config
    return found


def shown(retained):
    """Each entity's state, or None while it is unavailable."""

    def state(config):
        available = all(
            retained.get(each["topic"]) == each.get("payload_available", "online").encode()
            for each in config["availability"]
        )
        return retained.get(config.get("state_topic") or config["image_topic"]) if available else None

    return {names: state(config) for names, config in entities(retained).items()}
