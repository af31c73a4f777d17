import threading

import pytest

from foveate.background import BackgroundWriter
from foveate.errors import FoveateError


def test_jobs_run_in_order_and_a_failure_ends_only_its_own():
    writer, done = BackgroundWriter("test", close_s=None), []
    jobs = (lambda: done.append(1), lambda: 1 / 0, lambda: done.append(2))
    futures = [writer.submit(job) for job in jobs]
    writer.close()
    assert done == [1, 2]
    assert isinstance(futures[1].exception(), ZeroDivisionError)


def test_a_stalled_disk_holds_up_neither_the_caller_nor_the_close():
    writer, disk = BackgroundWriter("test", capacity=10, close_s=0.01), threading.Event()
    stalled, fitting = writer.submit(disk.wait, size=6), writer.submit(list, size=4)
    with pytest.raises(FoveateError, match="too many writes"):
        writer.submit(list).result(0)
    writer.close()
    assert not stalled.done()
    disk.set()
    assert fitting.result(10) == []
