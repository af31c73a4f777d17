"""The `Worker` object that every worker's loop uses to wait, send heartbeats, publish and answer.

A worker is a module with `main(worker)`, which sets up, calls `worker.set_state("running")`, and loops on
`worker.wait` while `worker.running`. A FoveateError that leaves `main` is reported as a fault, and the worker
is started again after a while.
"""

import ctypes
import io
import math
import mmap
import select
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import zmq

from foveate.bus.codec import topic
from foveate.bus.demand import Taker
from foveate.bus.messages import Event, FrameNotice, Health, Message, WorkerState
from foveate.bus.requests import Answer, Stop
from foveate.bus.segments import allocate
from foveate.bus.sockets import OUTBOX, Publisher, Subscriber
from foveate.errors import FoveateError
from foveate.workers import supervisor_link as link
from foveate.workers.settings import WorkerConfig
from foveate.workers.supervisor_link import Channel, ForwardedRequest, Reconfigured

_STATS_S = 1.0
_BEAT_SLACK = 1.4  # A heartbeat may wait a little for the next frame, which saves a wake-up.
_RESERVE_S = 60.0
"""When dozens of cameras start at once, each process gets a small share of the processor."""
_READABLE, _WRITABLE = int(zmq.POLLIN), int(zmq.POLLOUT)

_Config = TypeVar("_Config", bound=WorkerConfig)


def release_free_memory() -> None:
    """Hand the heap's free pages back to the system. Loading and compiling leave tens of MB of them."""
    ctypes.CDLL(None).malloc_trim(0)


def _resident_mb() -> float:
    """0 in a process that has no descriptor left."""
    with suppress(OSError), io.FileIO("/proc/self/statm") as sizes:
        return int(sizes.read(100).split()[1]) * mmap.PAGESIZE / 1e6
    return 0.0


class Worker(Generic[_Config]):
    def __init__(self, channel: Channel[link.ToWorker], folder: Path) -> None:
        while not (received := channel.receive()):
            if not channel.open:
                raise SystemExit(1)
            select.select([channel], [], [])
        init, *self._unread = received
        assert isinstance(init, link.Init)
        self.name = init.name
        self.config = cast(_Config, init.config)
        """The settings in force. `wait` returns a `Reconfigured` when they have changed."""
        self._saved_state = init.saved_state
        self.runtime_dir = folder
        self.peers_ready = False
        """For capture: whether tracking and detection are ready, so that a file may start to play."""
        self._channel = channel
        self._beat_s = init.beat_s
        self._publisher = Publisher(folder)
        self._subscribers: dict[bool, Subscriber] = {}
        """By whether their messages end a wait."""
        self._state: WorkerState = "starting"
        self._stopping = self._idle = False
        self._taker: Taker | None = None
        self._taken: set[str] = set()
        self._applying: int | None = None
        self._heartbeat_at = self._stats_at = time.monotonic()
        self._done, self._cpu_s = 0, time.process_time()
        self._latencies_ns: list[int] = []
        self._drops: Counter[str] = Counter()

    @property
    def running(self) -> bool:
        """False once told to stop, or when the supervisor has died."""
        return self._channel.open and not self._stopping

    def stop(self) -> None:
        self._stopping = True

    def finish(self, error: str | None = None) -> None:
        """The work is over for good, as at the end of a file. With `error`, the run fails."""
        self._channel.send(link.Exiting(error, permanent=True))
        self.stop()

    def set_state(self, state: WorkerState) -> None:
        """Name the state that `status` shows. After `starting`, the short heartbeat deadline applies."""
        if state != self._state:
            self._state = state
            self._send_heartbeat()

    def set_idle(self, idle: bool) -> None:
        """Say whether its camera decodes only keyframes. Meanwhile heartbeats are few."""
        if idle != self._idle:
            self._idle = idle
            self._send_heartbeat()

    def take_frames(self, camera: str, wanted: bool) -> None:
        """Say whether this worker needs every frame of that camera, which then does not idle."""
        if wanted != (camera in self._taken):
            self._taker = self._taker or Taker(self.runtime_dir)
            self._taken ^= {camera}
            (self._taker.take if wanted else self._taker.release)(topic("frame", camera))

    @contextmanager
    def extended_deadline(self, seconds: float) -> Iterator[None]:
        """Allow up to `seconds` without a heartbeat, to compile or to connect."""
        self._send_heartbeat(seconds)
        try:
            yield
        finally:
            release_free_memory()
            self._send_heartbeat()

    def subscribe(self, kind: str, sender: str | None = None, *, wakes: bool = True) -> None:
        """Have `wait` return these messages. Without `wakes` they end no wait, and come first in the next."""
        if wakes not in self._subscribers:
            self._subscribers[wakes] = Subscriber(self.runtime_dir, (), OUTBOX)
        self._subscribers[wakes].socket.subscribe(topic(kind, sender))

    def unsubscribe(self, kind: str, sender: str | None = None) -> None:
        for subscriber in self._subscribers.values():
            subscriber.socket.unsubscribe(topic(kind, sender))

    def wait(
        self,
        timeout_s: float = math.inf,
        filenos: Iterable[int | zmq.Socket[bytes]] = (),
        *,
        for_messages: bool = True,
    ) -> list[Message | ForwardedRequest | Reconfigured]:
        """Send a heartbeat if one is due, and return all that has come, oldest first.

        It returns when something arrives, one of `filenos` is readable, the time is up or a heartbeat is due.
        A loop that blocks elsewhere calls `wait(0)` on each iteration. Without `for_messages`, those of the
        bus collect meanwhile and do not end the wait.
        """
        if self._applying is not None:  # The caller has dealt with the settings that it got last time.
            self._channel.send(link.Applied(self._applying))
            self._applying = None
        channel_fd = self._channel.fileno()
        sources: list[tuple[Any, int]] = [(fileno, _READABLE) for fileno in filenos]
        sources.append((channel_fd, _READABLE | _WRITABLE * self._channel.backlogged))
        waking, quiet = self._subscribers.get(True), self._subscribers.get(False)
        if waking and for_messages:
            sources.append((waking.socket, _READABLE))
        timeout_s = 0 if self._unread else max(0, min(timeout_s, self._heartbeat()))
        ready = dict(zmq.zmq_poll(sources, math.ceil(timeout_s * 1000)))
        items: list[Message | ForwardedRequest | Reconfigured] = []
        if quiet:
            items += quiet.messages()
        if waking and (waking.socket in ready or not for_messages):
            items += waking.messages()
        if channel_fd in ready or self._unread:
            self._channel.flush()
            received, self._unread = self._unread + self._channel.receive(), []
            for message in received:
                if isinstance(message, link.Start):
                    self.peers_ready = True
                elif isinstance(message, Reconfigured):
                    self.config, self._applying = cast(_Config, message.config), message.number
                    items.append(message)
                elif isinstance(message, ForwardedRequest):
                    # The client has been told that it failed. A late Stop can do no harm.
                    if time.monotonic() > message.expires_at and not isinstance(message.request, Stop):
                        self.refuse(message, "the request came too late")
                    else:
                        items.append(message)
        return items

    def newest_frame(self, items: Iterable[object]) -> FrameNotice | None:
        """The last notice among what `wait` returned. The others count as skipped."""
        notices = [item for item in items if isinstance(item, FrameNotice)]
        self.dropped("skipped", len(notices[1:]))
        return notices[-1] if notices else None

    def publish(self, sender: str, message: Message) -> None:
        """Send a message under a camera's name. It fills in `seq` and the other common fields."""
        if isinstance(message, Event):
            message.t_ns = message.t_ns or time.monotonic_ns()
            if not self._channel.send(link.EventReport(sender, message)):
                self.dropped("event")
        else:
            self._publisher.publish(sender, message)

    def answer(self, forwarded: ForwardedRequest, result: object = None) -> None:
        self._channel.send(link.AnswerReport(forwarded.number, Answer(True, result)))

    def refuse(self, forwarded: ForwardedRequest, reason: str, *, usage: bool = False) -> None:
        self._channel.send(link.AnswerReport(forwarded.number, Answer(False, error=reason, usage=usage)))

    def report_head_stopped(self, camera: str) -> None:
        """For control: the link is up and has stopped this head, whatever an earlier worker left it doing."""
        self._channel.send(link.HeadStopped(camera))

    def persist(self, key: str, value: object, camera: str = "", *, lasting: bool = True) -> None:
        """Keep a small plain value for the next worker of this kind that serves the camera, or the box.

        If `lasting`, it outlasts a crash of the daemon too.
        """
        if value != self.restore(key, camera):
            self._saved_state[camera][key] = value
            self._channel.send(link.SaveState(camera, key, value, lasting))

    def restore(self, key: str, camera: str = "") -> Any:
        """What this worker or an earlier one last gave to `persist`, or None."""
        return self._saved_state[camera].get(key)

    def reserve(self, size: int) -> tuple[str, int]:
        """The `reserve` of a RingWriter. The new segment replaces this worker's last one."""
        deadline = time.monotonic() + _RESERVE_S
        with self.extended_deadline(_RESERVE_S):
            self._channel.send(link.Reserve(size))
            while (
                self._channel.open
                and select.select([self._channel], [], [], max(0, deadline - time.monotonic()))[0]
            ):
                received = self._channel.receive()
                self._unread += received
                for message in received:
                    if isinstance(message, link.Reserved):
                        if message.error:
                            raise FoveateError(message.error)
                        allocate(message.ring, size)
                        return message.ring, message.generation
        raise FoveateError("the supervisor did not reserve a frame ring.")

    def record_work(self, latency_ns: int | None = None, count: int = 1) -> None:
        """Count a unit of work for `health`: a frame, a search or a control step."""
        self._done += count
        if latency_ns is not None:
            self._latencies_ns.append(latency_ns)

    def dropped(self, cause: str, count: int = 1) -> None:
        if count:
            self._drops[cause] += count

    def close(self) -> None:
        self._publisher.close()
        for subscriber in self._subscribers.values():
            subscriber.close()
        if self._taker:
            self._taker.close()

    def _heartbeat(self) -> float:
        """Send a heartbeat if it is time, and return the time left until the next."""
        now = time.monotonic()
        beat_s = max(self._beat_s, link.IDLE_BEAT_S * self._idle)
        if now - self._heartbeat_at >= beat_s:
            self._heartbeat_at = now
            self._channel.send(link.Heartbeat(self._state, 0.0, self._idle, now))
            if now - self._stats_at >= _STATS_S:
                self._send_stats(now)
                if self._taker:
                    self._taker.poll()
        return self._heartbeat_at + _BEAT_SLACK * beat_s - now

    def _send_heartbeat(self, grace_s: float = 0.0) -> None:
        self._channel.send(link.Heartbeat(self._state, grace_s, self._idle))

    def _send_stats(self, now: float) -> None:
        drops = self._drops + Counter(bus=self._publisher.dropped)
        ordered = sorted(self._latencies_ns)
        latency_ms = ordered[len(ordered) // 2] / 1e6 if ordered else None
        elapsed_s, cpu_s = now - self._stats_at, time.process_time()
        health = Health(
            state=self._state,
            rate_hz=self._done / elapsed_s,
            drops=drops,
            latency_ms=latency_ms,
            cpu=round((cpu_s - self._cpu_s) / elapsed_s, 3),
            memory_mb=_resident_mb(),
            idle=self._idle,
        )
        self._channel.send(link.Stats(health))
        self._stats_at, self._cpu_s, self._done, self._latencies_ns = now, cpu_s, 0, []
