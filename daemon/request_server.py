"""The request socket: each request is checked, passed on, and answered exactly once."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

import zmq

from foveate.bus.codec import pack, unpack
from foveate.bus.requests import TOO_LATE, Adjust, Answer, Pause, Reload, Request, Stop

TIMEOUT_S = 3.0
MAX_WAITING = 64
_PER_TICK = 32  # So that a flood of requests cannot keep the supervisor from its workers.

_NO_ANSWER = f"no answer within {TIMEOUT_S:g} s. See `foveate status`."
_NOT_CHANGED = f"the settings could not be checked within {TIMEOUT_S:g} s, so nothing was changed. Try again."


class _OpenRequest(NamedTuple):
    envelope: list[bytes]
    deadline: float
    answer: Answer
    """What is sent at the deadline, or as soon as `ready`."""
    ready: Callable[[], bool] = lambda: False


class RequestServer:
    def __init__(self, socket: zmq.Socket[bytes] | None) -> None:
        self.socket = socket
        self._numbers = itertools.count()
        self._waiting: dict[int, _OpenRequest] = {}

    def requests(self, now: float) -> Iterator[tuple[int, Request]]:
        """The well-formed requests that have come, each with the number by which to answer it."""
        for _ in range(_PER_TICK):
            if self.socket is None:
                return
            try:
                *envelope, data = self.socket.recv_multipart(zmq.NOBLOCK)
            except zmq.Again:
                return
            try:
                request = unpack(data, cast(type[Request], Request))
                deadline_s = unpack(envelope[2], float) if len(envelope) == 3 else math.inf
            except Exception as error:  # No request may end the daemon.
                self._send(envelope, Answer(False, error=f"the request is malformed: {error}", usage=True))
                continue
            if time.monotonic() > deadline_s:  # `now` is old if this process has just been frozen.
                self._send(envelope, Answer(False, error=TOO_LATE))
                continue
            if len(self._waiting) >= MAX_WAITING and not isinstance(request, Stop | Pause):
                self._send(envelope, Answer(False, error="too many requests are waiting. Try again."))
                continue
            late = Answer(False, error=_NOT_CHANGED if isinstance(request, Reload | Adjust) else _NO_ANSWER)
            self._waiting[number := next(self._numbers)] = _OpenRequest(envelope[:2], now + TIMEOUT_S, late)
            yield number, request

    def is_waiting(self, number: int) -> bool:
        return number in self._waiting

    def keep_waiting(self, number: int) -> None:
        """Lift the deadline of a request that can no longer be called off. The caller must answer it."""
        self._waiting[number] = self._waiting[number]._replace(deadline=math.inf)

    def answer(self, number: int, answer: Answer) -> None:
        if waiting := self._waiting.pop(number, None):
            self._send(waiting.envelope, answer)

    def answer_when(self, number: int, answer: Answer, ready: Callable[[], bool], deadline: float) -> None:
        """Answer as soon as `ready`, and at the deadline in any case."""
        if waiting := self._waiting.get(number):
            self._waiting[number] = _OpenRequest(waiting.envelope, deadline, answer, ready)

    def poll(self, now: float) -> None:
        for number, waiting in list(self._waiting.items()):
            if waiting.deadline < now or waiting.ready():
                self.answer(number, waiting.answer)

    def _send(self, envelope: list[bytes], answer: Answer) -> None:
        if self.socket is not None:
            self.socket.send_multipart([*envelope[:2], pack(answer)])  # A ROUTER drops, and never blocks.
