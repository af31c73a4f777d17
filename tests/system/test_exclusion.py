"""One daemon on a still picture of two people, with an exclusion zone over the right half of it."""

import os
import signal

from foveate.bus.client import ask
from foveate.bus.messages import Detections, Tracks
from foveate.bus.requests import Adjust
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim
from foveate.sim.routes import Route
from foveate.video.convert import to_bgr
from support.daemon import Daemon
from support.pipeline_rig import scene_of
from support.video import write_clip

ZONES = "cameras.main.zones"


def faces(message):
    return message.faces if isinstance(message, Detections) else message.tracks


def on_the_right(message):
    return any(face.box.x > message.width / 2 for face in faces(message))


def test_an_excluded_face_is_in_no_message_even_when_workers_restart(runtime, tmp_path):
    picture = SimulatedCamera(scene_of(Route(-8, 3.0), Route(12, 2.2))).shoot(0, Aim(tilt_deg=2))
    clip = tmp_path / "two.mp4"
    write_clip(clip, [to_bgr(picture)] * 30, fps=30)
    with Daemon("run", "--source", clip, "--loop", "--ptz", "digital?width=160") as daemon:
        daemon.wait(Detections, on_the_right)
        daemon.wait(Tracks, lambda message: len(message.tracks) == 2 and message.tracks[0].pan is not None)
        ask(Adjust(settings={ZONES: [{"name": "screen", "kind": "exclude", "pan": [0, 60]}]}))
        first_frame = daemon.next(Tracks, lambda message: not on_the_right(message)).frame + 1
        before = len(daemon.messages)
        for name, schema in ("detection", Detections), ("tracking/main", Tracks):
            epoch = daemon.wait(schema, faces, before).epoch
            os.kill(daemon.running(name)["pid"], signal.SIGKILL)
            daemon.wait(schema, lambda message, old=epoch: message.epoch != old and faces(message), before)
        later = daemon.seen(Detections | Tracks, lambda message: message.frame >= first_frame, before)
        assert not [message for message in later if on_the_right(message)]
        ask(Adjust(settings={ZONES: []}))
        daemon.next(Tracks, on_the_right)
