"""Starting the camera process, and talking to it."""

import os
import select
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from foveate.errors import FoveateError, UsageError
from foveate.sim.live.protocol import PORT_NAME, VIDEO_NAME, Faults, Setup, SimulatorRequest, SimulatorStatus

ANSWER_TIMEOUT_S = 60
"""The first answer waits for imports, which a fresh install has yet to compile."""
EXIT_TIMEOUT_S = 5


class VirtualCamera:
    """A context manager whose `source` and `ptz` go where a real camera's would.

    The process has a session of its own, so it outlasts the terminal's Ctrl-C and sees the last Stop. It
    tidies up and ends when its standard input closes, as it does however the parent dies.
    """

    def __init__(self, setup: Setup | None = None) -> None:
        self.setup = setup or Setup()
        self._faults = Faults()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="foveate-camera-"))
            self.source, self.ptz = f"unix://{folder}/{VIDEO_NAME}", f"visca://{folder}/{PORT_NAME}"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "foveate.sim.live", folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,
            )
            stack.callback(self._stop)
            self._request(self.setup)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    @property
    def pid(self) -> int:
        return self._process.pid

    def status(self) -> SimulatorStatus:
        return self._request(SimulatorRequest())

    def restart_score(self) -> SimulatorStatus:
        """Count frames afresh from now on. Returns the status up to now."""
        return self._request(SimulatorRequest(restart_score=True))

    def stage(self, **faults: Any) -> SimulatorStatus:
        """Change fields of `Faults`. Returns the status at that moment."""
        self._faults = replace(self._faults, **faults)
        return self._request(SimulatorRequest(self._faults))

    def _request(self, request: Setup | SimulatorRequest) -> SimulatorStatus:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        line = b""
        with self._lock, suppress(BrokenPipeError):
            requests.write(msgspec.json.encode(request) + b"\n")
            requests.flush()
            if select.select([answers], [], [], ANSWER_TIMEOUT_S)[0]:
                line = answers.readline()
        if not line:
            raise FoveateError("the virtual camera has stopped answering")
        answer: SimulatorStatus | str = msgspec.json.decode(line, type=SimulatorStatus | str)
        if isinstance(answer, str):
            raise UsageError(answer)
        return answer

    def _stop(self) -> None:
        try:
            self._process.communicate(timeout=EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.communicate()
