"""Requests that go out at once and in order, so that a Stop never waits for the answer to an earlier one."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import zmq

from foveate.bus.codec import pack, unpack
from foveate.bus.requests import Answer, Request
from foveate.bus.sockets import CONTROL, address, open_socket

TIMEOUT_S = 5.0


class PipelinedClient:
    """No method blocks. Answers come out in the order of their requests."""

    def __init__(self, folder: Path) -> None:
        self._socket = open_socket(zmq.DEALER)
        self._socket.connect(address(folder, CONTROL))
        self._numbers = itertools.count()
        self._deadlines_s: dict[bytes, float] = {}
        self._answers: dict[bytes, Answer] = {}

    def send(self, request: Request, now_s: float) -> None:
        try:
            data = pack(request)
            self._socket.send_multipart([self._add(now_s), data], zmq.NOBLOCK)  # The tag comes back.
        except OverflowError:
            self.add_answer(Answer(False, error="the request holds too large a number.", usage=True), now_s)
        except zmq.Again:
            pass  # It times out.

    def add_answer(self, answer: Answer, now_s: float) -> None:
        """Give a place in the order to a request that was refused without being sent."""
        self._answers[self._add(now_s)] = answer

    def answers(self, now_s: float) -> Iterator[Answer]:
        while self._deadlines_s and self._socket.poll(0):
            tag, data = self._socket.recv_multipart()
            if tag in self._deadlines_s:
                self._answers[tag] = unpack(data, Answer)
        for tag, deadline_s in list(self._deadlines_s.items()):
            if tag not in self._answers and now_s < deadline_s:
                return
            del self._deadlines_s[tag]
            silence = Answer(False, error=f"the daemon did not answer within {TIMEOUT_S:g} s.")
            yield self._answers.pop(tag, silence)

    def close(self) -> None:
        self._socket.close()

    def _add(self, now_s: float) -> bytes:
        tag = b"%d" % next(self._numbers)
        self._deadlines_s[tag] = now_s + TIMEOUT_S
        return tag
