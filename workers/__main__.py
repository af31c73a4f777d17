"""The start of every worker process: `python -m foveate.workers KIND FD`, run by the supervisor."""

import ctypes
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
from foveate.workers import supervisor_link as notes
from foveate.workers.runtime import Worker
from foveate.workers.settings import WorkerConfig

_PR_SET_PDEATHSIG = 1
_MAX_LOG_CHARACTERS = 20_000


class _ToSupervisor(logging.Handler):
    """The supervisor writes all logs, so a stalled terminal or journal cannot hold a worker up."""

    def __init__(self, channel: notes.Channel[notes.ToWorker]) -> None:
        super().__init__()
        self._channel = channel

    def emit(self, record: logging.LogRecord) -> None:
        self._channel.send(notes.Logged(record.levelno, self.format(record)[-_MAX_LOG_CHARACTERS:]))


def main(kind: str, fileno: int) -> int:
    # Control must outlive the supervisor to stop its heads: it is only thawed, and then sees the channel end.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGCONT if kind == "control" else signal.SIGKILL)
    faulthandler.enable()
    # Where SciPy happens to be installed, numba would load 20 MB of it that no kernel uses.
    sys.modules["scipy"] = None  # type: ignore[assignment]
    channel: notes.Channel[notes.ToWorker] = notes.Channel(socket.socket(fileno=fileno), notes.ToWorker)
    logging.basicConfig(format="%(message)s", handlers=[_ToSupervisor(channel)])
    logging.getLogger("foveate").setLevel(logging.INFO)
    worker: Worker[WorkerConfig] = Worker(channel, paths.runtime_dir())
    setproctitle(f"foveate {worker.name}")
    try:
        module = importlib.import_module(f"foveate.workers.{kind}")
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: worker.stop())
        channel.send(notes.Heartbeat("starting"))
        module.main(worker)
    except FoveateError as error:
        channel.send(notes.Exiting(str(error), for_good=False))
        return 1
    except Exception as error:
        logging.getLogger("foveate").exception("crashed")
        channel.send(notes.Exiting(f"crashed with {type(error).__name__}", for_good=False))
        return 1
    finally:
        worker.close()
    zmq.Context.instance().destroy()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2])))
