"""One daemon with a wrong password, and with secrets wherever a URL can hold them."""

import os
import signal
from urllib.request import urlopen

import psutil
from mcap.stream_reader import StreamReader

from foveate import paths
from foveate.bus.client import ask
from foveate.bus.requests import Reload
from foveate.sim.servers.http_server import Login
from foveate.sim.servers.serving import serve
from support.daemon import Daemon, foveate
from support.streams import LoginCounter, free_port, serving
from support.waiting import wait_for

SECRETS = ("InAFile", "InAPath", "InAQuery", "AfterASemicolon")


def fault(daemon, worker, words, unlike_pid=None):
    def found():
        row = daemon.workers().get(worker)
        return row and row["pid"] not in (None, unlike_pid) and words in (row["fault"] or "") and row

    return wait_for(found, f"a fault of {worker}", 150)


def test_a_wrong_password_costs_two_logins_through_restarts_until_a_reload(runtime, tmp_path):
    stream, config = LoginCounter(), tmp_path / "foveate.toml"
    faults = {"capture/main": "refused the login", "control/main": "refuses the username and password"}
    with serving(stream) as port, serve("onvif") as head:
        head.login = Login("admin", "right", http_digest=True)
        config.write_text(
            f"[cameras.main]\nsource = 'rtsp://127.0.0.1:{port}/live'\nptz = '{head.url}'\n"
            "username = 'admin'\npassword = 'wrong'"
        )
        said = foveate("doctor", config).stdout
        assert all(words in said for words in faults.values())
        with Daemon("run", config) as daemon:
            pids = {worker: fault(daemon, worker, words)["pid"] for worker, words in faults.items()}
            os.kill(pids["capture/main"], signal.SIGKILL)
            fault(daemon, "capture/main", faults["capture/main"], pids["capture/main"])
            assert (len(stream.failed), head.denials) == (1, 1)
            head.login = Login("admin", "wrong", http_digest=True)
            ask(Reload())
            wait_for(lambda: len(stream.failed) == 2 and not daemon.workers()["control/main"]["fault"])
    assert (len(stream.failed), head.denials) == (2, 1)


def test_secrets_in_addresses_and_files_show_nowhere(runtime, tmp_path):
    config, place = tmp_path / "foveate.toml", f"127.0.0.1:{free_port()}"
    (tmp_path / "secret").write_text("InAFile\n")
    tail = "/InAPath?u=me&p=InAQuery&password=ab;AfterASemicolon"
    config.write_text(
        f"[cameras.main]\nsource = 'rtsp://{place}/live{tail}'\nusername = 'me'\npassword_file = 'secret'"
    )
    with Daemon("run", config, "--console-port", 0) as daemon:
        fault(daemon, "capture/main", "was refused")
        console = wait_for(lambda: daemon.status()["console"], "the console")
        shown = {
            "status": str(daemon.status()),
            "console": urlopen(console + "api/status").read().decode(),
            "doctor": foveate("doctor", config).stdout,
            "runtime folder": str([path.read_bytes() for path in runtime.rglob("*") if path.is_file()]),
        }
        assert daemon.interrupt() == 0
        shown |= {"log": daemon.output, "messages": str(daemon.messages)}
    with next((paths.state_dir() / "recordings").glob("*.mcap")).open("rb") as file:
        shown["recording"] = str(list(StreamReader(file).records))
    shown["init"] = foveate("init", tmp_path / "new.toml", "--source", f"rtsp://{place}/live{tail}").stdout
    for command in ("run", "track"):  # Neither takes an address there.
        shown[command] = foveate(command, f"rtsp://me:InAFile@{place}/live{tail}").stderr
    assert [(name, secret) for name, text in shown.items() for secret in SECRETS if secret in text] == []
    assert [name for name, text in shown.items() if "/live/***" not in text] == ["runtime folder"]


def test_a_secret_on_the_command_line_leaves_the_list_of_processes(runtime):
    with Daemon("run", "--source", f"rtsp://me:InAFile@127.0.0.1:{free_port()}/InAPath") as daemon:
        line = " ".join(psutil.Process(daemon.status()["pid"]).cmdline())
    assert "run --source rtsp://me:***@" in line and "InA" not in line
