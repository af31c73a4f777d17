import socket

import pytest

from foveate.console.listener import listen, url_of
from foveate.console.settings import ConsoleSettings
from foveate.errors import FoveateError


@pytest.fixture
def other():
    """Another program's socket."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def test_the_usual_port_is_taken_if_free_and_another_if_not(other, monkeypatch):
    monkeypatch.setattr("foveate.console.listener.DEFAULT_PORT", usual := other.getsockname()[1])
    with listen(ConsoleSettings()) as listener:
        assert listener.getsockname()[1] != usual
    other.close()
    with listen(ConsoleSettings()) as listener:
        assert url_of(listener) == f"http://127.0.0.1:{usual}/"


def test_a_chosen_port_is_never_swapped(other):
    with pytest.raises(FoveateError, match=r"already in use.*--console-port"):
        listen(ConsoleSettings(port=other.getsockname()[1]))


def test_a_free_port_is_kept_across_a_restart():
    with listen(ConsoleSettings(port=0)) as listener:
        port = listener.getsockname()[1]
    with listen(ConsoleSettings(port=0), port) as listener:
        assert listener.getsockname()[1] == port
