"""A program that uses each of Foveate's dependencies as a user would. It expects `set/walk` in its folder."""

import subprocess
import sys
import tempfile
from urllib.request import urlopen

from foveate.bus.messages import Pose, Tracks
from foveate.ptz.drivers.onvif.model import ONVIF_DOME
from foveate.sim.head import VirtualHead
from foveate.sim.servers.onvif import OnvifCamera
from foveate.sim.servers.serving import serve
from support.daemon import Daemon, foveate

CLIP = "set/walk/video.mp4"
WATCHED_NS = 11 * 10**9  # With its telemetry on, onnxruntime first looks up a host 9 s after it loads.
LIBRARY = f"""
import cv2, foveate
_, image = cv2.VideoCapture({CLIP!r}).read()
tracker = foveate.create_tracker("face", detector="yunet")
tracker.init(image, tuple(map(float, open("set/walk/groundtruth.txt").readline().split(","))))
assert not tracker.update(image).lost
"""


def succeed(*arguments):
    done = foveate(*arguments)
    assert done.returncode == 0, done.stderr


def main():
    tempfile.tempdir = "."  # For the output of the daemon, which this program collects.
    with (
        serve("onvif", OnvifCamera(VirtualHead(ONVIF_DOME))) as head,
        Daemon("run", "--source", CLIP, "--loop", "--ptz", head.url, "--console-port", 8080) as daemon,
    ):
        daemon.wait(Pose)
        first = daemon.wait(Tracks, lambda message: message.target)
        assert "YuNet" in daemon.output
        daemon.running("console")
        urlopen("http://127.0.0.1:8080/metrics").close()
        succeed("track", CLIP, "--detector", "yunet", "--out", "tracks.csv", "--video", "tracks.mp4")
        succeed("bus", "report", "--out", "report.html")
        succeed("evaluate", "set", "--method", "face:yunet,kcf", "--plots", "plots")
        subprocess.run([sys.executable, "-c", LIBRARY], check=True)
        daemon.wait(Tracks, lambda message: message.t_ns > first.t_ns + WATCHED_NS)


if __name__ == "__main__":
    main()
