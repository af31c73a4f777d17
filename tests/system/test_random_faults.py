"""A seeded mixture of requests, reloads, adjustments, killed workers and link faults, against one daemon."""

import random

import pytest

from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Event, Pose
from foveate.errors import FoveateError, UsageError
from support.daemon import Daemon
from support.room import connected, kill, recorded_config, room_with
from support.waiting import wait_for

SEED, ROUNDS = 1, 2
CAMERAS = ("a", "b")
SPOILT = (
    "[[",
    "detection.face_model = '~nobody/x.json'\n",
    "detection.threshold = 'high'\n",
    "versoin = 1\n",
)


class FaultSequence:
    """Each step acts on the daemon, and notes what it has acknowledged."""

    def __init__(self, daemon, room, rng):
        self.daemon, self.room, self.rng = daemon, room, rng
        self.paused = dict.fromkeys(CAMERAS, False)
        self.limit_deg = dict.fromkeys(CAMERAS, 60)
        self.max_faces = dict.fromkeys(CAMERAS, 20)
        self.same_line = False

    def tables(self):
        lines = {"b": self.room.lines["a"].url + "?address=2"} if self.same_line else {}
        return [
            self.room.table(name, f"control.pan_limits = [-{limit}, {limit}]", ptz=lines.get(name))
            for name, limit in self.limit_deg.items()
        ]

    def pause(self, camera):
        ask(requests.Pause(camera=camera))
        self.paused[camera] = True

    def resume(self, camera):
        ask(requests.Resume(camera=camera))
        self.paused[camera] = False

    def steer(self, camera):
        ask(requests.Move(camera=camera, pan=self.rng.choice([-0.05, 0.05])))
        ask(requests.Stop(camera=camera))

    def change_limits(self, camera):
        self.limit_deg[camera] = self.rng.randrange(20, 60)
        self.room.write(*self.tables())
        ask(requests.Reload())

    def regroup(self, _camera):
        self.same_line = not self.same_line
        self.room.write(*self.tables())
        old = connected(self.daemon, "a").epoch
        ask(requests.Reload())
        connected(self.daemon, "a", lambda pose: pose.epoch != old)

    def reload_a_spoilt_config(self, _camera):
        self.room.write(self.rng.choice(SPOILT), *map(self.room.table, CAMERAS))
        with pytest.raises(UsageError, match="the old config stays in force"):
            ask(requests.Reload())

    def adjust(self, camera):
        self.max_faces[camera] = self.rng.randrange(1, 200)
        ask(requests.Adjust(settings={f"cameras.{camera}.tracking.max_faces": self.max_faces[camera]}))

    def adjust_wrongly(self, camera):
        wrong = self.rng.choice([{"detection.face_model": "a\0b"}, {"detection.threshold": [1]}, {"x": 1}])
        with pytest.raises(UsageError):
            ask(requests.Adjust(settings={f"cameras.{camera}.tracking.max_faces": 200} | wrong))

    def kill_control(self, camera):
        kill(self.daemon, "control/a+b" if self.same_line else f"control/{camera}")

    def kill_another_worker(self, camera):
        kill(
            self.daemon, self.rng.choice([f"capture/{camera}", f"tracking/{camera}", "detection", "recorder"])
        )

    def unplug_and_replug(self, camera):
        line, since = self.room.lines["a" if self.same_line else camera], len(self.daemon.messages)
        line.unplug()
        self.daemon.wait(Event, lambda event: (event.event, event.sender) == ("fault", camera), since)
        with pytest.raises(FoveateError):
            ask(requests.Goto(camera=camera, pan=0))
        line.plug()

    def check(self, since):
        """`since` is where the messages began that must all agree with the pauses."""
        for camera in CAMERAS:
            assert (connected(self.daemon, camera).mode == "paused") == self.paused[camera]
            limit = self.limit_deg[camera]
            with pytest.raises(FoveateError, match=f"outside the limits.*{limit}"):
                ask(requests.Goto(camera=camera, pan=limit + 1))
        assert not self.daemon.seen(Pose, lambda p: self.paused[p.sender] and p.mode != "paused", since)
        assert self.is_in(self.daemon.status()["config"])

    def is_in(self, config):
        return config and all(
            (camera["tracking"]["max_faces"], camera["control"]["pan_limits"][1])
            == (self.max_faces[name], self.limit_deg[name])
            for name, camera in config["cameras"].items()
        )


def test_the_daemon_stays_up_keeps_its_pauses_and_has_in_force_what_it_acknowledged(runtime, tmp_path):
    rng = random.Random(SEED)
    with room_with(tmp_path, *CAMERAS) as room:
        sequence = FaultSequence(None, room, rng)
        room.write(*sequence.tables())
        kinds = [
            *(sequence.pause, sequence.resume, sequence.steer),
            *(sequence.change_limits, sequence.regroup, sequence.reload_a_spoilt_config),
            *(sequence.adjust, sequence.adjust_wrongly),
            *(sequence.kill_control, sequence.kill_another_worker, sequence.unplug_and_replug),
        ]
        steps = [(sequence.pause, "a")]
        steps += [
            (kind, rng.choice(CAMERAS)) for _ in range(ROUNDS) for kind in rng.sample(kinds, len(kinds))
        ]
        with Daemon("run", room.config, "--loop") as daemon:
            sequence.daemon = daemon
            sequence.check(0)
            for step, camera in steps:
                print(step.__name__, camera)
                since = len(daemon.messages)
                step(camera)
                if step == sequence.pause:
                    connected(daemon, camera)
                    since = len(daemon.messages)
                sequence.check(since)
            wait_for(lambda: sequence.is_in(recorded_config()), "the black box to have the settings")
            assert daemon.interrupt() == 0 and "Traceback" not in daemon.output
