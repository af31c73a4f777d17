"""The alerts worker: it turns visits into alerts, and posts them. Threads wait for receivers and the disk."""

import time
from contextlib import suppress
from functools import partial
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from foveate import paths
from foveate.alerts import links, webhook
from foveate.alerts.alert import Alert, body_of
from foveate.alerts.catch_up import CatchUp
from foveate.alerts.ledger import LedgerFile, WebhookLedger
from foveate.alerts.outbox import Outbox
from foveate.alerts.rule import AlertRule, why_silent
from foveate.alerts.sightings import Sightings, VisitSighting, seconds_of
from foveate.bus.client import ask
from foveate.bus.messages import AlertCause, Cause, Event, Visit
from foveate.bus.requests import Status
from foveate.errors import FoveateError
from foveate.workers.runtime import Worker
from foveate.workers.settings import AlertsConfig
from foveate.workers.supervisor_link import Reconfigured

_BUSY_TICK_S, _IDLE_TICK_S = 0.05, 0.5
_ASK_S = 1.0
_CONSOLE_S = 15.0
"""After a start, alerts wait this long for the console, without whose address they have no links."""
_CLIP_TAIL_S = 1.0
_FRESH_S = 10.0
"""A visit older than this has its files, if it ever will."""


class _Webhook(NamedTuple):
    rule: AlertRule
    outbox: Outbox


def main(worker: Worker[AlertsConfig]) -> None:
    worker.subscribe("visit")
    worker.subscribe("event")
    dispatcher = _Dispatcher(worker)
    worker.set_state("running")
    while worker.running:
        dispatcher.tick()
    dispatcher.close()


class _Dispatcher:
    def __init__(self, worker: Worker[AlertsConfig]) -> None:
        self._worker, self._file = worker, LedgerFile(paths.state_dir())
        self._started_s, self._asked_s = time.monotonic(), -inf
        self._catch_up = CatchUp(self._file.ledger, paths.state_dir(), _wall_ms(), self._started_s)
        self._sightings = Sightings(worker.config.zones)
        self._webhooks: dict[str, _Webhook] = {}
        self._faults: dict[Cause, str] = {}
        self._console: str | None = None
        self._changed = False
        self._configure()

    def tick(self) -> None:
        busy = any(each.waiting for each in self._file.ledger.webhooks.values())
        for item in self._worker.wait(_BUSY_TICK_S if busy else _IDLE_TICK_S):
            self._handle(item)
        now_s = time.monotonic()
        recalled = map(self._sightings.recall, self._catch_up.poll(now_s))
        for sighting in [*filter(None, recalled), *self._sightings.present()]:
            self._consider(sighting)
        for name, (rule, outbox) in self._webhooks.items():
            for alert in rule.release(now_s):
                outbox.add(alert)
            if (due := outbox.next_alert(now_s)) and not self._awaits_console(due, now_s):
                outbox.send(due, partial(_deliver, self._worker.config, name, due, self._console))
            self._worker.record_work(count=outbox.counts.pop("delivered", 0))
            while outbox.counts:
                self._worker.dropped(*outbox.counts.popitem())
            self._set_fault(AlertCause(f"alert {name}"), outbox.error and f"alert {name}: {outbox.error}")
            self._changed |= rule.changed or outbox.changed
            rule.changed = outbox.changed = False
        error, self._changed = self._file.poll(self._changed, now_s), False
        self._set_fault("alerts", error and f"alerts would not outlast a restart: {error}")

    def close(self) -> None:
        for item in self._worker.wait(0):
            self._handle(item)
        for _, outbox in self._webhooks.values():
            outbox.next_alert(time.monotonic())
        self._catch_up.close()
        self._file.close()

    def _handle(self, item: object) -> None:
        if isinstance(item, Reconfigured):
            self._configure()
        elif sighting := self._sightings.update(item):
            self._consider(sighting)
        if isinstance(item, Visit | Reconfigured):
            self._catch_up.advance(_wall_ms())
            self._changed = True

    def _configure(self) -> None:
        config, ledgers = self._worker.config, self._file.ledger.webhooks
        self._sightings.zones, self._changed = config.zones, True
        for name in ledgers.keys() - config.alerts.keys():
            self._worker.dropped("removed", len(ledgers.pop(name).waiting))
            if name in self._webhooks:
                self._webhooks.pop(name).outbox.close()
            for cause in f"alert {name}", f"alert {name} zones":
                self._set_fault(AlertCause(cause), None)
        for name, settings in config.alerts.items():
            if name not in self._webhooks:
                ledger = ledgers.setdefault(name, WebhookLedger())
                self._webhooks[name] = _Webhook(
                    AlertRule(name, settings, ledger), Outbox(name, ledger.waiting)
                )
            rule, outbox = self._webhooks[name]
            rule.settings = settings
            outbox.retry_now()
            problem = why_silent(settings, config.zones)
            self._set_fault(AlertCause(f"alert {name} zones"), problem and f"alert {name}: {problem}")

    def _consider(self, sighting: VisitSighting) -> None:
        wall_s, now_s = time.time(), time.monotonic()
        for rule, outbox in self._webhooks.values():
            for alert in rule.consider(sighting, wall_s, now_s):
                wait_s, clips = 0.0, self._worker.config.clips.get(alert.visit.camera)
                if clips and alert.event == "ended":  # Until the clip is whole.
                    wait_s = clips.after_s + _CLIP_TAIL_S - max(0, wall_s - seconds_of(alert.visit.end))
                outbox.add(alert, now_s + wait_s if wait_s > 0 else -inf)

    def _awaits_console(self, alert: Alert, now_s: float) -> bool:
        """Also learns its address, whose port the console may have chosen itself."""
        config, camera = self._worker.config, alert.visit.camera
        if not (config.console.enabled and (camera in config.pictures or camera in config.clips)):
            return False
        if now_s - self._asked_s > _ASK_S:
            with suppress(FoveateError):
                self._console = ask(Status(), timeout_s=_ASK_S)["console"] or self._console
            self._asked_s = time.monotonic()
        return not self._console and now_s - self._started_s < _CONSOLE_S

    def _set_fault(self, cause: Cause, reason: str | None) -> None:
        if reason and reason != self._faults.get(cause):
            self._faults[cause] = reason
            self._worker.publish(self._worker.name, Event(event="fault", reason=reason, cause=cause))
        elif not reason and (before := self._faults.pop(cause, None)):
            recovered = Event(event="recovered", reason=f"no longer so: {before}", cause=cause)
            self._worker.publish(self._worker.name, recovered)


def _deliver(config: AlertsConfig, name: str, alert: Alert, console: str | None) -> None:
    """Runs on the webhook's thread."""
    settings, state_dir, visit = config.alerts[name], paths.state_dir(), alert.visit
    if console and time.time() - seconds_of(visit.start) < _FRESH_S:
        picture, clip = visit.camera in config.pictures, visit.camera in config.clips
        links.await_files(visit, state_dir, picture=picture, clip=clip)
    visit = links.latest(visit, state_dir)
    if console and config.console.enabled:
        url = settings.console_url or links.console_url(config.console, console)
        visit = links.linked(visit, state_dir, config.console, url)
    webhook.post(settings, alert.id, body_of(replace(alert, visit=visit), name))


def _wall_ms() -> int:
    return time.time_ns() // 1_000_000
