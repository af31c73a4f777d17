"""One camera's VISCA port. Its requests reach control as any operator's do."""

import time
from contextlib import closing

from msgspec.structs import replace

from foveate.bus.client import RequestClient
from foveate.bus.sockets import ROUTER
from foveate.visca_port.interpreter import ViscaInterpreter
from foveate.visca_port.server import ViscaServer
from foveate.visca_port.tasks import PortRequest, TaskRunner
from foveate.workers.runtime import Worker
from foveate.workers.settings import ViscaPortConfig

_LAST_STOP_MS = 500
"""How long the Stop of a drive that was under way may take to leave, when this worker ends."""


def main(worker: Worker[ViscaPortConfig]) -> None:
    config = worker.config
    with (
        closing(ViscaServer(config.port)) as server,
        closing(RequestClient(worker.runtime_dir, ROUTER)) as daemon,
    ):

        def send(request: PortRequest) -> bytes:
            return daemon.send(replace(request, camera=config.camera))

        tasks = TaskRunner(send)
        interpreter = ViscaInterpreter(tasks, config.port.move_timeout_s, config.passes_through)
        worker.set_state("running")
        while worker.running:
            worker.wait(interpreter.wake_s() - time.monotonic(), [daemon.socket, *server.filenos()])
            tasks.poll(time.monotonic())
            for tag, answer in daemon.arrived():
                tasks.on_answer(tag, answer)
            for command in server.receive(tasks.now_s):
                interpreter.handle(command)
                worker.record_work()
            for sender in server.closed():
                interpreter.on_closed(sender)
            if server.overflowed:
                interpreter.on_overflow()
            interpreter.poll()
            while server.drops:
                worker.dropped(*server.drops.popitem())
        interpreter.close()
        if tasks:
            daemon.socket.poll(_LAST_STOP_MS)
