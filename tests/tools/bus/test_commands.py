import json
import signal
import subprocess
import threading
import time
from contextlib import closing

import pytest

from foveate.bus.broker import Broker
from foveate.bus.codec import pack
from foveate.bus.messages import Event, Pose, Wire
from foveate.bus.sockets import Publisher
from foveate.errors import UsageError
from foveate.recording.recording import Recording
from foveate.tools.bus.echo import echo
from foveate.tools.bus.rates import RateMeter, table
from foveate.tools.bus.topics import prefixes
from support.daemon import FOVEATE, foveate
from support.waiting import wait_for


@pytest.fixture
def chatter(runtime):
    """A bus with poses and bytes on it, a hundred times a second."""
    ended = threading.Event()

    def talk():
        with closing(Publisher(runtime)) as publisher:
            while not ended.wait(0.01):
                publisher.publish("main", Pose(pan=1.5, tilt=0, zoom=1))
                publisher.publish(
                    "main", Wire(direction="tx", data=b"\x81\x09\x06\x12\xff", protocol="visca")
                )

    with closing(Broker(runtime)):
        (thread := threading.Thread(target=talk)).start()
        yield
        ended.set()
        thread.join()


def test_filters_take_kinds_topics_and_cameras():
    assert prefixes(None) == ("",)
    assert prefixes(["Tracks,pose/cam1", "/health/control/main/"]) == (
        "track/",
        "pose/cam1/",
        "health/control/main/",
    )
    assert {"track/cam1/", "event/cam1/", "health/capture/cam1/"} <= set(prefixes(["*/cam1"]))
    with pytest.raises(UsageError, match="no topic 'faces'"):
        prefixes(["faces"])


def test_echo_tells_of_gaps_and_garbage_and_lets_no_text_steer_the_terminal(capsys):
    events = [("event/main/", pack(Event(seq=seq, event="fault", reason="\x1b[2J\n"))) for seq in (0, 3)]
    assert echo([[*events, ("pose/main/", b"\xc1")]], None, as_json=False) == 2
    out, err = capsys.readouterr()
    assert out.count("fault: \\x1b[2J\\n\n") == 2 and "missed 2 messages" in err and "garbled" in err


def test_hz_measures_rate_gaps_and_age_and_shows_zero_in_a_silence():
    meter = RateMeter(["pose/", "event/"], 0)
    for tenth in (1, 2, 3, 7):
        pose = Pose(seq=tenth, t_ns=tenth * 10**8 - 5 * 10**6, pan=0, tilt=0, zoom=1)
        meter.add("pose/main/", pack(pose), tenth * 10**8)
    readings = meter.read(10**9)
    assert readings["event/"]["rate_hz"] == 0
    assert [readings["pose/main/"][key] for key in ("rate_hz", "missed", "longest_wait_ms", "age_ms")] == [
        4,
        3,
        400,
        5,
    ]
    assert "pose/main/  0.0/s" in table(meter.read(2 * 10**9))


def test_list_echo_and_hz_hear_a_running_bus(chatter):
    assert foveate("bus", "echo", "wire", "-n", 2).stdout.count("position? [81 09 06 12 ff]") == 2
    assert json.loads(foveate("bus", "echo", "pose/main", "-n", 1, "--json").stdout)["pan"] == 1.5
    assert "pose/main/" in foveate("bus", "list", "--seconds", 1).stdout
    last = foveate("bus", "hz", "pose", "--seconds", 1, "--json").stdout.splitlines()[0]
    assert json.loads(last)["topics"]["pose/main/"]["rate_hz"] > 0


def test_without_a_daemon_it_says_how_to_start_one(runtime):
    ran = foveate("bus", "echo", "--wait", 0)
    assert ran.returncode == 1 and "foveate demo" in ran.stderr


def test_a_killed_recording_is_readable_and_is_not_overwritten(chatter, tmp_path):
    path = tmp_path / "run.mcap"
    with subprocess.Popen([*FOVEATE, "bus", "record", path, "--topic", "pose"]) as recorder:
        try:
            wait_for(lambda: path.exists() and Recording(path).contents.counts)
            sent_ns = time.time_ns()
            wait_for(lambda: Recording(path).contents.end_ns > sent_ns)
            assert "another recorder" in foveate("bus", "record", path, "--force").stderr
        finally:
            recorder.send_signal(signal.SIGKILL)
    assert foveate("bus", "record", path).returncode == 2
    recording = Recording(path)
    seqs = [record.seq for record in recording.records()]
    assert seqs == list(range(seqs[0], seqs[-1] + 1)) and "cut short" in recording.flaws()[0]
