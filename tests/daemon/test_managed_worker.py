import socket
from contextlib import closing
from types import SimpleNamespace

import pytest

from foveate.bus.messages import Event
from foveate.config import single_camera
from foveate.daemon.managed_worker import ManagedWorker
from foveate.daemon.process_table import specs
from foveate.workers import supervisor_link as link


@pytest.mark.parametrize(("camera", "cause"), [("b", "link"), ("a", "runaway")])
def test_a_fault_ends_only_with_the_recovery_of_its_own_camera_and_cause(camera, cause):
    ours, theirs = socket.socketpair()
    with closing(ours), closing(theirs):
        managed = ManagedWorker(specs(single_camera("/clip.mp4"))["tracking/main"], {})
        managed.process = SimpleNamespace(channel=link.Channel(ours, link.ToSupervisor))
        worker = link.Channel(theirs, link.ToWorker)

        def report(event, camera, cause):
            worker.send(link.EventReport(camera, Event(event=event, reason=f"{camera} {cause}", cause=cause)))
            managed.receive(0)

        report("fault", "a", "link")
        report("fault", camera, cause)
        report("recovered", camera, cause)
        assert managed.fault == "a link"
        report("recovered", "a", "link")
        assert managed.fault is None


def test_a_heartbeat_that_is_read_late_gives_the_worker_no_more_time():
    ours, theirs = socket.socketpair()
    with closing(ours), closing(theirs):
        managed = ManagedWorker(spec := specs(single_camera("/clip.mp4"))["tracking/main"], {})
        managed.process = SimpleNamespace(channel=link.Channel(ours, link.ToSupervisor))
        link.Channel(theirs, link.ToWorker).send(link.Heartbeat("running", sent_at=100.0))
        managed.receive(100.1)
        assert managed.watchdog.due == pytest.approx(100 + spec.kind.deadline_s)
