"""One box's connection to the broker. paho's thread does all the waiting, and reconnects without end."""

import sys
import threading
from collections import Counter, deque
from contextlib import suppress
from typing import Any

import msgspec

from foveate import logins
from foveate.bus.messages import Event, Tracks
from foveate.bus.requests import Answer, ControlRequest, Follow
from foveate.errors import UsageError
from foveate.mqtt.client import create_client, refused, unreachable
from foveate.mqtt.health import BoxHealth
from foveate.mqtt.settings import MqttSettings

# isort: split
from paho.mqtt.client import MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

HEALTH_S = 5
MAX_COMMAND_BYTES = 4096
MAX_WAITING_COMMANDS = 16
MAX_WAITING_EVENTS = 1000

_KEEPALIVE_S = 10  # It also bounds what can queue up for a broker that has stopped reading.
_ONLINE_S = 6 * HEALTH_S  # `online` lapses, since a broker that was down when we died has no will to publish.
_LONGEST_RETRY_S = 8
_CLOSE_S = 1.0
_MAX_HEARD = 20_000
_LOGIN_REFUSALS = (134, 135)  # Bad user name or password, and Not authorized.


def _properties(packet: int, **values: int) -> Properties:
    properties = Properties(packet)  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(properties, name, value)
    return properties


class Bridge:
    def __init__(self, settings: MqttSettings) -> None:
        assert settings.address
        self.error: str | None = None
        """Why there is no connection, once that is known."""
        self.drops: Counter[str] = Counter()
        """For the caller to empty."""
        self.heard: deque[tuple[str, bytes]] = deque(maxlen=_MAX_HEARD)
        """The topics and payloads that came for `watch`, for the caller to take."""
        self.connections = 0
        """How many there have been."""
        self._watched: tuple[str, ...] = ()
        self._settings = settings
        self._broker = broker = settings.address
        self.root = f"{broker.prefix}/{settings.box_name}"
        self._closed = threading.Event()
        self._gate = logins.LoginGate(broker.host, broker.username, broker.password, f"mqtt {broker.port}")
        self._commands: deque[MQTTMessage] = deque(maxlen=MAX_WAITING_COMMANDS)
        self._track_due_ns: dict[str, int] = {}
        # With a fixed id the broker ends our last connection, and publishes its will, before this one begins.
        client = self._client = create_client(broker, self.root.replace("/", "-"))
        client.on_connect, client.on_disconnect = self._connected, self._disconnected
        client.on_connect_fail = self._failed
        client.on_message = self._received
        client.will_set(f"{self.root}/online", b"false", qos=1, retain=True)
        client.max_queued_messages_set(MAX_WAITING_EVENTS)
        client.reconnect_delay_set(1, _LONGEST_RETRY_S)
        limit = _properties(PacketTypes.CONNECT, MaximumPacketSize=MAX_COMMAND_BYTES)
        # No session is kept, so no command waits for us to come back.
        client.connect_async(broker.host, broker.port, _KEEPALIVE_S, clean_start=True, properties=limit)
        client.loop_start()

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def watch(self, *filters: str) -> None:
        """Have these topics put in `heard`, on this connection and each later one."""
        self._watched += filters
        self._subscribe(filters)

    def retain(self, topic: str, payload: bytes) -> None:
        """It is lost without a connection, so send it again on the next."""
        self._client.publish(topic, payload, retain=True)

    def send_health(self, health: BoxHealth) -> None:
        self._publish("health", health, retain=True)
        lapsing = _properties(PacketTypes.PUBLISH, MessageExpiryInterval=_ONLINE_S)
        self._publish("online", True, retain=True, properties=lapsing)

    def send_event(self, event: Event) -> None:
        """Events wait for a broker that is away."""
        if self._publish(f"event/{event.sender}", event, qos=1).rc == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE:
            self.drops["event"] += 1

    def send_tracks(self, tracks: Tracks) -> None:
        if self._settings.tracks_hz and tracks.ready_ns >= self._track_due_ns.get(tracks.sender, 0):
            self._track_due_ns[tracks.sender] = tracks.ready_ns + round(1e9 / self._settings.tracks_hz)
            if self._publish(f"track/{tracks.sender}", tracks).rc:
                self.drops["track"] += 1

    def next_command(self) -> Follow | ControlRequest | None:
        """Each command needs an `answer`, also one that raises UsageError here."""
        if not self._commands:
            return None
        message = self._commands.popleft()
        if message.retain:
            raise UsageError("a retained command is never carried out. Send it without the retain flag.")
        try:
            command: Follow | ControlRequest = msgspec.json.decode(
                message.payload, type=Follow | ControlRequest
            )
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise UsageError(f"the command is malformed: {error}") from None
        return command

    def answer(self, answer: Answer) -> None:
        self._publish("answer", answer)

    def close(self) -> None:
        self._closed.set()
        with suppress(RuntimeError, ValueError):  # There is no connection, or no room.
            self._publish("online", False, qos=1, retain=True).wait_for_publish(_CLOSE_S)
        self._client.disconnect()

    def _publish(self, subtopic: str, value: object, **options: Any) -> MQTTMessageInfo:
        return self._client.publish(f"{self.root}/{subtopic}", msgspec.json.encode(value), **options)

    def _subscribe(self, filters: tuple[str, ...]) -> None:
        for each in filters if self.connected else ():
            self._client.subscribe(each, options=SubscribeOptions(noLocal=True))

    def _received(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        if message.topic == f"{self.root}/command":
            self._commands.append(message)
        else:
            self.heard.append((message.topic, bytes(message.payload)))

    def _connected(self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        self.error = refused(self._broker, reason) if reason.is_failure else None
        if reason.value in _LOGIN_REFUSALS:
            self._gate.refused()
        elif not reason.is_failure:
            self._gate.accepted()
            self.connections += 1
            self._subscribe(self._watched)
        if self._settings.commands and not reason.is_failure:
            # Without retainAsPublished, the broker would clear the flag of a command that we get at once.
            options = SubscribeOptions(
                retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND
            )
            self._client.subscribe(f"{self.root}/command", options=options)

    def _failed(self, *_: Any) -> None:
        # paho calls this while it handles the error.
        self.error = unreachable(self._broker, sys.exception())

    def _disconnected(self, *_: Any) -> None:
        self.error = self.error or (
            f"the broker {self._broker} ended the connection. If it goes on so, check whether it wants "
            f"TLS, and that no other machine is called {self._settings.box_name}"
        )
        while self._gate.is_waiting() and not self._closed.wait(1):
            pass  # paho connects again when this returns.
