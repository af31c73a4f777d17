import socket

import pytest

from foveate.program import connection
from foveate.program.connection import PushError
from support.program import push
from support.streams import free_port

PROTOCOLS = pytest.mark.parametrize("scheme", ["rtsp", "rtmp"])


@PROTOCOLS
def test_a_closed_port_is_named_without_the_key(scheme):
    with pytest.raises(PushError, match="connection was refused") as failure:
        push(f"{scheme}://me:sesame@127.0.0.1:{free_port()}/live/sesame")
    assert "sesame" not in str(failure.value) and failure.value.__suppress_context__


@PROTOCOLS
def test_a_server_that_never_answers_is_given_up(scheme, monkeypatch):
    monkeypatch.setattr(connection, "TIMEOUT_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(PushError, match="does not answer"):
        push(f"{scheme}://127.0.0.1:{server.getsockname()[1]}/live/a")
