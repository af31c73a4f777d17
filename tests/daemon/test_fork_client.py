"""Workers are forked from one server, and are the supervisor's children all the same."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from foveate.daemon.fork_client import ForkClient
from foveate.daemon.process import WAKE_FD
from foveate.workers.fork_server import ForkRequest
from support.waiting import wait_for


@pytest.fixture
def fork(runtime):
    """Gives a worker that waits for its settings, and the end of the channel that would bring them."""
    with ThreadPoolExecutor(1) as thread, ExitStack() as stack:
        client = ForkClient(WAKE_FD)
        stack.callback(client.close)

        def fork(kind="relay", niceness=0, trackers=None):
            ours, theirs = map(stack.enter_context, socket.socketpair())
            pid = thread.submit(client.fork, ForkRequest(kind, niceness, trackers), theirs).result()
            theirs.close()
            stack.callback((worker := psutil.Process(pid)).wait, 60)
            stack.callback(ours.close)
            return worker, ours

        fork.server = lambda: psutil.Process(client._server[0].pid)
        yield fork


def test_a_worker_is_our_child_in_a_group_of_its_own_and_has_only_its_own_channel(fork):
    first, channel = fork()
    second, _ = fork(niceness=5)
    assert first.ppid() == second.ppid() == os.getpid()
    assert [os.getpgid(each.pid) for each in (first, second)] == [first.pid, second.pid]
    assert (first.nice(), second.nice()) == (os.nice(0), min(os.nice(0) + 5, 19))
    wait_for(lambda: first.num_fds() == second.num_fds() == 5, "the standard streams, a channel and WAKE_FD")
    channel.close()
    assert first.wait(60) == 1


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_workers_outlive_the_server_and_others_can_be_started(fork, number):
    first, channel = fork()
    fork.server().send_signal(number)
    assert fork()[0].ppid() == os.getpid()
    channel.close()
    assert first.wait(60) == 1, "it was still waiting for its settings"


def test_the_server_has_one_thread_and_no_open_file_when_it_has_loaded_all(fork, yunet):
    for kind in "recorder", "control", "capture", "detection", "reframe", "console", "alerts", "program":
        fork(kind)
    fork("tracking", trackers=("face", "yunet"))
    server = fork.server()
    assert any("onnxruntime" in each.path for each in server.memory_maps())
    assert server.num_threads() == 1
    assert not [each for each in server.open_files() if each.fd > 2]


def test_the_server_keeps_none_of_the_compilers_code_in_memory(fork):
    fork("tracking", trackers=("face", "colour"))
    (code,) = (
        m for m in fork.server().memory_maps(grouped=False) if "llvmlite.so" in m.path and "x" in m.perms
    )
    assert code.rss < 1e6
