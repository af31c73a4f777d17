"""The MQTT bridge: it publishes events, tracks, health and Home Assistant's entities, and relays commands."""

import math
import time
from contextlib import closing, suppress

from foveate import paths
from foveate.bus.client import RequestClient, ask
from foveate.bus.messages import Event, Tracks, Visit
from foveate.bus.requests import Answer, Status
from foveate.errors import FoveateError
from foveate.mqtt.bridge import HEALTH_S, MAX_WAITING_COMMANDS, Bridge
from foveate.mqtt.health import box_health
from foveate.mqtt.home_assistant import HomeAssistant
from foveate.workers.runtime import Worker
from foveate.workers.settings import MqttConfig
from foveate.workers.supervisor_link import Reconfigured

_TICK_S = 0.05  # The longest that a command waits.
_ASK_S = 1.0
_HEALTH_SOON_S = 0.5  # After an event or a new connection, health follows this soon.
_STEADY_S = 5.0  # A connection that lasts this long ends a fault, so that a flapping one is reported once.


def main(worker: Worker[MqttConfig]) -> None:
    worker.subscribe("event")
    worker.subscribe("track")
    latest: dict[str, Tracks] = {}
    health_at, down_at, reported = 0.0, -math.inf, None
    with (
        closing(Bridge(worker.config.mqtt)) as bridge,
        closing(RequestClient(worker.runtime_dir)) as daemon,
    ):
        assistant = _home_assistant(worker, bridge)
        while worker.running:
            messages, now = worker.wait(_TICK_S), time.monotonic()
            news = assistant is not None and assistant.poll()
            for message in messages:
                if isinstance(message, Tracks):
                    latest[message.sender] = message
                    bridge.send_tracks(message)
                elif isinstance(message, Event):
                    bridge.send_event(message)
                elif isinstance(message, Reconfigured) and assistant:
                    assistant.configure(worker.config.cameras)
            if news or any(isinstance(message, Event | Visit | Reconfigured) for message in messages):
                health_at = min(health_at, now + _HEALTH_SOON_S)
            _relay_commands(worker, bridge, daemon)
            worker.set_state("running" if bridge.connected else "connecting")
            if not bridge.connected:
                health_at, down_at = now + _HEALTH_SOON_S, now
                if (error := bridge.error) and error != reported:
                    worker.publish(worker.name, Event(event="fault", reason=(reported := error)))
            elif reported and now - down_at > _STEADY_S:
                worker.publish(worker.name, Event(event="recovered", reason="the broker is back"))
                reported = None
            elif now >= health_at:
                health_at = now + HEALTH_S
                _send_health(worker, bridge, latest, assistant)
            while bridge.drops:
                worker.dropped(*bridge.drops.popitem())


def _home_assistant(worker: Worker[MqttConfig], bridge: Bridge) -> HomeAssistant | None:
    """After a reload that turned discovery off, it has no cameras, and so removes them all."""
    settings = worker.config.mqtt
    if settings.home_assistant:
        worker.subscribe("visit")
        worker.persist("discovery_prefix", settings.discovery_prefix)
    prefix = worker.restore("discovery_prefix")
    return HomeAssistant(bridge, prefix, worker.config.cameras, paths.state_dir()) if prefix else None


def _send_health(
    worker: Worker[MqttConfig], bridge: Bridge, latest: dict[str, Tracks], assistant: HomeAssistant | None
) -> None:
    recent = {name: m for name, m in latest.items() if time.monotonic_ns() - m.ready_ns < HEALTH_S * 1e9}
    with suppress(FoveateError):  # While the supervisor does not answer, `online` lapses.
        status = ask(Status(), timeout_s=_ASK_S)
        if assistant:  # First, or `online` would show the states that the last run left.
            assistant.update(status)
        bridge.send_health(box_health(status, recent, time.time_ns()))
        worker.record_work()


def _relay_commands(worker: Worker[MqttConfig], bridge: Bridge, daemon: RequestClient) -> None:
    for _ in range(MAX_WAITING_COMMANDS):
        try:
            if command := bridge.next_command():
                daemon.send(command)
        except FoveateError as error:
            daemon.add_answer(Answer.refusing(error))
    for answer in daemon.answers():
        bridge.answer(answer)
        worker.record_work()
