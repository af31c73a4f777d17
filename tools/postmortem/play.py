"""Publishes a recording again. No worker runs and no request is taken, so no head can move."""

import os
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import zmq

from foveate import paths
from foveate.bus.broker import lock_folder
from foveate.bus.sockets import BUS, QUEUE_LENGTH, address
from foveate.recording.format import Manifest, Record
from foveate.tools.bus.listening import Deadline

_POLL_S = 0.1
_JOIN_S = 0.3  # After the first subscriber, for the others: ZeroMQ tries to connect every 0.1 to 0.2 s.
_SEND_TIMEOUT_MS = 5000  # For a subscriber that takes nothing.
_MAX_SUBSCRIPTION_BYTES = 512


def playback_folder() -> Path:
    """FOVEATE_RUNTIME_DIR, or else a folder beside the daemon's, where no live subscriber listens."""
    folder = paths.runtime_dir()
    return folder if os.environ.get("FOVEATE_RUNTIME_DIR") else folder.with_name(f"{folder.name}-play")


class Player:
    """Publishes with back-pressure, unlike the daemon, so that a slow subscriber misses no message."""

    def __init__(self, folder: Path) -> None:
        self.played = 0
        self.subscriber_timed_out = False
        with ExitStack() as stack:
            stack.callback(os.close, lock_folder(folder))
            stack.callback((folder / BUS).unlink, missing_ok=True)
            context: zmq.Context[zmq.Socket[bytes]] = stack.enter_context(zmq.Context())
            self._socket = socket = stack.enter_context(context.socket(zmq.XPUB))
            socket.linger = socket.sndtimeo = _SEND_TIMEOUT_MS
            socket.hwm, socket.maxmsgsize, socket.xpub_nodrop = QUEUE_LENGTH, _MAX_SUBSCRIPTION_BYTES, 1
            stack.callback(os.umask, os.umask(0o177))
            socket.bind(address(folder, BUS))
            self._stack = stack.pop_all()

    def await_subscriber(self, wait_s: float, deadline: Deadline) -> None:
        give_up_at = time.monotonic() + wait_s
        while deadline and time.monotonic() < give_up_at:
            if self._socket.poll(round(_POLL_S * 1000)):
                time.sleep(_JOIN_S)
                return

    def play(self, items: Iterable[Record | Manifest], rate: float, deadline: Deadline) -> None:
        """At `rate` 0, as fast as it can. The time between two runs of a recorder is skipped."""
        due_at, last_ns, epoch = time.monotonic(), None, None
        for item in items:
            if isinstance(item, Manifest):
                last_ns, epoch = last_ns if item.epoch == epoch else None, item.epoch
                continue
            if rate and last_ns is not None:
                due_at += max(0, item.time_ns - last_ns) / 1e9 / rate
            last_ns = item.time_ns
            while deadline and (left_s := due_at - time.monotonic()) > 0:
                time.sleep(min(left_s, _POLL_S))
            if not deadline:
                return
            self._send(item)

    def close(self) -> None:
        self._stack.close()

    def _send(self, record: Record) -> None:
        frames = record.topic.encode(), record.data
        try:
            self._socket.send_multipart(frames)
        except zmq.Again:
            self._socket.xpub_nodrop, self.subscriber_timed_out = 0, True
            self._socket.send_multipart(frames)
        self.played += 1
