"""Runs coroutines that wait for the daemon's answers, so that no command holds up the next."""

import math
from collections.abc import Callable, Generator, Hashable
from contextlib import suppress
from typing import TypeVar

from foveate.bus.requests import Answer, ControlRequest, HeadRequest

_T = TypeVar("_T")
PortRequest = ControlRequest | HeadRequest
Task = Generator[PortRequest | float, Answer, _T]
"""It yields a request and is resumed with the answer, or yields the seconds for which to sleep."""


class TaskRunner:
    def __init__(self, send: Callable[[PortRequest], Hashable]) -> None:
        """`send` returns the tag with which the request's answer will come."""
        self.now_s = 0.0
        self._send = send
        self._asking: dict[Hashable, Task[None]] = {}
        self._sleeping: dict[Task[None], float] = {}

    def __len__(self) -> int:
        return len(self._asking) + len(self._sleeping)

    def start(self, task: Task[None]) -> None:
        with suppress(StopIteration):
            self._suspend(task, next(task))

    def on_answer(self, tag: Hashable, answer: Answer) -> None:
        task = self._asking.pop(tag)
        with suppress(StopIteration):
            self._suspend(task, task.send(answer))

    def poll(self, now_s: float) -> None:
        self.now_s = now_s
        for task in [task for task, until_s in self._sleeping.items() if until_s <= now_s]:
            del self._sleeping[task]
            self.start(task)

    def wake_s(self) -> float:
        return min(self._sleeping.values(), default=math.inf)

    def _suspend(self, task: Task[None], step: PortRequest | float) -> None:
        if isinstance(step, float | int):
            self._sleeping[task] = self.now_s + step
        else:
            self._asking[self._send(step)] = task
