"""The start of the fork server, `python -m foveate.workers FD WAKE_FD`, and of every worker that it forks."""

import faulthandler
import importlib
import logging
import signal
import socket
import sys

import zmq
from setproctitle import setproctitle

from foveate import paths
from foveate.errors import FoveateError
from foveate.workers import fork_server
from foveate.workers import supervisor_link as link
from foveate.workers.runtime import Worker
from foveate.workers.settings import WorkerConfig

_MAX_LOG_CHARACTERS = 20_000


class _SupervisorLogHandler(logging.Handler):
    """The supervisor writes all logs, so a stalled terminal or journal cannot hold a worker up."""

    def __init__(self, channel: link.Channel[link.ToWorker]) -> None:
        super().__init__()
        self._channel = channel

    def emit(self, record: logging.LogRecord) -> None:
        self._channel.send(link.Logged(record.levelno, self.format(record)[-_MAX_LOG_CHARACTERS:]))


def main(kind: str, fileno: int, wake_fd: int) -> int:
    # Control must outlive the supervisor to stop its heads: it is only thawed, and then sees the channel end.
    fork_server.signal_when_orphaned(signal.SIGCONT if kind == "control" else signal.SIGKILL)
    faulthandler.enable()
    channel: link.Channel[link.ToWorker] = link.Channel(socket.socket(fileno=fileno), link.ToWorker, wake_fd)
    logging.basicConfig(format="%(message)s", handlers=[_SupervisorLogHandler(channel)], force=True)
    logging.getLogger("foveate").setLevel(logging.INFO)
    worker: Worker[WorkerConfig] = Worker(channel, paths.runtime_dir())
    setproctitle(f"foveate {worker.name}")
    try:
        module = importlib.import_module(f"foveate.workers.{kind}")
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: worker.stop())
        channel.send(link.Heartbeat("starting"))
        module.main(worker)
    except FoveateError as error:
        channel.send(link.Exiting(str(error), permanent=False))
        return 1
    except Exception as error:
        logging.getLogger("foveate").exception("crashed")
        channel.send(link.Exiting(f"crashed with {type(error).__name__}", permanent=False))
        return 1
    finally:
        worker.close()
    zmq.Context.instance().destroy()
    return 0


if __name__ == "__main__":
    fork_server.signal_when_orphaned(signal.SIGKILL)
    setproctitle("foveate fork server")
    requests_fd, wake_fd = map(int, sys.argv[1:])
    sys.exit(main(*fork_server.serve(socket.socket(fileno=requests_fd)), wake_fd))
