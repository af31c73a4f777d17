import random
import resource
import select
import socket
import threading
from contextlib import ExitStack, closing, suppress

import pytest

from foveate.bus.gateway import Gateway


@pytest.fixture
def connect(runtime):
    """Connects from a loopback address to a gateway that admits four, and gives both ends, or None."""
    share = 4.5 / resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    runtime.mkdir(exist_ok=True)
    with ExitStack() as stack:
        target = stack.enter_context(socket.create_server(str(runtime / "t"), family=socket.AF_UNIX))
        target.setblocking(False)
        listener = socket.create_server(("127.0.0.1", 0))
        stack.enter_context(closing(Gateway(listener, runtime / "t", share, "the port")))

        def connect(host="127.0.0.1"):
            outer = stack.enter_context(socket.create_connection(listener.getsockname(), 60, (host, 0)))
            ready, *_ = select.select([outer, target], [], [], 60)
            return (outer, stack.enter_context(target.accept()[0])) if target in ready else None

        yield connect


def test_one_peer_cannot_take_every_place_and_a_closed_connection_frees_one(connect):
    first = [connect() for _ in range(4)]
    assert [bool(ends) for ends in first] == [True, True, True, False]
    assert connect("127.0.0.2") and not connect("127.0.0.3")
    outer, inner = first[0]
    outer.close()
    assert inner.recv(1) == b"" and connect("127.0.0.3")


def test_a_reader_that_stalls_holds_up_nobody_else_and_then_gets_every_byte(connect):
    (slow, to_slow), (quick, to_quick) = connect(), connect()
    data, sent = random.Random(0).randbytes(1 << 24), 0
    with suppress(BlockingIOError):
        while sent < len(data):
            sent += to_slow.send(data[sent : sent + 100_000], socket.MSG_DONTWAIT)
    sender = threading.Thread(target=to_slow.sendall, args=(data[sent:],))
    sender.start()
    for source, sink in ((to_quick, quick), (quick, to_quick), (slow, to_slow)):
        source.send(b"x")
        assert sink.recv(1) == b"x"
    assert sender.is_alive()
    with slow.makefile("rb") as stream:
        assert stream.read(len(data)) == data
    sender.join()
