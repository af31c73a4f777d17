"""The relay: it publishes the bus over TCP, away from the processes that track and steer."""

from contextlib import closing

from foveate.bus.tcp_bridge import TcpBridge
from foveate.workers.runtime import Worker
from foveate.workers.settings import RelayConfig

_TICK_S = 0.2


def main(worker: Worker[RelayConfig]) -> None:
    with closing(TcpBridge(worker.runtime_dir, worker.config.publish)) as relay:
        worker.set_state("running")
        while worker.running:
            worker.record_work(count=relay.forward(_TICK_S))
            worker.wait(0)
