import subprocess
from contextlib import closing

from foveate import paths
from foveate.bus.broker import Broker
from foveate.bus.sockets import BUS, QUEUE_LENGTH, Subscriber
from foveate.recording.format import Record
from foveate.tools.postmortem import play
from support.daemon import FOVEATE
from support.recordings import Script, at, save
from support.waiting import wait_for


def test_a_slower_subscriber_gets_every_chosen_message_as_it_was(runtime, tmp_path):
    records = [
        Record(f"{('pose', 'wire')[n % 9 == 0]}/a/", at(n), n, b"%d" % n) for n in range(3 * QUEUE_LENGTH)
    ]
    file = save(tmp_path / "long.mcap", records, per_chunk=5000)
    wanted = [(r.topic.encode(), r.data) for r in records[100:] if r.topic == "pose/a/"]
    command = [*FOVEATE, "bus", "play", file, "--rate", "0", "-t", "pose", "--since", "+100s", "--wait", "60"]
    with closing(Subscriber(runtime)) as subscriber, subprocess.Popen(command) as player:
        assert subscriber.socket.poll(60_000)
        assert [path.name for path in runtime.iterdir()] == [BUS]
        got = []
        wait_for(lambda: got.extend(subscriber.packed(0.1)) or len(got) >= len(wanted))
    assert got == wanted and player.returncode == 0 and not list(runtime.iterdir())


def test_the_rate_scales_the_recorded_time(bus, tmp_path, monkeypatch):
    class Clock:
        now = 0.0
        monotonic = classmethod(lambda cls: cls.now)
        sleep = classmethod(lambda cls, seconds: setattr(cls, "now", cls.now + seconds + 1e-9))

    monkeypatch.setattr(play, "time", Clock)
    assert bus("play", Script().idle(0, 41).save(tmp_path / "a.mcap"), "--rate", 4, "--wait", 0).status == 0
    assert round(Clock.now, 3) == 10


def test_it_never_plays_into_a_daemons_folder(bus, runtime, tmp_path, monkeypatch):
    with closing(Broker(runtime)):
        ran = bus("play", Script().idle(0, 1).save(tmp_path / "a.mcap"))
        assert ran.status == 1 and "already running" in ran.err and (runtime / BUS).exists()
    monkeypatch.delenv("FOVEATE_RUNTIME_DIR")
    assert play.playback_folder() != paths.runtime_dir()
