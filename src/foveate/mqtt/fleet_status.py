"""Every box of a site, from what the broker retains."""

import time
from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec

from foveate.errors import FoveateError
from foveate.mqtt.client import create_client, refused, unreachable
from foveate.mqtt.health import BoxHealth
from foveate.mqtt.settings import BrokerAddress

if TYPE_CHECKING:
    from paho.mqtt.client import MQTTMessage
    from paho.mqtt.reasoncodes import ReasonCode

_DEADLINE_S = 5.0
_QUIET_S = 0.25  # MQTT does not mark the last retained message.


def list_boxes(broker: BrokerAddress) -> list[dict[str, Any]]:
    """By name: `box`, `online`, and the fields of its last BoxHealth."""
    boxes = []
    for name, retained in sorted(_retained(broker).items()):
        health = BoxHealth(summary="it has sent no health that this Foveate can read")
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            health = msgspec.json.decode(retained.get("health", b""), type=BoxHealth)
        boxes.append({"box": name, "online": retained.get("online") == b"true"} | msgspec.to_builtins(health))
    return boxes


def _retained(broker: BrokerAddress) -> dict[str, dict[str, bytes]]:
    retained: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
    deadline = time.monotonic() + _DEADLINE_S
    quiet_at = None

    def check(*reasons: "ReasonCode") -> None:
        for reason in reasons:
            if reason.is_failure:
                raise FoveateError(f"{refused(broker, reason)}.")

    def connected(_client: Any, _data: Any, _flags: Any, reason: "ReasonCode", _more: Any) -> None:
        check(reason)
        client.subscribe([(f"{broker.prefix}/+/{leaf}", 0) for leaf in ("online", "health")])

    def subscribed(_client: Any, _data: Any, _id: int, reasons: "list[ReasonCode]", _more: Any) -> None:
        nonlocal quiet_at
        check(*reasons)
        quiet_at = time.monotonic() + _QUIET_S

    def on_message(_client: Any, _data: Any, message: "MQTTMessage") -> None:
        nonlocal quiet_at
        *_, box, leaf = message.topic.split("/")
        retained[box][leaf] = bytes(message.payload)
        if message.retain:
            quiet_at = time.monotonic() + _QUIET_S

    client = create_client(broker)
    client.on_connect, client.on_subscribe, client.on_message = connected, subscribed, on_message
    try:
        client.connect(broker.host, broker.port)
        while quiet_at is None or time.monotonic() < quiet_at:
            if client.loop(_QUIET_S / 5):
                raise ConnectionError("it ended the connection")
            if time.monotonic() > deadline:
                raise TimeoutError(f"no full answer in {_DEADLINE_S:g} s")
    except OSError as error:
        raise FoveateError(f"{unreachable(broker, error)}.") from None
    finally:
        client.disconnect()
    return retained
