"""The control worker's answers to requests that steer nothing: the position, and commands to pass through."""

import time

from foveate.bus import requests
from foveate.control.loop import ControlLoop
from foveate.errors import FoveateError
from foveate.ptz.drivers.visca.commands import may_pass_through
from foveate.ptz.link import Link
from foveate.ptz.motion import Verbatim
from foveate.workers.runtime import Worker
from foveate.workers.settings import ControlConfig
from foveate.workers.supervisor_link import ForwardedRequest


class HeadRequests:
    def __init__(self, worker: Worker[ControlConfig], loop: ControlLoop, link: Link) -> None:
        self._worker, self._loop, self._link = worker, loop, link
        self._passed: dict[int, ForwardedRequest] = {}
        """By ticket. These are negative, so that the control loop takes none for its own."""

    def on_request(self, asked: ForwardedRequest, request: requests.HeadRequest) -> None:
        worker = self._worker
        if isinstance(request, requests.Position):
            try:
                worker.answer(asked, self._loop.controllers[request.camera].position(time.monotonic_ns()))
            except FoveateError as error:
                worker.refuse(asked, str(error))
        elif not worker.config.heads[request.camera].driver.passes_through:
            worker.refuse(asked, "this head does not speak VISCA.", usage=True)
        elif not may_pass_through(body := bytes.fromhex(request.body)):
            worker.refuse(asked, "that is no VISCA command, or one that would move the head.", usage=True)
        else:
            self._passed[ticket := -1 - asked.number] = asked
            self._link.send(request.camera, Verbatim(body), ticket)

    def poll(self) -> None:
        while self._loop.other_receipts:
            receipt = self._loop.other_receipts.pop(0)
            asked = self._passed.pop(receipt.ticket)
            if receipt.error:
                self._worker.refuse(asked, f"{receipt.error}.")
            else:
                self._worker.answer(asked, receipt.reply.hex())
