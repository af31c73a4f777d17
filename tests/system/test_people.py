"""One daemon with both models, on a still picture of shoppers who are seen from behind."""

from pathlib import Path

from foveate.bus.client import ask
from foveate.bus.messages import Detections, Tracks
from foveate.bus.requests import Adjust
from support.daemon import Daemon
from support.track_command import timed_images
from support.video import write_clip


def bodies(message):
    if isinstance(message, Detections):
        return [body.box for body in message.bodies]
    return [track.body for track in message.tracks if track.body]


def test_people_are_tracked_by_default_and_zones_and_subjects_change_while_running(
    runtime, footage, yunet, tmp_path
):
    ((picture, _),) = timed_images(footage / "awkward/aisle.mp4", [200])
    write_clip(clip := tmp_path / "aisle.mp4", [picture] * 30, fps=30)
    with Daemon("run", "--source", clip, "--loop", "--ptz", "digital?width=160") as daemon:
        seen = daemon.wait(Tracks, lambda tracks: len(bodies(tracks)) >= 2 and tracks.target is not None)
        assert seen.targets == (seen.target,)

        ask(Adjust(settings={"cameras.main.zones": [{"name": "all", "kind": "exclude", "pan": [-90, 90]}]}))
        daemon.next(Tracks, lambda tracks: not tracks.tracks)
        daemon.next(Detections, lambda found: found.region is None and not bodies(found))
        assert not bodies(daemon.next(Detections, lambda found: found.region is None))

        libraries = Path(f"/proc/{daemon.process.pid}/maps").read_text()
        assert "onnxruntime" not in libraries and "llvmlite" not in libraries

        ask(Adjust(settings={"cameras.main.zones": []}))
        daemon.next(Tracks, lambda tracks: len(bodies(tracks)) >= 2)
        ask(Adjust(settings={"cameras.main.tracking.subjects": "faces"}))
        assert daemon.next(Tracks, lambda tracks: not bodies(tracks)).epoch == seen.epoch
