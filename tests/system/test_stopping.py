"""The head stops, or the daemon says that it did not, whatever becomes of its link and of the disk."""

# ruff: noqa: F811

import re
import shutil
import signal
import subprocess
import time

import pytest

from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Event
from foveate.ptz.motion import Drive
from support.commands import command  # noqa: F401
from support.daemon import Daemon
from support.needs import need
from support.room import connected, kill, room_with, with_slow_fsync
from support.waiting import wait_for


@pytest.fixture
def room(runtime, tmp_path):
    with room_with(tmp_path, "a") as room:
        yield room


def unstopped(event):
    return event.event == "fault" and "could not be stopped" in event.reason


def test_a_head_that_cannot_be_stopped_fails_the_exit_and_is_left_to_the_stop_hook(room, command):
    with Daemon("run", room.config, "--loop") as daemon:
        room.set_turning(daemon, "a")
        room.lines["a"].unplug()
        daemon.process.send_signal(signal.SIGTERM)
        assert daemon.process.wait(30) == 1
        assert "could not be stopped" in daemon.output
    assert command("ptz", "stop", "--after-crash").returncode == 1
    room.lines["a"].plug()
    assert room.moving("a")
    assert command("ptz", "stop", "--after-crash").returncode == 0
    wait_for(lambda: not room.moving("a"), "the head to stop", 5)


def test_a_head_that_could_not_be_stopped_is_a_fault_until_it_has_been(room):
    with Daemon("run", room.config, "--loop") as daemon:

        def replug():
            assert "could not be stopped" in daemon.status()["summary"] and room.moving("a")
            room.lines["a"].plug()
            wait_for(lambda: not room.moving("a"), "the head to stop", 20)
            wait_for(lambda: "workers running" in daemon.status()["summary"], "the fault's end", 150)

        room.set_turning(daemon, "a")
        room.lines["a"].unplug()
        kill(daemon, "control/a")
        daemon.wait(Event, unstopped)
        replug()

        room.set_turning(daemon, "a")
        room.lines["a"].unplug()
        since = len(daemon.messages)
        room.write(room.table("a", ptz="none"))
        ask(requests.Reload())
        daemon.wait(Event, unstopped, since, 20)
        assert (daemon.folder / "heads.msgpack").exists()
        replug()
        assert daemon.interrupt() == 0 and not (daemon.folder / "heads.msgpack").exists()


def test_a_head_dropped_from_a_dead_line_is_stopped_by_its_neighbours_worker(room, command):
    neighbour = room.table("b", ptz=f"visca://{room.folder}/tty-a?address=2")
    room.write(room.table("a"), neighbour)
    with Daemon("run", room.config, "--loop") as daemon:
        room.set_turning(daemon, "a")
        room.lines["a"].unplug()
        room.write(neighbour)
        ask(requests.Reload())
        daemon.running("control/b")
        assert "camera a: the head has not confirmed the stop" in command("ptz", "stop").stderr
        assert room.moving("a")
        room.lines["a"].plug()
        wait_for(lambda: not room.moving("a"), "the head to stop", 20)
        wait_for(lambda: not daemon.status()["faults"], "the fault's end", 20)
        assert daemon.interrupt() == 0


def test_a_mistyped_address_leaves_no_fault_though_its_worker_was_killed(room):
    with Daemon("run", room.config, "--loop") as daemon:
        connected(daemon, "a")
        room.write(room.table("a", ptz=f"visca://{room.folder}/typo"))
        ask(requests.Reload())
        daemon.wait(Event, lambda event: event.event == "fault" and "typo" in event.reason)
        kill(daemon, "control/a")
        room.write(room.table("a"))
        ask(requests.Reload())
        connected(daemon, "a")
        assert daemon.interrupt() == 0 and "could not be stopped" not in daemon.output


@pytest.mark.parametrize("content", [b"", b"\xc1garbage", b"\x81\xa7cameras\x01"])
def test_a_damaged_list_of_heads_keeps_no_head_from_stopping(runtime, room, command, content):
    room.heads["a"].apply(Drive(1, 0), time.monotonic_ns())
    runtime.mkdir()
    (runtime / "heads.msgpack").write_bytes(content)
    assert command("ptz", "stop", "--config", room.config).returncode == 0
    wait_for(lambda: not room.moving("a"), "the head to stop", 5)
    hook = command("ptz", "stop", "--after-crash")
    assert hook.returncode == 1 and "is damaged" in hook.stderr


def test_neither_the_supervisors_loop_nor_controls_touches_a_disk(room, tmp_path):
    need(shutil.which("strace"), "needs strace")
    log = tmp_path / "calls"
    with Daemon("run", room.config, "--loop", env=with_slow_fsync()) as daemon:
        connected(daemon, "a")
        main_threads = ["-p", str(daemon.process.pid), "-p", str(daemon.running("control/a")["pid"])]
        calls = "trace=%file,fsync,fdatasync,flock,vfork"
        with subprocess.Popen(
            ["strace", "-o", log, "-e", calls, *main_threads], stderr=subprocess.PIPE
        ) as tracer:
            try:
                need(all(b"attached" in tracer.stderr.readline() for _ in range(2)), "needs leave to trace")
                room.set_turning(daemon, "a")
                for request in requests.Stop(), requests.Pause(), requests.Resume(), requests.Status():
                    ask(request, timeout_s=10)
                room.write(room.table("a", "control.coast_s = 1"))
                ask(requests.Reload())
                assert ask(requests.Adjust(settings={"cameras.a.tracking.max_faces": 3}))
                room.set_turning(daemon, "a")
                for name in "control/a", "capture/a":
                    kill(daemon, name)
                    daemon.running(name)
                wait_for(lambda: not room.moving("a"), "the head to stop")
            finally:
                tracer.terminate()
    made = re.findall(r"^\d+ +(\w+\(.*)", log.read_text(), re.MULTILINE)
    in_memory = re.compile(r'"/proc/|"/sys/|"/dev/shm/|fstat\w*\(\d+, ""')
    assert made and [call for call in made if not in_memory.search(call)] == []
