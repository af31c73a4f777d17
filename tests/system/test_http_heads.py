"""The real daemon with a Panasonic and a Canon head, each behind a login."""

import os
import signal
from contextlib import ExitStack

from foveate.sim.servers.cameras import camera_for, head_for, virtual_address
from foveate.sim.servers.http_server import Login
from foveate.sim.servers.serving import serve
from support.daemon import Daemon
from support.room import room_with
from support.waiting import wait_for

MAKES = ("panasonic", "canon")


def test_a_killed_worker_leaves_neither_head_turning(runtime, tmp_path):
    with room_with(tmp_path) as room, ExitStack() as stack:
        for make in MAKES:
            address = virtual_address(make)
            room.heads[make] = head_for(address)
            room.lines[make] = stack.enter_context(serve(address, camera_for(room.heads[make], address)))
            room.lines[make].login = Login("admin", "right", http_digest=True)
        room.write(*(room.table(make, "username = 'admin'\npassword = 'right'") for make in MAKES))
        with Daemon("run", room.config, "--loop") as daemon:
            for make in MAKES:
                worker = daemon.running(f"control/{make}")["pid"]
                room.set_turning(daemon, make)
                os.kill(worker, signal.SIGKILL)
                # At this speed the end stop is a minute away.
                wait_for(lambda make=make: not room.moving(make), "the head to stop", 20)
                assert not room.lines[make].denials
