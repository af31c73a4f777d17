import json
import socket
import subprocess
from contextlib import contextmanager

import pytest
from typer.testing import CliRunner

from foveate.errors import FoveateError, UsageError
from foveate.ptz.motion import TurnTo
from foveate.tools.commands.simulate import app
from support.daemon import FOVEATE
from support.heads import LiveBench


@contextmanager
def simulator(*arguments):
    with subprocess.Popen([*FOVEATE, "simulate", "--json", *arguments], stdout=subprocess.PIPE) as process:
        try:
            yield map(json.loads, process.stdout)
        finally:
            process.terminate()
    assert process.returncode == 0


def test_a_chain_is_served_under_a_name_that_goes_with_it(tmp_path):
    with simulator("--cameras", "2", "--model", "evi-d70", "--link", tmp_path / "my port") as lines:
        _, second = next(lines), next(lines)
        with LiveBench(second["ptz"]) as bench:
            assert bench.ready().profile.name == "evi-d70"
            bench.send(TurnTo(30, 0))
            bench.run(0.3)
            told = next(line for line in lines if line["words"].startswith("go to"))
        assert told["head"] == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("protocol", ["visca+udp", "onvif"])
def test_the_printed_address_works(protocol):
    with simulator(protocol, "--port", "0") as lines, LiveBench(next(lines)["ptz"]) as bench:
        assert bench.ready().address.host == "127.0.0.1"


def run(*arguments):
    CliRunner().invoke(app, [*map(str, arguments), "--seconds", "0"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["onvif", "--baud", 9600], "--baud does not apply"),
        (["--model", "x"], "evi-d30"),
        (["visca+udp", "--cameras", 2], "--cameras"),
    ],
)
def test_bad_options_are_refused(arguments, reason):
    with pytest.raises(UsageError, match=reason):
        run(*arguments)


def test_a_taken_port_or_name_is_left_alone(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(FoveateError, match="--port"):
        run("visca+tcp", "--port", taken.getsockname()[1])
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(FoveateError, match="--link"):
        run("--link", tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"
